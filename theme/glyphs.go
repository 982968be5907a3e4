package theme

// Glyphs are the symbols on screen. Each is one cell wide, except Arrow.
type Glyphs struct {
	Critical, Warning, Info, OK string
	Live, Waiting               string
	Cursor, Mark                string
	Rule, Divider, Branch       string
	BarFull, BarEmpty           string
	Ellipsis, Dot, Crumb, Arrow string
	Up, Down                    string
}

var unicodeGlyphs = Glyphs{
	Critical: "✗", Warning: "▲", Info: "·", OK: "✓",
	Live: "●", Waiting: "○",
	Cursor: "▌", Mark: "◆",
	Rule: "─", Divider: "│", Branch: "└",
	BarFull: "█", BarEmpty: "░",
	Ellipsis: "…", Dot: "·", Crumb: "›", Arrow: "→",
	Up: "↑", Down: "↓",
}

var asciiGlyphs = Glyphs{
	Critical: "X", Warning: "!", Info: ".", OK: "+",
	Live: "*", Waiting: "o",
	Cursor: ">", Mark: "*",
	Rule: "-", Divider: "|", Branch: "`",
	BarFull: "#", BarEmpty: ".",
	Ellipsis: "~", Dot: "-", Crumb: ">", Arrow: "->",
	Up: "^", Down: "v",
}
