package watch

import (
	"context"
	"iter"
	"maps"
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// source is where a record came from.
type source uint8

const (
	fromList source = iota
	fromEvent
	fromPlan // an event that the scheduler caused
	fromRead // by ID
)

// table decides, for one kind of record, which of the events, lists and reads
// that race each other is the newest word on each row.
type table[K comparable, R any] struct {
	store *store

	list  func(ctx context.Context, c *nomad.Client, full bool, row func(*R)) (uint64, error)
	find  func(*cluster.Snapshot, K) *R
	rows  func(*cluster.Snapshot) iter.Seq[*R]
	get   func(K) *R
	about func(*R) (key K, namespace string, index uint64)
	put   func(old, row *R, from source)
	drop  func(old *R)

	floor  uint64 // the index of the last list
	newest uint64 // the highest index of a row that an event brought
	echoed uint64 // the last write that the stream reported and that changed no row
	// touched holds the index of each row's last event or read since that list,
	// removals included, so that a list which was on its way cannot undo them.
	touched map[K]uint64
	doubt   bool // rows may have gone unannounced
}

// lister is what a session needs of a table, whatever its records are.
type lister interface {
	read(ctx context.Context, c *nomad.Client, known *cluster.Snapshot, full bool, post func(func())) (listing, error)
	doubted() bool
	reached() uint64
	explains(index uint64) bool
	reset(readable bool)
}

// listing is a list that has been read and not yet applied.
type listing struct {
	index uint64
	// apply returns the lowest index above since among the rows that were news
	// to the mirror, or 0.
	apply func(since uint64) uint64
}

func (t *table[K, R]) doubted() bool { return t.doubt }

// reached is the index of the last write that a list or an event accounts for.
func (t *table[K, R]) reached() uint64 { return max(t.floor, t.newest) }

// explains reports whether the table's index on the server is no sign of a silent write.
func (t *table[K, R]) explains(index uint64) bool { return index <= max(t.reached(), t.echoed) }

// reset forgets every index, because a restored cluster counts from lower down.
func (t *table[K, R]) reset(readable bool) {
	t.floor, t.newest, t.echoed, t.touched, t.doubt = 0, 0, 0, map[K]uint64{}, false
	if !readable {
		t.replace(nil, 0, false, 0)
	}
}

// listed is one row of a list. Shared means that a snapshot may hold the record.
type listed[R any] struct {
	record *R
	shared bool
}

// read may run on any goroutine. It avoids holding two copies of a large table:
// given known, it takes from that the rows that have not changed, and given post, it hands
// over the rows of a full list as they arrive.
func (t *table[K, R]) read(ctx context.Context, c *nomad.Client, known *cluster.Snapshot, full bool, post func(func())) (listing, error) {
	const chunk = 1000
	var rows []*listed[R]
	index, err := t.list(ctx, c, full, func(record *R) {
		row := &listed[R]{record: record}
		if key, _, index := t.about(record); known != nil {
			if held := t.find(known, key); held != nil && t.indexOf(held) == index {
				row.record, row.shared = held, true
			}
		}
		if rows = append(rows, row); full && post != nil && len(rows)%chunk == 0 {
			arrived := rows[len(rows)-chunk:]
			post(func() {
				for _, row := range arrived {
					t.fillIn(row)
				}
			})
		}
	})
	return listing{index, func(since uint64) uint64 { return t.replace(rows, index, full, since) }}, err
}

// fillIn gives a row what a lighter list of the same write left out.
func (t *table[K, R]) fillIn(row *listed[R]) {
	key, _, index := t.about(row.record)
	if old := t.get(key); old != nil && !row.shared && t.indexOf(old) == index {
		t.put(old, row.record, fromList)
		row.shared = true
	}
}

func (t *table[K, R]) indexOf(row *R) uint64 {
	if row == nil {
		return 0
	}
	_, _, index := t.about(row)
	return index
}

// replace makes the table equal a list, but for rows touched since. Otherwise
// the list wins, even over a higher index.
func (t *table[K, R]) replace(rows []*listed[R], listIndex uint64, full bool, since uint64) (oldestNews uint64) {
	held := slices.Collect(t.rows(t.store.snapshot()))
	present := make(map[K]struct{}, min(len(rows), len(held)))
	for _, row := range rows {
		key, namespace, index := t.about(row.record)
		if !t.store.readable(namespace) {
			continue
		}
		old := t.get(key)
		if old != nil {
			present[key] = struct{}{}
		}
		if old != nil && t.indexOf(old) == index {
			if full {
				t.fillIn(row)
			}
			continue
		}
		if touched := t.touched[key]; touched > max(listIndex, index) || old == nil && touched >= index && touched > 0 {
			continue
		}
		if index > since && (oldestNews == 0 || index < oldestNews) {
			oldestNews = index
		}
		if row.shared {
			row.record = new(*row.record)
		}
		t.put(old, row.record, fromList)
	}
	t.store.snapshot() // Dropping a row looks at what was published.
	for _, old := range held {
		key, _, _ := t.about(old)
		if _, ok := present[key]; !ok && t.touched[key] <= listIndex {
			t.drop(old)
		}
	}
	maps.DeleteFunc(t.touched, func(_ K, index uint64) bool { return index <= listIndex })
	t.floor, t.doubt = listIndex, false
	return oldestNews
}

// event applies what the stream said of a row at an index.
func (t *table[K, R]) event(row *R, at uint64, removed bool, from source) {
	key, namespace, index := t.about(row)
	old := t.get(key)
	switch {
	case !t.store.readable(namespace): // 1.4 sends these
		return
	case removed:
		if old != nil && t.indexOf(old) <= at {
			t.drop(old)
		}
	case old == nil && at <= max(t.floor, t.touched[key]): // it has been removed since
		return
	case t.indexOf(old) <= index:
		t.put(old, row, from)
	}
	t.touched[key], t.newest = max(t.touched[key], at), max(t.newest, index)
}

// reread applies a read by ID that began when the mirror held asked. A nil row
// means that the server does not know it.
func (t *table[K, R]) reread(asked, row *R) {
	key, _, _ := t.about(asked)
	switch old := t.get(key); {
	case old == nil:
	case row == nil && t.indexOf(old) == t.indexOf(asked):
		t.touched[key] = max(t.touched[key], t.indexOf(old))
		t.drop(old)
	case row != nil && t.indexOf(old) <= t.indexOf(row):
		t.touched[key] = max(t.touched[key], t.indexOf(row))
		t.put(old, row, fromRead)
	}
}
