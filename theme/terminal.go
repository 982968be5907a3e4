package theme

import (
	"cmp"
	"slices"
	"strings"
)

// ColourDepth is how many colours a terminal has.
type ColourDepth uint8

// The colour depths.
const (
	Colours256 ColourDepth = iota // or more
	Colours16
	NoColour
)

// Terminal is what a terminal can show.
type Terminal struct {
	Colours            ColourDepth
	HasLightBackground bool // its background is light
	IsASCIIOnly        bool // its locale is not UTF-8
}

// Detect describes the terminal from the environment alone, without querying it.
// The background is a guess, which the caller corrects if the terminal reports it.
func Detect(getenv func(string) string) Terminal {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	hasUTF8 := containsAny(locale, "utf-8", "utf8") || isWindowsTerminal(getenv)
	// COLORFGBG ends in the background's number: 7 is white and 15 bright white.
	colours := getenv("COLORFGBG")
	return Terminal{
		Colours:            detectColours(getenv),
		HasLightBackground: strings.HasSuffix(colours, ";15") || strings.HasSuffix(colours, ";7"),
		IsASCIIOnly:        !hasUTF8,
	}
}

func detectColours(getenv func(string) string) ColourDepth {
	term := getenv("TERM")
	switch {
	case getenv("NO_COLOR") != "" || strings.HasPrefix(term, "vt"):
		return NoColour
	case getenv("COLORTERM") != "" || isWindowsTerminal(getenv):
		return Colours256
	case containsAny(term, "256", "direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"):
		return Colours256
	}
	return Colours16
}

func isWindowsTerminal(getenv func(string) string) bool { return getenv("WT_SESSION") != "" }

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
