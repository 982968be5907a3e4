package cluster

import "iter"

// Table declares how snapshots hold the records R of one kind, under keys K. It
// holds no data itself. ServiceTable is a short example.
type Table[K comparable, R any] struct {
	Kind        Kind
	Key         func(*R) K
	ModifyIndex func(*R) uint64
	// Namespace is nil for a kind that has no namespace, such as nodes.
	Namespace func(*R) string

	// field returns the snapshot's field for this table.
	field func(*Snapshot) *tableData[K, R]
	// compare sorts the records. It must tell any two keys apart.
	compare func(a, b *R) int
	// job is optional. It groups the records by the job that they belong to.
	job func(*R) JobKey
	// onWrite is optional, and keeps a further index. Old is nil for a new
	// record, and record is nil for a removal.
	onWrite func(s *Snapshot, old, record *R)
}

// tableData is one snapshot's records of one kind.
type tableData[K comparable, R any] struct {
	byKey shardedMap[K, *R]
	// byJob has one group, under the zero key, if the records belong to no job.
	byJob groupIndex[JobKey, K, R]
}

// ofJob lists a job's records in order.
func (d *tableData[K, R]) ofJob(key JobKey) []*R { return d.byJob.groups.get(key) }

// sorted lists the records of a table that is not grouped by job.
func (d *tableData[K, R]) sorted() []*R { return d.ofJob(JobKey{}) }

// Get finds a record in a snapshot, or returns nil.
func (t *Table[K, R]) Get(s *Snapshot, key K) *R { return t.field(s).byKey.get(key) }

// All yields a snapshot's records in order.
func (t *Table[K, R]) All(s *Snapshot) iter.Seq[*R] { return t.field(s).byJob.all() }

// Changes yields the records that differ between two snapshots. Old is nil for a new
// record, and record is nil for a removal. It costs in proportion to what changed.
func (t *Table[K, R]) Changes(before, after *Snapshot) iter.Seq2[*R, *R] {
	return func(yield func(old, record *R) bool) {
		for oldShard, shard := range t.field(after).byKey.shardsChangedSince(&t.field(before).byKey) {
			for key, record := range shard {
				if old := oldShard[key]; old != record && !yield(old, record) {
					return
				}
			}
			for key, old := range oldShard {
				if shard[key] == nil && !yield(old, nil) {
					return
				}
			}
		}
	}
}

// Differs reports whether any record was written between two snapshots.
func (t *Table[K, R]) Differs(before, after *Snapshot) bool {
	return t.field(before).byKey.shards != t.field(after).byKey.shards
}

// Current finds a record as it will be in the builder's next snapshot, or returns nil.
func (t *Table[K, R]) Current(b *Builder, key K) *R { return t.Get(&b.next, key) }

// Put adds or replaces a record.
func (t *Table[K, R]) Put(b *Builder, record *R) { t.write(b, t.Key(record), record) }

// Remove drops a record, and nothing that belongs to it.
func (t *Table[K, R]) Remove(b *Builder, key K) { t.write(b, key, nil) }

// write stores a record, or with nil removes it.
func (t *Table[K, R]) write(b *Builder, key K, record *R) {
	data := t.field(&b.next)
	old := data.byKey.get(key)
	if old == nil && record == nil {
		return
	}
	b.hasChanged = true
	if data.byJob.pending == nil {
		b.writtenTables = append(b.writtenTables, t)
	}
	if old != nil && (record == nil || t.jobOf(old) != t.jobOf(record)) {
		data.byJob.set(t.jobOf(old), key, nil)
	}
	if record == nil {
		data.byKey.remove(b.next.Revision, key)
	} else {
		data.byKey.put(b.next.Revision, key, record)
		data.byJob.set(t.jobOf(record), key, record)
	}
	if t.onWrite != nil {
		t.onWrite(&b.next, old, record)
	}
}

func (t *Table[K, R]) jobOf(record *R) JobKey {
	if t.job == nil {
		return JobKey{}
	}
	return t.job(record)
}

func (t *Table[K, R]) reindex(s *Snapshot) {
	t.field(s).byJob.applyPending(s.Revision, t, JobKey.Compare)
}
