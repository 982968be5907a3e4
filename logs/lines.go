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

// A lineSplitter turns a stream's bytes, which Nomad cuts anywhere, into clean lines.
type lineSplitter struct {
	pending  []byte
	cutBytes int  // bytes of the pending line that did not fit
	midLine  bool // reading began inside the pending line
	flushed  bool // the line so far has been handed out
}

// minPartialLine is how long a line's end must be to be shown without its start.
const minPartialLine = 1 << 10

// write returns the lines that data completes.
func (s *lineSplitter) write(data []byte) (lines []string) {
	for len(data) > 0 {
		part, rest, complete := bytes.Cut(data, []byte{'\n'})
		keep := min(len(part), maxLineBytes-len(s.pending))
		s.pending = append(s.pending, part[:keep]...)
		s.cutBytes += len(part) - keep
		data = rest
		if !complete {
			break
		}
		shortPartial := s.midLine && len(s.pending) < minPartialLine
		alreadyReturned := s.flushed && len(s.pending) == 0
		if shortPartial || alreadyReturned {
			s.startLine()
			continue
		}
		lines = append(lines, s.takeLine())
	}
	return lines
}

// flush returns a last line that has no line break yet.
func (s *lineSplitter) flush() []string {
	if len(s.pending) == 0 {
		return nil
	}
	line := s.takeLine()
	s.flushed = true
	return []string{line}
}

func (s *lineSplitter) takeLine() string {
	raw := s.pending
	line := cleanLine(raw)
	// Spelling out binary output makes it longer.
	for len(line) > maxLineBytes {
		keep := len(raw) * 3 / 4
		s.cutBytes += len(raw) - keep
		raw = raw[:keep]
		line = cleanLine(raw)
	}
	if s.midLine {
		line = "[start of line not loaded] " + line
	}
	if s.cutBytes > 0 {
		line += fmt.Sprintf(" [line cut: %d more bytes]", s.cutBytes)
	}
	s.startLine()
	return line
}

func (s *lineSplitter) startLine() { *s = lineSplitter{pending: s.pending[:0]} }

// colourCodes matches the sequences that programs style their logs with. Spelled out
// like the others, they would bury the text.
var colourCodes = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

func cleanLine(raw []byte) string {
	if bytes.IndexByte(raw, 0x1b) >= 0 {
		raw = colourCodes.ReplaceAll(raw, nil)
	}
	line := string(bytes.TrimRight(raw, "\r"))
	return cluster.Clean(strings.ReplaceAll(line, "\t", "    "))
}

// A lineBuffer keeps the newest lines. It never writes to a line that it has
// handed out, so readers share its slice.
type lineBuffer struct {
	dropped       int // lines
	lines         []cluster.LogLine
	bytes         int
	retainedBytes int // of dropped lines that the slice's array still holds
}

func (b *lineBuffer) add(line cluster.LogLine) {
	b.lines = append(b.lines, line)
	b.bytes += len(line.Text)
	for len(b.lines) > maxLogLines || b.bytes > maxLogBytes {
		size := len(b.lines[0].Text)
		b.lines = b.lines[1:]
		b.dropped++
		b.bytes -= size
		b.retainedBytes += size
	}
	if b.retainedBytes > maxLogBytes {
		b.lines = slices.Clone(b.lines)
		b.retainedBytes = 0
	}
}
