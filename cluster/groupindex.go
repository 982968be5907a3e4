package cluster

import (
	"iter"
	"slices"
)

// groupIndex groups records R, whose own key is K, under a group key G: for
// example allocations under their node's ID. Groups and their records are sorted.
type groupIndex[G, K comparable, R any] struct {
	groups    shardedMap[G, []*R]
	groupKeys []G // sorted
	// pending holds the writes since the last snapshot, with nil for a record
	// that has left its group. In a snapshot it is nil.
	pending map[G]map[K]*R
}

// set queues a write until applyPending. A nil record is a removal.
func (x *groupIndex[G, K, R]) set(group G, key K, record *R) {
	if x.pending == nil {
		x.pending = map[G]map[K]*R{}
	}
	if x.pending[group] == nil {
		x.pending[group] = map[K]*R{}
	}
	x.pending[group][key] = record
}

// applyPending rebuilds the groups that were written to.
func (x *groupIndex[G, K, R]) applyPending(revision uint64, table *Table[K, R], compareGroups func(a, b G) int) {
	var addedKeys []G
	anyEmptied := false
	for groupKey, writes := range x.pending {
		before := x.groups.get(groupKey)
		after := mergeWrites(table, before, writes)
		if len(after) == 0 {
			x.groups.remove(revision, groupKey)
			anyEmptied = anyEmptied || len(before) > 0
			continue
		}
		x.groups.put(revision, groupKey, after)
		if len(before) == 0 {
			addedKeys = append(addedKeys, groupKey)
		}
	}
	if anyEmptied || len(addedKeys) > 0 {
		isEmpty := func(key G) bool { return len(x.groups.get(key)) == 0 }
		x.groupKeys = slices.DeleteFunc(slices.Concat(x.groupKeys, addedKeys), isEmpty)
		slices.SortFunc(x.groupKeys, compareGroups)
	}
	x.pending = nil
}

// mergeWrites returns a sorted copy of a group with the writes made. It deletes from writes.
func mergeWrites[K comparable, R any](table *Table[K, R], group []*R, writes map[K]*R) []*R {
	merged := make([]*R, 0, max(len(group), len(writes)))
	isSorted := true
	for _, old := range group {
		key := table.Key(old)
		record, isWritten := writes[key]
		if !isWritten {
			merged = append(merged, old)
			continue
		}
		delete(writes, key)
		if record != nil {
			merged = append(merged, record)
			isSorted = isSorted && table.compare(old, record) == 0
		}
	}
	for _, record := range writes {
		if record != nil {
			merged = append(merged, record)
			isSorted = false
		}
	}
	if !isSorted {
		slices.SortFunc(merged, table.compare)
	}
	return slices.Clip(merged)
}

// all yields every record, group by group.
func (x *groupIndex[G, K, R]) all() iter.Seq[*R] {
	return x.inGroups(func(G) bool { return true })
}

// inGroups yields the records of the groups that are wanted.
func (x *groupIndex[G, K, R]) inGroups(isWanted func(G) bool) iter.Seq[*R] {
	return func(yield func(*R) bool) {
		for _, key := range x.groupKeys {
			if !isWanted(key) {
				continue
			}
			for _, record := range x.groups.get(key) {
				if !yield(record) {
					return
				}
			}
		}
	}
}
