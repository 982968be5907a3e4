package tui

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestRelayKeys(t *testing.T) {
	for typed, want := range map[string]string{
		"cd ~.\r":     "cd ~.\r",
		"~/bin/x\r":   "~/bin/x\r",
		"~~.\r":       "~.\r",
		"ls\r~.lost":  "ls\r",
		"~.lost":      "",
		"~\r~.lost":   "~\r",
		"\x03\x1b[A~": "\x03\x1b[A~",
	} {
		sent := make(chan []byte, len(typed))
		_ = relayKeys(t.Context(), iotest.OneByteReader(strings.NewReader(typed)), sent)
		close(sent)
		var got []byte
		for keys := range sent {
			got = append(got, keys...)
		}
		if string(got) != want {
			t.Errorf("typing %q sent %q, want %q", typed, got, want)
		}
	}
}
