package views

import "strings"

// AlignLeftAndRight puts left and right at the two edges of the frame. If both do not fit,
// it truncates left.
func (f Frame) AlignLeftAndRight(left, right Line) Line {
	const minGap = 2
	if len(right) == 0 {
		return f.Truncate(left, f.Width)
	}
	leftWidth := f.Width - right.Width()
	return Join(PadRight(f.Truncate(left, leftWidth-minGap), leftWidth), right)
}

// Wrap breaks a line at spaces to fit the frame, and indents the lines after the
// first. lipgloss.Wrap is no substitute: it also breaks at hyphens, which splits
// names and flags.
func (f Frame) Wrap(l Line, indent int) []Line {
	if indent > f.Width/2 {
		indent = 0
	}
	var out []Line
	margin := 0 // of the line being made
	for {
		head, tail := l.SplitAtWidth(f.Width - margin)
		if len(tail) == 0 || len(head) == 0 {
			return append(out, Join(Spaces(margin), l))
		}
		// Breaking before the indent would leave the word no more room than it has.
		lastSpace := strings.LastIndexByte(head.String(), ' ')
		if !tail.startsWithSpace() && margin+lastSpace > indent {
			head, tail = l.splitAtByte(lastSpace)
		}
		out = append(out, Join(Spaces(margin), head))
		for tail.startsWithSpace() {
			_, tail = tail.splitAtByte(1)
		}
		if len(tail) == 0 {
			return out
		}
		l = tail
		margin = indent
	}
}

func (l Line) startsWithSpace() bool { return len(l) > 0 && l[0].text[0] == ' ' }

// wrapAfterPrefix wraps a body to the right of a prefix, which is drawn on the first line only.
func (f Frame) wrapAfterPrefix(prefix, body Line) []Line {
	prefixWidth := prefix.Width()
	lines := f.narrowed(prefixWidth).Wrap(body, 0)
	lines[0] = Join(prefix, lines[0])
	for i := 1; i < len(lines); i++ {
		lines[i] = Join(Spaces(prefixWidth), lines[i])
	}
	return lines
}

// Indent moves lines n cells to the right.
func Indent(n int, lines []Line) []Line {
	out := make([]Line, len(lines))
	for i, l := range lines {
		out[i] = Join(Spaces(n), l)
	}
	return out
}

// ExactHeight drops lines from the end, or adds empty ones, to make exactly height.
func ExactHeight(lines []Line, height int) []Line {
	out := make([]Line, max(height, 0))
	copy(out, lines)
	return out
}

// joinParagraphs puts an empty line between the parts that have any lines.
func joinParagraphs(parts ...[]Line) []Line {
	var lines []Line
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, part...)
	}
	return lines
}
