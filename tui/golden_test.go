package tui

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/charmbracelet/x/exp/golden"

	"drover/theme"
)

// Run with -update to accept a change, and read the difference in testdata.

func TestScreens(t *testing.T) {
	for _, size := range [][2]int{{60, 16}, {80, 24}, {120, 32}, {160, 45}, {250, 70}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			var out strings.Builder
			synctest.Test(t, func(t *testing.T) {
				d := drive(t, offline(t, troubled(time.Now()).Snapshot()), size[0], size[1])
				for _, script := range []string{"1", "2", "3", "4", "5", "6", "3 j E", "3 ?"} {
					d.press(script)
					d.wait(time.Second)
					fmt.Fprintf(&out, "== %s\n", script)
					for line := range strings.Lines(d.screen()) {
						out.WriteString(strings.TrimRight(line, " \n") + "\n")
					}
				}
			})
			golden.RequireEqual(t, out.String())
		})
	}
}

func TestColourModes(t *testing.T) {
	for name, term := range map[string]theme.Terminal{
		"dark":     {},
		"light":    {HasLightBackground: true},
		"16":       {Colours: theme.Colours16},
		"16-light": {Colours: theme.Colours16, HasLightBackground: true},
		"no-color": {Colours: theme.NoColour},
		"ascii":    {Colours: theme.NoColour, IsASCIIOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			var out string
			synctest.Test(t, func(t *testing.T) {
				opts := offline(t, troubled(time.Now()).Snapshot())
				opts.Terminal = term
				d := drive(t, opts, 80, 24)
				for _, script := range []string{"1", "3", "2 /gtw"} {
					d.press(script)
					out += d.m.View().Content + "\n"
				}
			})
			if term.IsASCIIOnly && strings.ContainsFunc(out, func(r rune) bool { return r > unicode.MaxASCII }) {
				t.Errorf("more than ASCII:\n%s", out)
			}
			golden.RequireEqual(t, strings.ReplaceAll(out, "\x1b", "^"))
		})
	}
}
