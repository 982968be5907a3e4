// Package watch keeps a mirror of a Nomad cluster: it lists, follows the event
// stream, reconciles what the stream leaves out, and says truthfully how current
// the result is.
//
// One goroutine owns the mirror and publishes snapshots. It never waits for
// whoever reads them.
package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"time"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// Options says how to watch.
type Options struct {
	// Scope is the one namespace that the operator asked about, or empty. See
	// cluster.Status.Scope.
	Scope string
	// Poll lists what changed instead of following the event stream.
	Poll bool

	once bool
}

// Mirror is a running mirror.
type Mirror struct {
	client  *nomad.Client
	options Options
	store   *store
	latest  atomic.Pointer[edition]
	stop    context.CancelFunc
	done    chan struct{}
	stalls  int // streams in a row that connected and then left events out
}

// edition is a published snapshot.
type edition struct {
	snapshot *cluster.Snapshot
	err      error // why it is stale, or why there is none yet
	replaced chan struct{}
}

// ErrClosed is what waiting on a mirror that has stopped returns.
var ErrClosed = errors.New("stopped watching the cluster")

// Start begins mirroring, and goes on through any fault until ctx ends or the
// mirror is closed.
func Start(ctx context.Context, client *nomad.Client, options Options) *Mirror {
	ctx, stop := context.WithCancel(ctx)
	m := &Mirror{client: client, options: options, store: newStore(client.Now), stop: stop, done: make(chan struct{})}
	m.store.Status = cluster.Status{
		Link:     cluster.Link{Address: client.Address(), Region: client.Region()},
		Settings: cluster.DefaultSettings(),
		Scope:    options.Scope,
	}
	m.latest.Store(&edition{snapshot: m.store.snapshot(), replaced: make(chan struct{})})
	go m.run(ctx)
	return m
}

// Once reads the whole cluster one time, without the event stream.
func Once(ctx context.Context, client *nomad.Client, options Options) (*cluster.Snapshot, error) {
	options.once = true
	m := Start(ctx, client, options)
	defer m.Close()
	return m.Ready(ctx)
}

// Close stops the mirror and waits until its goroutines have ended.
func (m *Mirror) Close() {
	m.stop()
	<-m.done
}

// Latest is the newest snapshot. It is never nil: before the first listing it is
// empty and its link is Connecting.
func (m *Mirror) Latest() *cluster.Snapshot { return m.latest.Load().snapshot }

// Next waits until the newest snapshot is another than previous. Any number of
// goroutines may wait, and one that is slow skips snapshots.
func (m *Mirror) Next(ctx context.Context, previous *cluster.Snapshot) (*cluster.Snapshot, error) {
	e, err := m.await(ctx, func(e *edition) bool { return e.snapshot != previous })
	if err != nil {
		return nil, err
	}
	return e.snapshot, nil
}

// First waits for the first listing, or for the reason that there is none. Its
// snapshot may still be loading details.
func (m *Mirror) First(ctx context.Context) (*cluster.Snapshot, error) {
	return m.result(ctx, func(s *cluster.Snapshot) bool { return s.Link.State != cluster.Connecting })
}

// Ready waits for a snapshot that is current and has nothing left to load, or
// for the reason that there is none.
func (m *Mirror) Ready(ctx context.Context) (*cluster.Snapshot, error) {
	return m.result(ctx, func(s *cluster.Snapshot) bool { return s.Link.Current() && len(s.Loading) == 0 })
}

func (m *Mirror) result(ctx context.Context, good func(*cluster.Snapshot) bool) (*cluster.Snapshot, error) {
	e, err := m.await(ctx, func(e *edition) bool { return e.err != nil || good(e.snapshot) })
	if err != nil {
		return nil, err
	}
	if !good(e.snapshot) {
		return nil, e.err
	}
	return e.snapshot, nil
}

func (m *Mirror) await(ctx context.Context, wanted func(*edition) bool) (*edition, error) {
	for {
		e := m.latest.Load()
		if wanted(e) {
			return e, nil
		}
		select {
		case <-e.replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-m.done:
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			return nil, ErrClosed
		}
	}
}

// publish makes the store's state the newest snapshot, and reports whether
// anything had changed.
func (m *Mirror) publish(err error) bool {
	previous, next := m.latest.Load(), m.store.snapshot()
	if next.Revision == previous.snapshot.Revision && reflect.DeepEqual(next.Status, previous.snapshot.Status) {
		return false
	}
	if next.Link.State != previous.snapshot.Link.State || next.Link.Reason != previous.snapshot.Link.Reason {
		m.client.Log().Info("link", "current", next.Link.Current(), "reason", next.Link.Reason, "nomad", next.Link.Version,
			"allocs", next.AllocCount(), "nodes", len(next.Nodes()), "jobs", len(next.Jobs()))
	}
	m.latest.Store(&edition{next, err, make(chan struct{})})
	close(previous.replaced)
	return true
}

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
)

// run connects again and again. Every break, whatever its cause, ends in a
// fresh subscription and a fresh listing.
func (m *Mirror) run(ctx context.Context) {
	defer crash.Guard()
	defer close(m.done)
	backoff := firstBackoff
	for {
		s := newSession(ctx, m)
		err := s.run()
		link := &m.store.Link
		if errors.Is(err, nomad.ErrNoLeader) && link.State == cluster.Connecting && !m.options.once {
			m.glimpse(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if link.Current() {
			link.State, link.LastHeard = cluster.Stale, s.confirmed
		}
		link.Reason, link.Address = err.Error(), m.client.Address()
		if errors.Is(err, errAccessChanged) || errors.Is(err, errStreamBack) {
			m.publish(nil)
		} else {
			m.publish(err)
		}
		if !s.began.IsZero() && time.Since(s.began) > 2*maxBackoff {
			backoff = firstBackoff
		}
		// The jitter keeps everyone who lost the same server from listing at once.
		select {
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		case <-ctx.Done():
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}
