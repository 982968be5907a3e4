package watch

import (
	"context"
	"time"

	"drover/cluster"
)

const (
	// Nomad announces no garbage collection, and on a busy cluster later writes
	// hide it from the table's index. Only a full list is certain.
	reconcileEvery = 40 * time.Second
	minPollGap     = 2 * time.Second
	// catchUpLimit is how long a table may be known to be behind before the
	// mirror stops calling itself current.
	catchUpLimit = 6 * time.Second
)

// progress is how far a session has got with one table.
type progress struct {
	kind cluster.Kind

	floor  uint64        // the index of its last list
	listed time.Time     // when that was applied
	took   time.Duration // and how long it took to read
	busy   bool

	probed      uint64    // the table's index at the last probe
	settled     uint64    // and at the one before: the stream has had time to bring that
	least       uint64    // what the next probe must find, unless a snapshot was restored
	behindSince time.Time // since when the mirror is known to lack a write
}

// readableTables puts allocations last, since applying them looks at the others.
func (s *session) readableTables() []*progress {
	var tables []*progress
	if s.access.Nodes {
		tables = append(tables, &progress{kind: cluster.KindNode})
	}
	if len(s.access.Namespaces) > 0 {
		for _, kind := range []cluster.Kind{cluster.KindJob, cluster.KindEval, cluster.KindDeployment, cluster.KindService, cluster.KindAlloc} {
			tables = append(tables, &progress{kind: kind})
		}
	}
	return tables
}

// noteIndex takes in a table's index, from a probe that began at a time.
func (s *session) noteIndex(t *progress, index uint64, began time.Time) {
	if index < t.least {
		s.fail(errIndexFell)
	}
	t.least = max(index, s.store.table(t.kind).reached())
	t.settled, t.probed = t.probed, index
	if t.settled <= max(t.floor, s.heard) {
		t.behindSince = time.Time{}
	} else if t.behindSince.IsZero() {
		t.behindSince = began
	}
}

// overdue reports whether the table has been behind for too long. Services are
// left out: listing them is slow, and a stalled stream shows in the other tables.
func (t *progress) overdue(streaming bool) bool {
	limit := catchUpLimit
	if !streaming {
		limit += t.pollGap()
	}
	return t.kind != cluster.KindService && !t.behindSince.IsZero() && time.Since(t.behindSince) > limit
}

// pollGap keeps listing to a fifth of the time, to spare a server that is slow.
func (t *progress) pollGap() time.Duration { return max(minPollGap, 4*t.took) }

// suspect reports whether a table shows signs of a write that the mirror lacks:
// a silent removal, one in a namespace that the token cannot read, or one that
// a stalled stream holds back. Only a list tells which.
func (s *session) suspect(t *progress) bool {
	rows := s.store.table(t.kind)
	if !s.streaming && t.probed > t.floor {
		return true
	}
	return !t.behindSince.IsZero() || rows.doubted() || announced(t.kind) && s.access.AllNamespaces && !rows.explains(t.settled)
}

func (s *session) relistIfDue(t *progress) {
	if t.busy {
		return
	}
	full := t.kind == cluster.KindAlloc && s.store.needsFullList()
	age, moved := time.Since(t.listed), t.probed > t.floor
	due := full || t.listed.IsZero() || s.suspect(t) && age >= t.pollGap() || moved && age >= max(reconcileEvery, 20*t.took)
	if !due {
		return
	}
	fetch := s.prepareList(t, full)
	s.spawn(func() {
		apply, err := fetch(s.ctx)
		if err == nil {
			err = s.vouchForLists()
		}
		if err != nil {
			s.fail(err)
			return
		}
		s.post(apply)
	})
}

// prepareList marks a table as being listed, and returns what lists it.
func (s *session) prepareList(t *progress, full bool) fetcher {
	t.busy = true
	settled, known, post := t.settled, s.store.published, s.post
	if full {
		known = nil // Holding it would keep every row that is being replaced.
	}
	if t.listed.IsZero() {
		post = nil // The session's loop has not begun.
	}
	return func(ctx context.Context) (func(), error) {
		began := time.Now()
		list, err := s.store.table(t.kind).read(ctx, s.client, known, full, post)
		if err != nil {
			return nil, err
		}
		took := time.Since(began)
		return func() {
			oldest := list.apply(t.floor)
			if list.index < t.floor {
				s.fail(errIndexFell)
			}
			if s.streaming && oldest > 0 && oldest <= settled && announced(t.kind) {
				s.stalls++
				s.fail(errStreamStalled)
			}
			if !full || t.listed.IsZero() {
				t.took = took
			}
			t.floor, t.listed, t.busy = list.index, time.Now(), false
			if t.settled <= t.floor {
				t.behindSince = time.Time{}
			}
		}, nil
	}
}

// announced reports whether Nomad sends an event for every write to such a row.
func announced(kind cluster.Kind) bool {
	return kind == cluster.KindAlloc || kind == cluster.KindEval || kind == cluster.KindNode
}
