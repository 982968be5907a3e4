package views

import (
	"strings"

	"drover/theme"
)

// HorizontalLine draws a horizontal line, with optional captions near its ends.
func (f Frame) HorizontalLine(left, right Line) Line {
	const captionMargins = 4 // a stroke and a space on each side
	stroke := func(width int) Line {
		return Text(theme.Border, strings.Repeat(f.Theme.HorizontalLine, max(width, 0)))
	}
	if len(right) > 0 {
		right = Join(Spaces(1), right, Spaces(1), stroke(1))
	}
	if len(left) > 0 {
		left = f.Truncate(left, f.Width-right.Width()-captionMargins)
		left = Join(stroke(1), Spaces(1), left, Spaces(1))
	}
	return Join(left, stroke(f.Width-left.Width()-right.Width()), right)
}

// cellBarWidth is the width of a bar in a table.
const cellBarWidth = 5

// bar draws part out of whole, width cells wide.
func (f Frame) bar(style theme.Style, part, whole, width int) Line {
	filled := filledCells(part, whole, width)
	return Text(style|theme.Bar, strings.Repeat(f.Theme.BarFull, filled)).
		Add(theme.Border|theme.Bar, strings.Repeat(f.Theme.BarEmpty, max(width-filled, 0)))
}

// filledCells rounds so that a bar is empty only at zero, and full only at the whole.
func filledCells(part, whole, width int) int {
	if part <= 0 || whole <= 0 || width <= 0 {
		return 0
	}
	if part >= whole {
		return width
	}
	rounded := int(float64(part)/float64(whole)*float64(width) + 0.5)
	return min(max(rounded, 1), width-1)
}

// JoinWithDots joins the parts that are not empty with dots.
func (f Frame) JoinWithDots(parts ...Line) Line {
	return JoinNonEmpty(dimmed(" "+f.Theme.Dot+" "), parts...)
}

// KeyHint names a key and what it does.
func KeyHint(key, label string) Line { return Text(theme.Accent, key).Add(theme.Dim, " "+label) }

// StateAndKey says how things stand, and then which key changes that: "38 finished hidden (a)".
func StateAndKey(state, key string) Line {
	return dimmed(state+" (").Add(theme.Accent, key).Add(theme.Dim, ")")
}

// EmptyListMessage says, in place of a list, why there is nothing in it.
func (f Frame) EmptyListMessage(why string) []Line {
	return f.WrapInBox(f.Theme.Boxes.Message, dimmed(why))
}

// Notice draws a message that goes above a pane's content.
func (f Frame) Notice(style theme.Style, text string) []Line {
	return f.WrapInBox(f.Theme.Boxes.Inset, Text(style, text))
}

// gutterWidth is the room for the cursor and the mark, before each item of a list.
const gutterWidth = 2

// ListItem draws one item of a list, after the gutter.
func (f Frame) ListItem(l Line, isCurrent, isMarked bool) Line {
	mark := Spaces(1)
	if isMarked {
		mark = Text(theme.Accent|theme.Bold, f.Theme.Mark)
	}
	if !isCurrent {
		return Join(Spaces(1), mark, l)
	}
	selected := f.exactWidth(Join(mark, l), f.Width-1).WithEmphasis(theme.Selected)
	return Join(Text(theme.Accent, f.Theme.Cursor), selected)
}

// InlineSelector lists names on one line with the chosen one in brackets, such as the
// tasks of an allocation. It drops names from the start to keep that one in view.
func (f Frame) InlineSelector(names []string, chosen, width int) Line {
	parts := make([]Line, len(names))
	for i, name := range names {
		if i == chosen {
			parts[i] = Text(theme.Accent|theme.Bold, "["+name+"]")
		} else {
			parts[i] = dimmed(name)
		}
	}
	first := 0
	for first < chosen && JoinNonEmpty(Spaces(1), parts[first:chosen+1]...).Width() >= width {
		first++
	}
	return f.Truncate(JoinNonEmpty(Spaces(1), parts[first:]...), width)
}

// shellCommand draws a shell command that can be copied from the screen.
func (f Frame) shellCommand(command string) []Line {
	const continuation = ` \`
	prompt := dimmed("$ ")
	line := Text(theme.Accent, command)
	// Inside single quotes, a backslash would become part of the argument.
	if prompt.Width()+line.Width() <= f.Width || strings.Contains(command, "'") {
		return f.wrapAfterPrefix(prompt, line)
	}
	// Without the backslashes, the first line would run by itself when pasted.
	lines := f.narrowed(len(continuation)).wrapAfterPrefix(prompt, line)
	for i := range len(lines) - 1 {
		lines[i] = lines[i].Add(theme.Dim, continuation)
	}
	return lines
}
