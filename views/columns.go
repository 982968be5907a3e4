package views

import (
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"drover/theme"
)

// joinColumns has Lip Gloss put each column in a box, pad it to the frame's width
// and join them side by side. The lines must have been made for Inside(box).
//
// It is for screens that seldom change: see BenchmarkSidePane for what it costs.
func (f Frame) joinColumns(box lipgloss.Style, columns [][]Line) []Line {
	blocks := make([]string, len(columns))
	for i, lines := range columns {
		blocks[i] = lipgloss.PlaceHorizontal(f.Width, lipgloss.Left, box.Render(encodeBlock(lines)))
	}
	return decodeBlock(lipgloss.JoinHorizontal(lipgloss.Top, blocks...))
}

// Lip Gloss lays out strings, and gives escape sequences no width. So a style
// travels through it as a sequence that holds the number of the theme.Style.
// Clean text has no escape character, and these sequences never reach a terminal.
const (
	styleTagStart = "\x1b["
	styleTagEnd   = "m"
)

func styleTag(style theme.Style) string {
	return styleTagStart + strconv.Itoa(int(style)) + styleTagEnd
}

func encodeBlock(lines []Line) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, s := range line {
			out.WriteString(styleTag(s.style) + s.text + styleTag(theme.Plain))
		}
	}
	return out.String()
}

func decodeBlock(block string) []Line {
	var lines []Line
	for encoded := range strings.SplitSeq(block, "\n") {
		pieces := strings.Split(encoded, styleTagStart)
		line := Plain(pieces[0])
		for _, piece := range pieces[1:] {
			number, text, _ := strings.Cut(piece, styleTagEnd)
			style, _ := strconv.ParseUint(number, 10, 8)
			line = line.Add(theme.Style(style), text)
		}
		lines = append(lines, line)
	}
	return lines
}
