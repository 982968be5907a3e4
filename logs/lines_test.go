package logs

import (
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

func TestSplitter(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		midLine bool
		chunks  []string // an empty one is a pause
		want    []string
	}{
		"cut anywhere":        {false, []string{"on", "e\n\ntw\xc3", "\xb6\r\nthree"}, []string{"one", "", "twö"}},
		"no line break":       {false, []string{"loading", "", "\nnext\n"}, []string{"loading", "next"}},
		"colours go":          {false, []string{"\x1b[1;31mred\x1b[0m\ttab\n"}, []string{"red    tab"}},
		"the rest is spelled": {false, []string{"\x1b]0;title\a\x00\xff\n"}, []string{`\x1b]0;title\x07\x00\xff`}},
		"a fragment goes":     {true, []string{"nd of one\ntwo\n"}, []string{"two"}},
		"a long end stays":    {true, []string{long[:2000] + "\n"}, []string{"[start of line not loaded] " + long[:2000]}},
		"a megabyte":          {false, []string{long[:70000], long[70000:], "\nafter\n"}, []string{long[:maxLineBytes] + " [line cut: 1032192 more bytes]", "after"}},
	} {
		s := lineSplitter{midLine: c.midLine}
		var got []string
		for _, chunk := range c.chunks {
			if got = append(got, s.write([]byte(chunk))...); chunk == "" {
				got = append(got, s.flush()...)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.60q, want %.60q", name, got, c.want)
		}
	}
}

func FuzzSplitter(f *testing.F) {
	f.Add([]byte("a\x1b[31m\x1b[2J\xff\r\nb"), uint16(3))
	f.Add(make([]byte, 2*maxLineBytes), uint16(9000))
	f.Fuzz(func(t *testing.T, data []byte, at uint16) {
		var whole, parts lineSplitter
		cut := min(int(at), len(data))
		want := append(whole.write(data), whole.flush()...)
		if got := slices.Concat(parts.write(data[:cut]), parts.write(data[cut:]), parts.flush()); !slices.Equal(got, want) {
			t.Fatalf("cut at %d: %q, whole: %q", cut, got, want)
		}
		for _, line := range want {
			if line != cluster.Clean(line) || len(line) > maxLineBytes+64 {
				t.Fatalf("a line of %d bytes is unclean or too long: %.80q", len(line), line)
			}
		}
	})
}

func TestLogBufferIsBounded(t *testing.T) {
	for size, want := range map[int]int{1: maxLogLines, maxLineBytes: maxLogBytes / maxLineBytes} {
		var b lineBuffer
		b.add(cluster.LogLine{Text: "first"})
		early, text := b.lines, strings.Repeat("x", size)
		for range 3 * want {
			b.add(cluster.LogLine{Text: text})
		}
		if len(b.lines) != want || b.dropped != 2*want+1 || early[0].Text != "first" {
			t.Errorf("lines of %d bytes: kept %d and dropped %d, want to keep %d", size, len(b.lines), b.dropped, want)
		}
	}
}
