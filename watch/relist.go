package watch

import (
	"context"
	"time"

	"drover/nomad"
)

const (
	// Nomad announces no garbage collection, and on a busy cluster later writes
	// hide it from the table's index. Only a list is certain.
	minReconcileInterval = 40 * time.Second
	minPollInterval      = 2 * time.Second
	// catchUpTimeout is how long a table may be known to be behind before the
	// mirror stops calling itself current.
	catchUpTimeout = 6 * time.Second
)

// tableSync is what one session knows about keeping one table up to date.
type tableSync struct {
	table      anyTable
	kind       *nomad.KindSpec
	isStreamed bool // otherwise it is polled

	listIndex    uint64        // the index of its last list
	listedAt     time.Time     // when that was applied
	listDuration time.Duration // and how long it took to read
	listedRows   int
	isListing    bool

	serverIndex         uint64    // the table's index at the last probe
	previousServerIndex uint64    // and at the one before: the stream has had time to bring that
	minServerIndex      uint64    // what the next probe must find, unless a snapshot was restored
	behindSince         time.Time // since when the mirror is known to lack a write
}

func (s *session) readableTables() []*tableSync {
	var tables []*tableSync
	for _, t := range s.store.tables {
		if t.spec().IsReadable(s.access) {
			tables = append(tables, &tableSync{table: t, kind: t.spec()})
		}
	}
	return tables
}

func (t *tableSync) hasBeenListed() bool { return !t.listedAt.IsZero() }

func (t *tableSync) isBehind() bool { return !t.behindSince.IsZero() }

func (t *tableSync) hasChangedSinceList() bool { return t.serverIndex > t.listIndex }

// isStale reports whether the table has been behind for too long. A kind whose
// list is slow never is: a stalled stream shows in the other tables.
func (t *tableSync) isStale() bool {
	timeout := catchUpTimeout
	if !t.isStreamed {
		timeout += t.pollInterval()
	}
	return !t.kind.ListIsSlow && t.isBehind() && time.Since(t.behindSince) > timeout
}

// pollInterval keeps listing to a fifth of the time, to spare a server that is slow, and
// to 4,000 rows a second, to spare the link.
func (t *tableSync) pollInterval() time.Duration {
	const intervalPerRow = time.Second / 4000
	return max(minPollInterval, 4*t.listDuration, time.Duration(t.listedRows)*intervalPerRow)
}

// reconcileInterval keeps routine listing to about a twentieth of the time.
func (t *tableSync) reconcileInterval() time.Duration {
	return max(minReconcileInterval, 20*t.listDuration)
}

// mayLackWrite reports whether a table shows signs of a write that the mirror
// lacks: a removal without an event, one in a namespace that the token cannot
// read, or one that a stalled stream holds back. Only a list tells which.
func (s *session) mayLackWrite(t *tableSync) bool {
	state := t.table.state()
	if t.isBehind() || state.mayHaveRemovals || !t.isStreamed && t.hasChangedSinceList() {
		return true
	}
	return t.kind.EveryWriteHasEvent && s.access.AllNamespaces && !state.accountsFor(t.previousServerIndex)
}

func (s *session) isListDue(t *tableSync) bool {
	if !t.hasBeenListed() {
		return true
	}
	age := time.Since(t.listedAt)
	if age >= t.pollInterval() && s.mayLackWrite(t) {
		return true
	}
	return age >= t.reconcileInterval() && t.hasChangedSinceList()
}

// isAllocTable picks out the only table whose light list leaves something to be loaded.
func (s *session) isAllocTable(t *tableSync) bool { return t.table == s.store.allocs }

// startListIfDue also has missing task states loaded.
func (s *session) startListIfDue(t *tableSync) {
	if t.isListing {
		return
	}
	if s.isAllocTable(t) && s.startReadingTasks(t) {
		return
	}
	if s.isListDue(t) {
		s.startList(t, nomad.LightList)
	}
}

func (s *session) startList(t *tableSync, detail nomad.ListDetail) {
	read := s.prepareList(t, detail)
	s.spawn(func() {
		apply, err := read(s.ctx)
		if err == nil {
			err = s.checkListsComplete()
		}
		if err != nil {
			s.end(err)
			return
		}
		s.post(apply)
	})
}

// prepareList marks a table as being listed, and returns what lists it.
func (s *session) prepareList(t *tableSync, detail nomad.ListDetail) readFunc {
	t.isListing = true
	options := listOptions{detail: detail}
	// For a full list, holding a snapshot would keep every record that is being replaced.
	if detail == nomad.LightList {
		options.reuse = s.store.lastSnapshot
	}
	// During the first lists the session's loop, which runs what is posted, has not begun.
	if t.hasBeenListed() {
		options.post = s.post
	}
	expectedIndex := t.previousServerIndex
	return func(ctx context.Context) (func(), error) {
		startedAt := time.Now()
		list, err := t.table.readList(ctx, s.client, options)
		if err != nil {
			return nil, err
		}
		duration := time.Since(startedAt)
		isRoutine := detail == nomad.LightList
		return func() {
			if isRoutine || !t.hasBeenListed() {
				t.listDuration = duration
			}
			s.applyList(t, list, expectedIndex)
		}, nil
	}
}

// applyList ends the session if the list shows a restored snapshot, or a write up
// to expectedIndex that the stream should have brought before the list began.
func (s *session) applyList(t *tableSync, list pendingList, expectedIndex uint64) {
	oldestMissed := list.apply(t.listIndex)
	if list.index < t.listIndex {
		s.end(errIndexFell)
	}
	if t.isStreamed && t.kind.EveryWriteHasEvent && oldestMissed > 0 && oldestMissed <= expectedIndex {
		s.stalledStreams++
		s.end(errStreamStalled)
	}
	t.listIndex = list.index
	t.listedAt = time.Now()
	t.listedRows = list.rowCount
	t.isListing = false
	if t.previousServerIndex <= t.listIndex {
		t.behindSince = time.Time{}
	}
}
