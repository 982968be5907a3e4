package cluster

import (
	"hash/maphash"
	"iter"
	"maps"
	"reflect"
)

const shardCount = 256

var shardSeed = maphash.MakeSeed()

// shardedMap is a copy-on-write map that snapshots share. A write copies one
// shard, once in each revision, so a snapshot costs in proportion to what
// changed. The zero value is an empty map.
type shardedMap[K comparable, V any] struct {
	shards *shardSet[K, V]
	size   int
}

type shardSet[K comparable, V any] struct {
	maps [shardCount]map[K]V
	// revision is the one in which the set was made. In any later one a snapshot holds it.
	revision uint64
	// isPrivate marks the shards that were copied in that revision.
	isPrivate [shardCount]bool
}

func shardOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

// get returns the zero value for a key that is absent.
func (m *shardedMap[K, V]) get(key K) V {
	if m.shards == nil {
		var zero V
		return zero
	}
	return m.shards.maps[shardOf(key)][key]
}

func (m *shardedMap[K, V]) put(revision uint64, key K, value V) {
	shard := m.writableShard(revision, key)
	sizeBefore := len(shard)
	shard[key] = value
	m.size += len(shard) - sizeBefore
}

func (m *shardedMap[K, V]) remove(revision uint64, key K) {
	shard := m.writableShard(revision, key)
	sizeBefore := len(shard)
	delete(shard, key)
	m.size += len(shard) - sizeBefore
}

// shardsChangedSince yields each shard that an earlier map does not share, after that map's own.
func (m *shardedMap[K, V]) shardsChangedSince(earlier *shardedMap[K, V]) iter.Seq2[map[K]V, map[K]V] {
	return func(yield func(old, shard map[K]V) bool) {
		if m.shards == earlier.shards {
			return
		}
		for i := range shardCount {
			old := earlier.shard(i)
			shard := m.shard(i)
			isShared := reflect.ValueOf(old).Pointer() == reflect.ValueOf(shard).Pointer()
			if !isShared && !yield(old, shard) {
				return
			}
		}
	}
}

func (m *shardedMap[K, V]) shard(i int) map[K]V {
	if m.shards == nil {
		return nil
	}
	return m.shards.maps[i]
}

// writableShard returns a key's shard, having copied whatever a snapshot may hold.
func (m *shardedMap[K, V]) writableShard(revision uint64, key K) map[K]V {
	if m.shards == nil {
		m.shards = &shardSet[K, V]{revision: revision}
	} else if m.shards.revision != revision {
		m.shards = &shardSet[K, V]{maps: m.shards.maps, revision: revision}
	}
	set := m.shards
	i := shardOf(key)
	if !set.isPrivate[i] {
		set.isPrivate[i] = true
		set.maps[i] = maps.Clone(set.maps[i])
		if set.maps[i] == nil {
			set.maps[i] = map[K]V{}
		}
	}
	return set.maps[i]
}
