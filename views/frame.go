// Package views draws drover's screens: stateless functions from data and a
// size to lines of styled text.
//
// Text enters a Line only through Text and Add, which clean it, and leaves only
// through Frame.Render, which truncates it to size. So no view can overflow the
// screen or pass on an escape sequence.
package views

import (
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// Frame is what every view is drawn with: the theme, the data, the time and a size.
type Frame struct {
	Theme         *theme.Theme
	Cluster       ClusterLabel
	Snap          *cluster.Snapshot
	Now           time.Time // on the servers' clock
	IsPast        bool      // Snap and Now are a recorded moment
	Width, Height int
}

// WithSize returns the frame at another size.
func (f Frame) WithSize(width, height int) Frame {
	f.Width = max(width, 0)
	f.Height = max(height, 0)
	return f
}

// narrowed returns the frame made n cells narrower.
func (f Frame) narrowed(n int) Frame { return f.WithSize(f.Width-n, f.Height) }

// Age returns the time since t, or "" if t is unknown.
func (f Frame) Age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return human.Duration(f.Now.Sub(t))
}

// timeUntil returns how long it is until t.
func (f Frame) timeUntil(t time.Time) string { return human.Duration(t.Sub(f.Now)) }

// formatTime formats t in the time zone of Now.
func (f Frame) formatTime(t time.Time, layout string) string {
	return t.In(f.Now.Location()).Format(layout)
}

// ageCell is Age in its largest unit alone, so that a column seldom changes.
func (f Frame) ageCell(t time.Time) Line { return dimmed(largestUnit(f.Age(t))) }

// largestUnit cuts "2h5m" to "2h".
func largestUnit(duration string) string { return duration[:strings.IndexAny(duration, "smhd")+1] }

// Render turns lines into text for the terminal, truncated to the frame's size.
func (f Frame) Render(lines []Line) string {
	lines = firstN(lines, f.Height)
	var out strings.Builder
	out.Grow(2 * f.Width * len(lines))
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, s := range f.Truncate(line, f.Width) {
			f.Theme.Paint(&out, s.text, s.style)
		}
	}
	return out.String()
}

// firstN returns the first n items, or all of them if there are fewer.
func firstN[T any](items []T, n int) []T { return items[:min(len(items), n)] }
