package watch

import (
	"context"
	"maps"
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// listOptions says how to read a list. Reuse and post are two ways to avoid
// holding two copies of a large table, and either may be nil.
type listOptions struct {
	detail nomad.ListDetail
	// reuse is a snapshot whose records stand in for rows that have not changed.
	reuse *cluster.Snapshot
	// post runs a function on the mirror's goroutine. With it, the rows of a full
	// list are handed over as they arrive.
	post func(func())
}

// pendingList is a list that has been read and not yet applied.
type pendingList struct {
	index    uint64
	rowCount int
	// apply is the table's applyList.
	apply func(since uint64) (oldestMissed uint64)
}

// listRow is one row of a list.
type listRow[R any] struct {
	record   *R
	isShared bool // a snapshot may hold the record, so it must not be changed
}

// readList may run on any goroutine.
func (t *table[K, R]) readList(ctx context.Context, c *nomad.Client, options listOptions) (pendingList, error) {
	const batchSize = 1000
	postsBatches := options.detail == nomad.FullList && options.post != nil
	var rows []*listRow[R]
	index, err := t.kind.List(ctx, c, options.detail, func(record *R) {
		rows = append(rows, t.newListRow(record, options.reuse))
		if postsBatches && len(rows)%batchSize == 0 {
			batch := rows[len(rows)-batchSize:]
			options.post(func() {
				for _, row := range batch {
					t.addDetail(row)
				}
			})
		}
	})
	if err != nil {
		return pendingList{}, err
	}
	apply := func(since uint64) uint64 { return t.applyList(rows, index, options.detail, since) }
	return pendingList{index: index, rowCount: len(rows), apply: apply}, nil
}

func (t *table[K, R]) newListRow(record *R, reuse *cluster.Snapshot) *listRow[R] {
	if reuse != nil {
		held := t.kind.Table.Get(reuse, t.keyOf(record))
		if held != nil && t.indexOf(held) == t.indexOf(record) {
			return &listRow[R]{record: held, isShared: true}
		}
	}
	return &listRow[R]{record: record}
}

// addDetail stores a row of a full list over a record of the same write, which
// may have come from a light list.
func (t *table[K, R]) addDetail(row *listRow[R]) {
	old := t.get(t.keyOf(row.record))
	if old != nil && !row.isShared && t.indexOf(old) == t.indexOf(row.record) {
		t.put(old, row.record, fromList)
		row.isShared = true
	}
}

// applyList makes the table equal a list, but for records updated since it was
// read. Otherwise the list wins, even over a higher index. It returns the lowest
// index above since among the rows that the mirror did not have yet, or 0.
func (t *table[K, R]) applyList(rows []*listRow[R], listIndex uint64, detail nomad.ListDetail, since uint64) uint64 {
	held := slices.Collect(t.kind.Table.All(t.store.snapshot()))
	stillListed := make(map[K]struct{}, min(len(rows), len(held)))
	var oldestMissed uint64
	for _, row := range rows {
		if !t.isInReadableNamespace(row.record) {
			continue
		}
		key := t.keyOf(row.record)
		index := t.indexOf(row.record)
		old := t.get(key)
		if old != nil {
			stillListed[key] = struct{}{}
		}
		if old != nil && t.indexOf(old) == index {
			if detail == nomad.FullList {
				t.addDetail(row)
			}
			continue
		}
		updatedAt := t.updatedAt[key]
		wasRemovedSince := old == nil && updatedAt > 0 && updatedAt >= index
		if wasRemovedSince || updatedAt > max(listIndex, index) {
			continue
		}
		if index > since && (oldestMissed == 0 || index < oldestMissed) {
			oldestMissed = index
		}
		if row.isShared {
			row.record = new(*row.record)
		}
		t.put(old, row.record, fromList)
	}
	t.store.snapshot() // Dropping a record looks at lastSnapshot.
	for _, old := range held {
		key := t.keyOf(old)
		if _, ok := stillListed[key]; !ok && t.updatedAt[key] <= listIndex {
			t.drop(old)
		}
	}
	maps.DeleteFunc(t.updatedAt, func(_ K, index uint64) bool { return index <= listIndex })
	t.listIndex = listIndex
	t.mayHaveRemovals = false
	return oldestMissed
}
