package views

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/overview"
)

func (f Frame) changesPanel(o Overview) panel {
	changes := slices.Clone(o.Changes)
	for _, e := range slices.Backward(o.OwnEvents) {
		if len(changes) == len(o.Changes)+overview.MaxChanges {
			break
		}
		if !e.IsMinor && f.Snap.InScope(e.Subject.Namespace) {
			changes = append(changes, e)
		}
	}
	changes = overview.NewestFirst(changes)
	return panel{title: "Latest changes", caption: []Line{KeyHint("6", "all")}, draw: func(f Frame) []Line { return f.changeLines(changes) }}
}

func (f Frame) changeLines(changes []*cluster.Event) []Line {
	if len(changes) == 0 {
		return f.sentence(dimmed("None seen yet."))
	}
	changes = firstN(changes, f.Height)
	var times, names []Line
	for _, e := range changes {
		times = append(times, dimmed(f.changeTime(e.Time)))
		names = append(names, f.subjectName(e.Subject))
	}
	timeWidth := widest(times, f.Width)
	nameWidth := widest(names, f.Width/3)
	lines := make([]Line, len(changes))
	for i, e := range changes {
		lines[i] = JoinNonEmpty(Spaces(1), PadRight(times[i], timeWidth), f.nameCell(names[i], nameWidth), f.eventText(e))
	}
	return lines
}

// changeTime is a time of day and not an age, which would have to be drawn again and again.
func (f Frame) changeTime(t time.Time) string {
	const minWidthForSeconds = 60
	switch {
	case f.Now.Sub(t) >= 24*time.Hour:
		return f.formatTime(t, "Jan 02")
	case f.Width < minWidthForSeconds:
		return f.formatTime(t, "15:04")
	}
	return f.formatTime(t, time.TimeOnly)
}
