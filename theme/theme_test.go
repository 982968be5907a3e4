package theme

import (
	"regexp"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	for env, want := range map[string]Terminal{
		"TERM=xterm-256color LANG=en_US.UTF-8":           {},
		"TERM=xterm COLORTERM=truecolor LC_CTYPE=C.utf8": {},
		"TERM=screen LANG=C.UTF-8":                       {Colours: Colours16},
		"TERM=xterm-256color LANG=C.UTF-8 NO_COLOR=0":    {Colours: NoColour},
		"TERM=xterm-256color LANG=C.UTF-8 NO_COLOR=":     {},
		"TERM=xterm-256color LANG=en_US.UTF-8 LC_ALL=C":  {IsASCIIOnly: true},
		"TERM=vt100": {Colours: NoColour, IsASCIIOnly: true},
		"TERM=tmux-256color LANG=C.UTF-8 COLORFGBG=0;15": {HasLightBackground: true},
	} {
		getenv := func(name string) string {
			for pair := range strings.FieldsSeq(env) {
				if value, ok := strings.CutPrefix(pair, name+"="); ok {
					return value
				}
			}
			return ""
		}
		if got := Detect(getenv); got != want {
			t.Errorf("%s: %+v, want %+v", env, got, want)
		}
	}
}

func TestStylesStayWithinTheTerminalsColours(t *testing.T) {
	for colours, allowed := range map[ColourDepth]*regexp.Regexp{
		NoColour:  regexp.MustCompile(`^(\x1b\[([1247];?)+m)?$`),
		Colours16: regexp.MustCompile(`^(\x1b\[(([1247]|3[0-7]);?)+m)?$`),
	} {
		for _, light := range []bool{false, true} {
			theme := New(Terminal{Colours: colours, HasLightBackground: light})
			for style, sequence := range theme.sequences {
				if !allowed.MatchString(sequence) {
					t.Errorf("depth %d, style %d: %q", colours, style, sequence)
				}
			}
			if theme.sequences[Selected|Bar] != theme.sequences[Bar] {
				t.Errorf("depth %d reverses a bar in the selected row", colours)
			}
			if theme.sequences[Selected] == "" || theme.sequences[Match] == "" {
				t.Errorf("depth %d hides the cursor or a match", colours)
			}
		}
	}
}
