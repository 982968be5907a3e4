package cluster

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var hostile = []string{"", "web[3]", "it's", "a b", "größe/日本", "\x1b]52;c;AAAA\a", "\u009b2J", "a\u202eb", "\xff\xfe", "$(true)`true`\n", "=x", `\x1b`}

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"größe 日本 \ufffd":   "größe 日本 \ufffd",
		"a\x1b[31mb":        `a\x1b[31mb`,
		"one\r\ntwo\tthree": "one  two three",
		"\u009b\x9b\u202e":  `\u009b\x9b\u202e`,
	} {
		if got := Clean(raw); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, s := range hostile {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, safe := range []string{Clean(s), ShellQuote(s)} {
			if !utf8.ValidString(safe) || strings.ContainsFunc(safe, unicode.IsControl) || Clean(safe) != safe {
				t.Errorf("%q became %q", s, safe)
			}
		}
	})
}

func TestShellQuoteSurvivesARealShell(t *testing.T) {
	for _, s := range hostile {
		out, err := exec.Command("bash", "-c", "printf '<%s>' "+ShellQuote(s)).Output()
		if string(out) != "<"+s+">" || err != nil {
			t.Errorf("%q came back as %q, %v", s, out, err)
		}
	}
}
