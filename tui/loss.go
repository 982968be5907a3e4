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
	byNodeID lookup[string, fit.Loss]
}

func (s *lossSection) update(m *model, msg tea.Msg) tea.Cmd {
	var nodeID string
	if n := m.snap.Node(m.detailSubject().ID); n != nil && n.Status == cluster.NodeReady {
		nodeID = n.ID
	}
	source := m.source
	return s.byNodeID.update(m, msg, nodeID, func(context.Context) (fit.Loss, time.Duration) {
		snap := source.Latest()
		n := snap.Node(nodeID)
		if n == nil {
			return fit.Loss{}, lossInterval
		}
		return fit.NewSimulator(snap).Lose([]*cluster.Node{n}), lossInterval
	})
}

func (s *lossSection) lines(f views.Frame, subject cluster.Subject) []views.Line {
	if s.byNodeID.key != subject.ID || s.byNodeID.value == nil {
		return nil
	}
	return f.NodeLoss(s.byNodeID.value)
}
