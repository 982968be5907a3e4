package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/logs"
	"drover/views"
)

const usagePace = 2 * time.Second

// usage shows what the selected allocation consumes, and the checks that it fails.
type usage struct{ vitals lookup[string, views.Vitals] }

func (u *usage) update(m *model, msg tea.Msg) tea.Cmd {
	var key string
	a := m.snap.Alloc(m.detailed().ID)
	if a != nil && a.Live() && m.snap.Link.Current() {
		key = a.ID
	}
	client, source := m.client, m.source
	return u.vitals.update(m, msg, key, func(ctx context.Context) (views.Vitals, time.Duration) {
		// Without a limit, a node that hangs would leave old figures looking live.
		ctx, cancel := context.WithTimeout(ctx, lookupRetry)
		defer cancel()
		tasks, err := client.Usage(ctx, a)
		if err != nil {
			return views.Vitals{Missing: logs.Unreadable(source.Latest(), a, "usage figures", err)}, lookupRetry
		}
		checks, err := client.Checks(ctx, a)
		if err != nil {
			return views.Vitals{Usage: tasks, Missing: logs.Unreadable(source.Latest(), a, "check results", err)}, usagePace
		}
		return views.Vitals{Usage: tasks, Checks: checks}, usagePace
	})
}

func (u *usage) lines(f views.Frame, subject cluster.Subject) []views.Line {
	if a := f.Snap.Alloc(subject.ID); a != nil && u.vitals.key == a.ID && u.vitals.answer != nil {
		return f.Vitals(a, *u.vitals.answer)
	}
	return nil
}
