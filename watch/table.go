package watch

import (
	"context"
	"fmt"

	"drover/nomad"
)

// source is where a record came from.
type source uint8

const (
	fromList source = iota
	fromEvent
	fromPlanResult // an event that the scheduler caused
	fromFetch      // a read by ID
)

func (s source) isStream() bool { return s == fromEvent || s == fromPlanResult }

// table keeps the mirror's records of one kind. Events, lists and fetches race
// each other, and it decides by Raft index which has the latest version of a record.
type table[K comparable, R any] struct {
	tableState
	store *store
	kind  *nomad.Kind[K, R]

	put  func(old, record *R, from source) // old is nil for a new record
	drop func(old *R)

	// updatedAt holds the index of each record's last event or fetch since the last
	// list, removals included, so that a list which was on its way cannot undo them.
	updatedAt map[K]uint64
}

// tableState is how far a table has got, in Raft indexes.
type tableState struct {
	listIndex      uint64 // of the last list
	eventIndex     uint64 // the highest of a record that an event brought
	unchangedIndex uint64 // of the last event that changed no record
	// mayHaveRemovals means that records may have gone without an event.
	mayHaveRemovals bool
}

// appliedIndex is the index of the last write that a list or an event's record accounts for.
func (t *tableState) appliedIndex() uint64 { return max(t.listIndex, t.eventIndex) }

// accountsFor reports whether the table's index on the server is no sign of a write without an event.
func (t *tableState) accountsFor(serverIndex uint64) bool {
	return serverIndex <= max(t.appliedIndex(), t.unchangedIndex)
}

// anyTable is a table of any kind.
type anyTable interface {
	spec() *nomad.KindSpec
	state() *tableState
	reset()
	applyEvent(nomad.Event) error
	readList(context.Context, *nomad.Client, listOptions) (pendingList, error)
}

// addTable has the mirror keep a kind. Put and drop are for a kind that needs more
// done than storing and removing its records, such as adding events; either may be nil.
func addTable[K comparable, R any](
	s *store, kind *nomad.Kind[K, R], put func(old, record *R, from source), drop func(old *R),
) *table[K, R] {
	if put == nil {
		put = func(_, record *R, _ source) { kind.Table.Put(s.Builder, record) }
	}
	if drop == nil {
		drop = func(old *R) { kind.Table.Remove(s.Builder, kind.Table.Key(old)) }
	}
	t := &table[K, R]{store: s, kind: kind, put: put, drop: drop}
	s.tables = append(s.tables, t)
	return t
}

func (t *table[K, R]) spec() *nomad.KindSpec { return &t.kind.KindSpec }

func (t *table[K, R]) state() *tableState { return &t.tableState }

// get returns nil for a record that the mirror lacks.
func (t *table[K, R]) get(key K) *R { return t.kind.Table.Current(t.store.Builder, key) }

func (t *table[K, R]) keyOf(record *R) K { return t.kind.Table.Key(record) }

// indexOf is a record's ModifyIndex, or 0 for nil.
func (t *table[K, R]) indexOf(record *R) uint64 {
	if record == nil {
		return 0
	}
	return t.kind.Table.ModifyIndex(record)
}

// isInReadableNamespace is true for a record of a kind that has no namespace.
func (t *table[K, R]) isInReadableNamespace(record *R) bool {
	return !t.kind.IsNamespaced() || t.store.canReadNamespace(t.kind.Table.Namespace(record))
}

// reset forgets every index, because a restored cluster counts from lower down.
// It empties a table that the token cannot read.
func (t *table[K, R]) reset() {
	t.tableState = tableState{}
	t.updatedAt = map[K]uint64{}
	if !t.kind.IsReadable(t.store.Access) {
		t.applyList(nil, 0, nomad.LightList, 0)
	}
}

func (t *table[K, R]) applyEvent(e nomad.Event) error {
	if e.IsUnchanged {
		t.unchangedIndex = max(t.unchangedIndex, e.Index)
	}
	if e.Record == nil {
		return nil
	}
	record, ok := e.Record.(*R)
	if !ok {
		return fmt.Errorf("an event about %s holds a %T", t.kind.Plural, e.Record)
	}
	if !t.isInReadableNamespace(record) {
		return nil // Nomad 1.4 sends these.
	}
	from := fromEvent
	if e.IsPlanResult {
		from = fromPlanResult
	}
	key := t.keyOf(record)
	index := t.indexOf(record)
	old := t.get(key)
	switch {
	case e.IsRemoval:
		if old != nil && t.indexOf(old) <= e.Index {
			t.drop(old)
		}
	case old == nil && e.Index <= max(t.listIndex, t.updatedAt[key]):
		return nil // It has been removed since.
	case t.indexOf(old) <= index:
		t.put(old, record, from)
	}
	t.updatedAt[key] = max(t.updatedAt[key], e.Index)
	t.eventIndex = max(t.eventIndex, index)
	return nil
}

// applyFetch applies a read by ID that began when the mirror held atStart. Fetched
// is nil if the server does not know the record.
func (t *table[K, R]) applyFetch(atStart, fetched *R) {
	key := t.keyOf(atStart)
	old := t.get(key)
	if old == nil {
		return
	}
	switch {
	case fetched == nil && t.indexOf(old) == t.indexOf(atStart):
		t.updatedAt[key] = max(t.updatedAt[key], t.indexOf(old))
		t.drop(old)
	case fetched != nil && t.indexOf(old) <= t.indexOf(fetched):
		t.updatedAt[key] = max(t.updatedAt[key], t.indexOf(fetched))
		t.put(old, fetched, fromFetch)
	}
}
