package watch

import (
	"context"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// glimpse reads one server's own copy of the state. Whoever opens drover on a
// cluster that has lost its quorum needs to see what was running, as much as
// whoever had it open before.
func (m *Mirror) glimpse(ctx context.Context) {
	s := newSession(nomad.AllowStale(ctx), m)
	s.once, s.leaderless = true, true
	m.client.Log().Info("read without a leader", "ended", s.run())
}

// reportGlimpse publishes such a copy as stale, and ends the session once it is whole.
func (s *session) reportGlimpse() bool {
	link := &s.store.Link
	link.State, link.Reason = cluster.Stale, nomad.ErrNoLeader.Error()
	link.LastHeard = s.began
	if last := lastWrite(s.store.published); !last.IsZero() {
		link.LastHeard = last.Add(-link.Skew)
	}
	if len(s.store.Loading) == 0 {
		s.fail(nomad.ErrNoLeader)
	}
	return s.publish(nomad.ErrNoLeader)
}

// lastWrite is the latest moment at which a copy is known to have been current.
func lastWrite(s *cluster.Snapshot) (last time.Time) {
	for a := range s.Allocs() {
		if a.Modified.After(last) {
			last = a.Modified
		}
	}
	for e := range s.Evals() {
		if e.Modified.After(last) {
			last = e.Modified
		}
	}
	return last
}
