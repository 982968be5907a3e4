package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/fit"
	"drover/views"
)

const lossInterval = 2 * time.Second

// lossSection shows whether the other nodes could take the selected node's work. On a large
// cluster that takes too long to work out for every frame.
type lossSection struct {
	byNode lookup[lossKey, fit.Loss]
}

type lossKey struct {
	nodeID   string
	momentID uint64
}

func (s *lossSection) update(m *model, msg tea.Msg) tea.Cmd {
	var key lossKey
	if n := m.snap.Node(m.detailSubject().ID); n != nil && n.Status == cluster.NodeReady {
		key = lossKey{nodeID: n.ID, momentID: m.momentID}
	}
	latest := m.latestShown()
	return s.byNode.update(m, msg, key, func(context.Context) (fit.Loss, time.Duration) {
		snap := latest()
		n := snap.Node(key.nodeID)
		if n == nil {
			return fit.Loss{}, lossInterval
		}
		return fit.NewSimulator(snap).Lose([]*cluster.Node{n}), lossInterval
	})
}

func (s *lossSection) lines(f views.Frame, subject cluster.Subject) []views.Line {
	if s.byNode.key.nodeID != subject.ID || s.byNode.value == nil {
		return nil
	}
	return f.NodeLoss(s.byNode.value)
}
