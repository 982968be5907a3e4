package harness

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// The emulator takes the byte ansi.ST for the end of a title, even in the middle of a
// character such as ✖. So it is replaced with a byte that never occurs in UTF-8.
const escapedST = 0xff

// titleEscaper replaces ansi.ST inside the titles of a stream of output.
type titleEscaper struct {
	previous  byte
	isInTitle bool
}

// escape changes the next part of the stream in place.
func (e *titleEscaper) escape(output []byte) {
	for i, b := range output {
		switch {
		case e.previous == ansi.ESC:
			e.isInTitle = b == ']'
		case b == ansi.BEL:
			e.isInTitle = false
		case b == ansi.ST && e.isInTitle:
			output[i] = escapedST
		}
		e.previous = b
	}
}

func unescapeTitle(title string) string {
	return strings.ReplaceAll(title, string([]byte{escapedST}), string([]byte{ansi.ST}))
}
