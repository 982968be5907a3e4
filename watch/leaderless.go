package watch

import (
	"context"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// LeaderlessError is the failure of a wait on a cluster that has no leader.
type LeaderlessError struct {
	// Status has what the servers say of themselves.
	Status cluster.Status
	cause  error
}

func (e *LeaderlessError) Error() string { return e.cause.Error() }

func (e *LeaderlessError) Unwrap() error { return e.cause }

// readWithoutLeader reads one server's own copy of the state. Whoever opens drover
// on a cluster that has lost its quorum needs to see what was running, as much as
// whoever had it open before.
func (m *Mirror) readWithoutLeader(ctx context.Context) {
	s := newSession(nomad.AllowStale(ctx), m)
	s.readsOnce = true
	s.isLeaderless = true
	err := s.run()
	m.client.Log().Info("read without a leader", "ended", err)
}

// publishLeaderless publishes such a copy as stale, and ends the session once it
// is whole. It reports whether anything had changed.
func (s *session) publishLeaderless() bool {
	link := &s.store.Connection
	link.State = cluster.Stale
	link.Reason = nomad.ErrNoLeader.Error()
	link.LastHeard = s.connectedAt
	if lastWrite := lastWriteTime(s.store.lastSnapshot); !lastWrite.IsZero() {
		link.LastHeard = lastWrite.Add(-link.ClockSkew)
	}
	if len(s.store.Loading) == 0 {
		s.end(nomad.ErrNoLeader)
	}
	return s.publish(nomad.ErrNoLeader)
}

// lastWriteTime is the latest moment at which a copy is known to have been current.
func lastWriteTime(s *cluster.Snapshot) time.Time {
	var last time.Time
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
