// Package watch keeps a mirror of a Nomad cluster: it lists, follows the event
// stream, reconciles what the stream leaves out, and says how current the
// result is.
//
// One goroutine owns the mirror and publishes snapshots. It never waits for
// whoever reads them.
package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// Mirror is a running mirror.
type Mirror struct {
	client         *nomad.Client
	options        Options
	store          *store
	latest         atomic.Pointer[publication]
	stop           context.CancelFunc
	done           chan struct{}
	stalledStreams int // streams in a row that connected and then left events out
	hasReadServers bool
	startedAt      time.Time
	recalls        chan recallRequest
	recallOnce     sync.Once
}

// publication is a snapshot as Latest and Next give it out.
type publication struct {
	snapshot *cluster.Snapshot
	err      error         // why it is stale, or why there is none yet
	replaced chan struct{} // closed when there is a newer one
}

// ErrClosed is what waiting on a mirror that has stopped returns.
var ErrClosed = errors.New("stopped watching the cluster")

// Start begins mirroring, and goes on through any fault until ctx ends or the
// mirror is closed.
func Start(ctx context.Context, client *nomad.Client, options Options) *Mirror {
	ctx, stop := context.WithCancel(ctx)
	m := &Mirror{client: client, options: options, store: newStore(client.ServerTime), stop: stop, done: make(chan struct{})}
	m.startedAt = time.Now()
	m.recalls = make(chan recallRequest, 1)
	m.store.Status = cluster.Status{
		Connection: cluster.Connection{Address: client.Address(), Region: client.Region()},
		Settings:   cluster.DefaultSettings(),
		Scope:      options.Scope,
	}
	m.latest.Store(&publication{snapshot: m.store.snapshot(), replaced: make(chan struct{})})
	go m.run(ctx)
	return m
}

// Once reads the whole cluster one time, without the event stream.
func Once(ctx context.Context, client *nomad.Client, options Options) (*cluster.Snapshot, error) {
	options.readsOnce = true
	m := Start(ctx, client, options)
	defer m.Close()
	return m.Checked(ctx)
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
	p, err := m.await(ctx, func(p *publication) bool { return p.snapshot != previous })
	if err != nil {
		return nil, err
	}
	return p.snapshot, nil
}

// First waits for the first listing, or for the reason that there is none. Its
// snapshot may still be loading details.
func (m *Mirror) First(ctx context.Context) (*cluster.Snapshot, error) {
	return m.awaitOrFail(ctx, func(s *cluster.Snapshot) bool { return s.Connection.State != cluster.Connecting })
}

// Ready waits for a snapshot that is current and has nothing left to load, or
// for the reason that there is none.
func (m *Mirror) Ready(ctx context.Context) (*cluster.Snapshot, error) {
	return m.awaitOrFail(ctx, isReady)
}

// Checked is Ready, but also waits for the first attempt to read health checks and
// all else that may be unchecked. Its first call takes in Options.ReadRecording.
func (m *Mirror) Checked(ctx context.Context) (*cluster.Snapshot, error) {
	if m.options.ReadRecording != nil {
		m.recallOnce.Do(func() { m.readAndRecall(ctx) })
	}
	return m.awaitOrFail(ctx, func(s *cluster.Snapshot) bool { return isReady(s) && !s.HasPendingReads() })
}

func isReady(s *cluster.Snapshot) bool { return s.Connection.IsCurrent() && len(s.Loading) == 0 }

// awaitOrFail waits for a snapshot that is wanted, or for a failure.
func (m *Mirror) awaitOrFail(ctx context.Context, isWanted func(*cluster.Snapshot) bool) (*cluster.Snapshot, error) {
	p, err := m.await(ctx, func(p *publication) bool { return p.err != nil || isWanted(p.snapshot) })
	if err != nil {
		return nil, err
	}
	switch {
	case isWanted(p.snapshot):
		return p.snapshot, nil
	case p.snapshot.Servers.HasNoLeader:
		return nil, &LeaderlessError{Status: p.snapshot.Status, cause: p.err}
	}
	return nil, p.err
}

func (m *Mirror) await(ctx context.Context, isWanted func(*publication) bool) (*publication, error) {
	for {
		p := m.latest.Load()
		if isWanted(p) {
			return p, nil
		}
		select {
		case <-p.replaced:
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
	previous := m.latest.Load()
	m.updatePrefixes()
	next := m.store.snapshot()
	// A reason that was first shown while retrying becomes a failure in the same words.
	isNewFailure := err != nil && previous.err == nil
	hasSameData := next.Revision == previous.snapshot.Revision && next.Usage.Revision == previous.snapshot.Usage.Revision
	if !isNewFailure && hasSameData && reflect.DeepEqual(next.Status, previous.snapshot.Status) {
		return false
	}
	if next.Connection.State != previous.snapshot.Connection.State || next.Connection.Reason != previous.snapshot.Connection.Reason {
		m.client.Log().Info("link", "current", next.Connection.IsCurrent(), "reason", next.Connection.Reason,
			"nomad", next.Connection.Version, "allocs", next.AllocCount(), "nodes", len(next.Nodes()), "jobs", len(next.Jobs()))
	}
	m.latest.Store(&publication{snapshot: next, err: err, replaced: make(chan struct{})})
	close(previous.replaced)
	return true
}

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// A session that has lasted this long resets the backoff.
	backoffResetAge = 2 * maxBackoff
)

// run connects again and again. Every break, whatever its cause, ends in a
// fresh subscription and a fresh listing.
func (m *Mirror) run(ctx context.Context) {
	defer crash.Guard()
	defer close(m.done)
	backoff := firstBackoff
	attempts := firstAttempts{began: time.Now()}
	for {
		address := m.client.Address()
		s := newSession(ctx, m)
		err := m.explainByServers(ctx, s.run())
		hasNoData := m.store.Connection.State == cluster.Connecting
		if errors.Is(err, nomad.ErrNoLeader) && hasNoData && !m.options.readsOnce {
			m.readWithoutLeader(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if hasNoData && attempts.shouldRepeat(err, m.client, address) {
			m.store.Connection.Reason = err.Error()
			m.publish(nil)
			backoff = firstBackoff
		} else {
			m.publishDisconnected(err, s.confirmedAt)
		}
		if !s.connectedAt.IsZero() && time.Since(s.connectedAt) > backoffResetAge {
			backoff = firstBackoff
		}
		// The jitter keeps everyone who lost the same server from listing at once.
		if clock.Sleep(ctx, backoff/2+rand.N(backoff/2)) != nil {
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// publishDisconnected marks the data as stale, for the reason that a session ended.
func (m *Mirror) publishDisconnected(reason error, confirmedAt time.Time) {
	link := &m.store.Connection
	if link.IsCurrent() {
		link.State = cluster.Stale
		link.LastHeard = confirmedAt
	}
	link.Reason = reason.Error()
	link.Address = m.client.Address()
	// These are not failures, so First and Ready go on waiting.
	if errors.Is(reason, errAccessChanged) || errors.Is(reason, errStreamAvailable) {
		m.publish(nil)
		return
	}
	m.publish(reason)
}
