// Package theme gives colours and glyphs to meanings. Colour is never the only
// signal, so every theme is complete without it.
package theme

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Style is what a piece of text means: one tone, plus any emphases.
type Style uint8

// The tones.
const (
	Plain    Style = iota
	Dim            // labels, IDs, and what is over
	Border         // rules and the empty part of a bar
	Accent         // keys, commands and the cursor
	Good           // healthy, done, safe
	Warning        // wants attention
	Critical       // does harm now
	Other          // tells sources apart, with no judgement

	tones Style = 7
)

// The emphases.
const (
	Bold     Style = 8 << iota
	Match          // what a search found
	Selected       // the row under the cursor
	Gauge          // a bar, whose meaning reverse video would turn round

	styles = 128
)

// Tone is the style without its emphasis.
func (s Style) Tone() Style { return s & tones }

// Colours is how many colours a terminal has.
type Colours uint8

// The colour depths.
const (
	Colours256 Colours = iota // or more
	Colours16
	NoColour
)

// Terminal is what a theme is fitted to.
type Terminal struct {
	Colours Colours
	Light   bool // the background
	ASCII   bool // the locale is not UTF-8
}

// Detect reads what the environment says of the terminal. Its background is a
// guess until the terminal answers for itself.
func Detect(getenv func(string) string) Terminal {
	t := Terminal{Colours: Colours16}
	term := getenv("TERM")
	switch {
	case getenv("NO_COLOR") != "" || strings.HasPrefix(term, "vt"):
		t.Colours = NoColour
	case getenv("COLORTERM") != "" || getenv("WT_SESSION") != "" || containsAny(term, "256", "direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"):
		t.Colours = Colours256
	}
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	t.ASCII = !containsAny(locale, "utf-8", "utf8") && getenv("WT_SESSION") == ""
	t.Light = strings.HasSuffix(getenv("COLORFGBG"), ";15") || strings.HasSuffix(getenv("COLORFGBG"), ";7")
	return t
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// Theme turns styles into escape sequences.
type Theme struct {
	Terminal
	Glyphs
	codes [styles]string
}

// New makes the theme for a terminal.
func New(term Terminal) *Theme {
	t := &Theme{Terminal: term, Glyphs: unicodeGlyphs}
	if term.ASCII {
		t.Glyphs = asciiGlyphs
	}
	for s := range Style(styles) {
		if code := term.code(s); len(code) > 0 {
			t.codes[s] = code.String()
		}
	}
	return t
}

// Paint appends text in a style.
func (t *Theme) Paint(out *strings.Builder, text string, s Style) {
	code := t.codes[s%styles]
	out.WriteString(code)
	out.WriteString(text)
	if code != "" {
		out.WriteString(ansi.ResetStyle)
	}
}

type palette [tones + 1]ansi.Color

var (
	dark  = indexed(246, 239, 75, 114, 179, 203, 176)
	light = indexed(242, 250, 25, 28, 130, 160, 90)
	// Bright black is the background in some palettes, so faint stands in for grey.
	basic = palette{Accent: ansi.Cyan, Good: ansi.Green, Warning: ansi.Yellow, Critical: ansi.Red, Other: ansi.Magenta}
	// Yellow and cyan are hard to read on white.
	basicLight = palette{Accent: ansi.Blue, Good: ansi.Green, Warning: ansi.Magenta, Critical: ansi.Red, Other: ansi.Cyan}
)

func indexed(colours ...ansi.IndexedColor) (p palette) {
	for i, c := range colours {
		p[Dim+Style(i)] = c
	}
	return p
}

func (t Terminal) palette() (text palette, selection ansi.Color) {
	switch {
	case t.Colours == NoColour:
		return palette{}, nil
	case t.Colours == Colours16 && t.Light:
		return basicLight, nil
	case t.Colours == Colours16:
		return basic, nil
	case t.Light:
		return light, ansi.IndexedColor(254)
	}
	return dark, ansi.IndexedColor(236)
}

func (t Terminal) code(s Style) ansi.Style {
	var code ansi.Style
	text, selection := t.palette()
	switch tone := s.Tone(); {
	case s&(Selected|Gauge) == Selected && selection == nil:
		code = code.Reverse(true)
	case text[tone] != nil:
		code = code.ForegroundColor(text[tone])
	case tone == Dim || tone == Border:
		code = code.Faint()
	}
	if s&Selected != 0 && selection != nil {
		// The background may be a wrong guess, so the text cannot keep the terminal's own colour.
		if code = code.BackgroundColor(selection); s.Tone() == Plain {
			code = code.ForegroundColor(map[bool]ansi.IndexedColor{false: 255, true: 232}[t.Light])
		}
	}
	if s&(Bold|Match) != 0 || t.Colours == NoColour && s.Tone() == Critical {
		code = code.Bold()
	}
	if s&Match != 0 {
		code = code.Underline(true)
	}
	return code
}
