package tui

import (
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/history/historytest"
)

// BenchmarkStep times a step at 30,000 allocations, from the key to the frame with its rows.
func BenchmarkStep(b *testing.B) {
	dir := b.TempDir()
	ends := historytest.NewBusy(30_000, 0).RecordSegments(b, dir, 2)
	m := newModel(b.Context(), replaying(b, dir, 0))
	m.updateGlobal(tea.WindowSizeMsg{Width: 200, Height: 50})
	take := func(step timeStep) {
		msg := m.newSeek().take(b.Context(), []timeStep{step})
		if msg.err != nil {
			b.Fatal(msg.err)
		}
		m.finishSeek(msg)
		rebuild(m)
		m.draw()
	}
	for _, tab := range []string{problemsTab, allocsTab} {
		m.currentTab = m.tabIndex(tab)
		for _, c := range []struct {
			name          string
			from          time.Time
			back, forward timeStep
		}{
			{"change", ends[0].Add(-time.Minute), previousChange, nextChange},
			{"minute", ends[0].Add(-time.Second), stepBy(-time.Minute), stepBy(time.Minute)},
			{"segment", ends[0].Add(time.Second), stepBy(-time.Minute), stepBy(time.Minute)},
		} {
			b.Run(tab+"/"+c.name, func(b *testing.B) {
				take(goTo(ends[0]))
				take(goTo(c.from))
				steps := []timeStep{c.back, c.forward}
				for i := 0; b.Loop(); i++ {
					take(steps[i%2])
				}
			})
		}
	}
}
