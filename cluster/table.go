package cluster

import (
	"hash/maphash"
	"iter"
	"maps"
	"slices"
)

const shardCount = 256

var shardSeed = maphash.MakeSeed()

// table is a map that snapshots share. A write copies one shard, once between
// freezes, so publishing costs what changed and not what there is.
type table[K comparable, V any] struct {
	shards [shardCount]map[K]V
	owned  [shardCount]bool
	size   int
}

func shardOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

func (t *table[K, V]) get(key K) V { return t.shards[shardOf(key)][key] }

func (t *table[K, V]) edit(key K, change func(map[K]V)) {
	i := shardOf(key)
	if !t.owned[i] {
		t.owned[i] = true
		if t.shards[i] = maps.Clone(t.shards[i]); t.shards[i] == nil {
			t.shards[i] = map[K]V{}
		}
	}
	t.size -= len(t.shards[i])
	change(t.shards[i])
	t.size += len(t.shards[i])
}

func (t *table[K, V]) put(key K, value V) { t.edit(key, func(m map[K]V) { m[key] = value }) }

func (t *table[K, V]) remove(key K) { t.edit(key, func(m map[K]V) { delete(m, key) }) }

// freeze makes the next write to any shard copy it.
func (t *table[K, V]) freeze() { t.owned = [shardCount]bool{} }

// index groups records under a key, each group in order.
type index[K comparable, V any] struct {
	groups table[K, []*V]
	keys   []K // in order
}

// changes collects the writes to an index until the next snapshot: per key, the
// records by ID, with nil for one that has left.
type changes[K comparable, V any] map[K]map[string]*V

func (c *changes[K, V]) note(key K, id string, record *V) {
	if *c == nil {
		*c = changes[K, V]{}
	}
	if (*c)[key] == nil {
		(*c)[key] = map[string]*V{}
	}
	(*c)[key][id] = record
}

// applyTo rebuilds the groups that changed, and empties c.
func (c *changes[K, V]) applyTo(x *index[K, V], id func(*V) string, order func(a, b *V) int, keyOrder func(a, b K) int) {
	var added []K
	emptied := false
	for key, changed := range *c {
		old := x.groups.get(key)
		group := merge(old, changed, id, order)
		if len(group) == 0 {
			x.groups.remove(key)
			emptied = emptied || len(old) > 0
			continue
		}
		x.groups.put(key, group)
		if len(old) == 0 {
			added = append(added, key)
		}
	}
	if emptied || len(added) > 0 {
		x.keys = slices.DeleteFunc(slices.Concat(x.keys, added), func(k K) bool { return len(x.groups.get(k)) == 0 })
		slices.SortFunc(x.keys, keyOrder)
	}
	x.groups.freeze()
	*c = nil
}

// merge returns a sorted copy of old with the changes made. It consumes changed.
func merge[V any](old []*V, changed map[string]*V, id func(*V) string, order func(a, b *V) int) []*V {
	group := make([]*V, 0, max(len(old), len(changed)))
	sorted := true
	for _, was := range old {
		now, ok := changed[id(was)]
		if !ok {
			group = append(group, was)
			continue
		}
		delete(changed, id(was))
		if now != nil {
			group = append(group, now)
			sorted = sorted && order(was, now) == 0
		}
	}
	for _, record := range changed {
		if record != nil {
			group, sorted = append(group, record), false
		}
	}
	if !sorted {
		slices.SortFunc(group, order)
	}
	return slices.Clip(group)
}

func (x *index[K, V]) all() iter.Seq[*V] { return x.under(func(K) bool { return true }) }

// under yields the records of the keys that are wanted.
func (x *index[K, V]) under(wanted func(K) bool) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, key := range x.keys {
			if !wanted(key) {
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
