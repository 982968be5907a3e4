package logs

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"drover/cluster"
)

// The limits on what a log keeps in memory. The oldest lines go first.
const (
	maxLineBytes = 16 << 10
	maxLogLines  = 50_000
	maxLogBytes  = 8 << 20
)

// A splitter turns a stream's bytes, which Nomad cuts anywhere, into clean lines.
type splitter struct {
	pending []byte
	cut     int  // bytes of the pending line that did not fit
	midLine bool // reading began inside the pending line
	flushed bool // the line so far has been handed out
}

// fragment is the most of a line's end that is not worth showing without its start.
const fragment = 1 << 10

// write returns the lines that data completes.
func (s *splitter) write(data []byte) (lines []string) {
	for len(data) > 0 {
		part, rest, complete := bytes.Cut(data, []byte{'\n'})
		keep := min(len(part), maxLineBytes-len(s.pending))
		s.pending, s.cut, data = append(s.pending, part[:keep]...), s.cut+len(part)-keep, rest
		if !complete {
			break
		}
		if s.midLine && len(s.pending) < fragment || s.flushed && len(s.pending) == 0 {
			*s = splitter{pending: s.pending[:0]}
			continue
		}
		lines = append(lines, s.take())
	}
	return lines
}

// flush returns a last line that has no line break yet.
func (s *splitter) flush() []string {
	if len(s.pending) == 0 {
		return nil
	}
	line := s.take()
	s.flushed = true
	return []string{line}
}

func (s *splitter) take() string {
	raw, cut := s.pending, s.cut
	line := cleanLine(raw)
	// Spelling out binary output makes it longer.
	for len(line) > maxLineBytes {
		keep := len(raw) * 3 / 4
		raw, cut = raw[:keep], cut+len(raw)-keep
		line = cleanLine(raw)
	}
	if s.midLine {
		line = "[start of line not loaded] " + line
	}
	if cut > 0 {
		line += fmt.Sprintf(" [line cut: %d more bytes]", cut)
	}
	*s = splitter{pending: s.pending[:0]}
	return line
}

// colour matches the sequences that programs style their logs with. Spelled out
// like the others, they would bury the text.
var colour = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

func cleanLine(raw []byte) string {
	if bytes.IndexByte(raw, 0x1b) >= 0 {
		raw = colour.ReplaceAll(raw, nil)
	}
	return cluster.Clean(strings.ReplaceAll(string(bytes.TrimRight(raw, "\r")), "\t", "    "))
}

// A logBuffer keeps the newest lines. It never writes to a line that it has
// handed out, so readers share its slice.
type logBuffer struct {
	first int // the number of lines dropped
	lines []cluster.LogLine
	bytes int
	stale int // bytes of dropped lines that the slice's array still holds
}

func (b *logBuffer) add(line cluster.LogLine) {
	b.lines = append(b.lines, line)
	b.bytes += len(line.Text)
	for len(b.lines) > maxLogLines || b.bytes > maxLogBytes {
		size := len(b.lines[0].Text)
		b.lines, b.first, b.bytes, b.stale = b.lines[1:], b.first+1, b.bytes-size, b.stale+size
	}
	if b.stale > maxLogBytes {
		b.lines, b.stale = slices.Clone(b.lines), 0
	}
}
