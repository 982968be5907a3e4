package theme

import "charm.land/lipgloss/v2"

// Glyphs are the symbols on screen. Each is one cell wide, except Arrow.
type Glyphs struct {
	Critical, Warning, Info, OK  string
	Live, Waiting                string
	Cursor, Mark                 string
	HorizontalLine, VerticalLine string
	TreeBranch                   string
	BarFull, BarEmpty            string
	Ellipsis, Dot, Arrow         string
	BreadcrumbSeparator          string // between the titles of nested panes
	Up, Down                     string

	// A meter is thinner than a bar, so that several stay apart on successive lines.
	MeterFull, MeterEmpty string
	// The corners of a panel.
	TopLeft, TopRight, BottomLeft, BottomRight string
	// Levels fill a cell from its bottom, the least first. The last fills it whole.
	Levels [8]string

	// The cells of the time bar, and its mark for the moment on screen.
	TimeQuiet, TimeGap, TimeWarning, TimeCritical, TimeCursor string
}

func unicodeGlyphs(border lipgloss.Border) Glyphs {
	return Glyphs{
		Critical: "✗", Warning: "▲", Info: "·", OK: "✓",
		Live: "●", Waiting: "○",
		Cursor: "▌", Mark: "◆",
		HorizontalLine: border.Top, VerticalLine: border.Left, TreeBranch: border.BottomLeft,
		BarFull: "█", BarEmpty: "░",
		Ellipsis: "…", Dot: "·", Arrow: "→",
		BreadcrumbSeparator: "›",
		Up:                  "↑", Down: "↓",
		MeterFull: "━", MeterEmpty: "─",
		TopLeft: "╭", TopRight: "╮", BottomLeft: "╰", BottomRight: "╯",
		Levels:    [8]string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
		TimeQuiet: "▁", TimeGap: "░", TimeWarning: "▃", TimeCritical: "▆", TimeCursor: "◆",
	}
}

func asciiGlyphs(border lipgloss.Border) Glyphs {
	return Glyphs{
		Critical: "X", Warning: "!", Info: ".", OK: "+",
		Live: "*", Waiting: "o",
		Cursor: ">", Mark: "*",
		// The border's corner is "+", which is the glyph for OK.
		HorizontalLine: border.Top, VerticalLine: border.Left, TreeBranch: "`",
		BarFull: "#", BarEmpty: ".",
		Ellipsis: "~", Dot: "-", Arrow: "->",
		BreadcrumbSeparator: ">",
		Up:                  "^", Down: "v",
		MeterFull: "#", MeterEmpty: ".",
		TopLeft: border.TopLeft, TopRight: border.TopRight, BottomLeft: border.BottomLeft, BottomRight: border.BottomRight,
		Levels:    [8]string{"_", "_", "-", "-", "=", "=", "#", "#"},
		TimeQuiet: "_", TimeGap: "?", TimeWarning: "=", TimeCritical: "#", TimeCursor: "|",
	}
}
