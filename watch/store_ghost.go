package watch

import (
	"time"

	"drover/cluster"
)

// ghostRetention is how long a ghost allocation is remembered after its node,
// finding it gone from the server, should have killed it.
const ghostRetention = 10 * time.Minute

// addGhost remembers an allocation that left the server alive.
func (s *store) addGhost(a *cluster.Alloc) {
	lastSeen := new(*a)
	lastSeen.Spec, _ = s.lastSnapshot.SpecOf(a)
	s.AddGhostAlloc(cluster.GhostAlloc{Alloc: lastSeen, VanishedAt: s.now(), WhileUnwatched: !s.isStreaming})
	event := allocEvent(a, "vanished from the server while it was "+string(a.DesiredStatus)+"/"+string(a.ClientStatus))
	event.Time = s.now()
	event.IsProblem = true
	s.addEvent(event)
}

func (s *store) forgetGhost(allocID string) {
	s.ForgetGhostAllocs(func(g cluster.GhostAlloc) bool { return g.Alloc.ID == allocID })
}

func (s *store) forgetOldGhosts() {
	now := s.now()
	s.ForgetGhostAllocs(func(g cluster.GhostAlloc) bool {
		return now.Sub(g.VanishedAt) > g.Alloc.Spec.SumOfStopLimits()+ghostRetention
	})
}
