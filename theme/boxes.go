package theme

import "charm.land/lipgloss/v2"

// Boxes are the borders and padding around blocks of lines.
type Boxes struct {
	Inset    lipgloss.Style // keeps a block off the edges of the screen
	Message  lipgloss.Style // a message in place of an empty list
	SidePane lipgloss.Style // the detail, where it is beside its list
	Quote    lipgloss.Style // lines that a task wrote
	Column   lipgloss.Style // one of several columns of text
}

func newBoxes(border lipgloss.Border) Boxes {
	leftBorder := lipgloss.NewStyle().BorderStyle(border).BorderLeft(true)
	return Boxes{
		Inset:    lipgloss.NewStyle().Padding(0, 1),
		Message:  lipgloss.NewStyle().Padding(0, 2).PaddingTop(1),
		SidePane: leftBorder.Padding(0, 1),
		Quote:    leftBorder.PaddingLeft(1),
		Column:   lipgloss.NewStyle().Padding(0, 1),
	}
}
