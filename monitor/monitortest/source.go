// Package monitortest has a source of snapshots for tests.
package monitortest

import (
	"context"
	"sync"

	"drover/cluster"
)

// Source is a monitor.Source whose snapshots a test publishes itself.
type Source struct {
	mu       sync.Mutex
	latest   *cluster.Snapshot
	replaced chan struct{} // closed when latest is
}

// NewSource returns a source that starts with a snapshot.
func NewSource(snap *cluster.Snapshot) *Source {
	return &Source{latest: snap, replaced: make(chan struct{})}
}

// Publish makes a snapshot the newest.
func (s *Source) Publish(snap *cluster.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = snap
	close(s.replaced)
	s.replaced = make(chan struct{})
}

// Latest is the newest snapshot.
func (s *Source) Latest() *cluster.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest
}

// Next waits until the newest snapshot is another than previous.
func (s *Source) Next(ctx context.Context, previous *cluster.Snapshot) (*cluster.Snapshot, error) {
	s.mu.Lock()
	latest := s.latest
	replaced := s.replaced
	s.mu.Unlock()
	if latest != previous {
		return latest, nil
	}
	select {
	case <-replaced:
		return s.Latest(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
