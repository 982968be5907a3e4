package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/logs"
	"drover/views"
)

const (
	usageInterval = 2 * time.Second
	// usageTimeout keeps a node that hangs from leaving old figures looking live.
	usageTimeout = 5 * time.Second
)

// usageSection shows what the selected allocation consumes.
type usageSection struct {
	byAllocID lookup[string, views.AllocUsage]
}

func (s *usageSection) update(m *model, msg tea.Msg) tea.Cmd {
	var allocID string
	a := m.snap.Alloc(m.detailSubject().ID)
	if a != nil && a.IsLive() && m.snap.Connection.IsCurrent() && m.past == nil {
		allocID = a.ID
	}
	return s.byAllocID.update(m, msg, allocID, m.fetchUsage(a))
}

func (m *model) fetchUsage(a *cluster.Alloc) fetchFunc[views.AllocUsage] {
	fetcher := m.fetcher
	source := m.source
	return func(ctx context.Context) (views.AllocUsage, time.Duration) {
		ctx, cancel := context.WithTimeout(ctx, usageTimeout)
		defer cancel()
		usage, err := fetcher.Usage(ctx, a)
		if err != nil {
			why := logs.WhyUnreadable(source.Latest(), a, "usage figures", err)
			return views.AllocUsage{WhyMissing: why}, lookupRetryInterval
		}
		return views.AllocUsage{Tasks: usage}, usageInterval
	}
}

func (s *usageSection) lines(f views.Frame, subject cluster.Subject) []views.Line {
	a := f.Snap.Alloc(subject.ID)
	if f.IsPast && a != nil && a.IsLive() {
		return f.Usage(a, views.AllocUsage{WhyMissing: "not recorded"})
	}
	if a == nil || s.byAllocID.key != a.ID || s.byAllocID.value == nil {
		return nil
	}
	return f.Usage(a, *s.byAllocID.value)
}
