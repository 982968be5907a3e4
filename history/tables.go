package history

import (
	"strings"

	"drover/cluster"
)

// tables lists the tables that are stored, by their names in a segment. The log lines of
// failed tasks are not.
var tables = []table{
	newTable[node, string]("nodes", cluster.NodeTable),
	newTable[job, jobKey]("jobs", cluster.JobTable),
	newTable[alloc, string]("allocs", cluster.AllocTable),
	newTable[eval, string]("evals", cluster.EvalTable),
	newTable[deployment, string]("deployments", cluster.DeploymentTable),
	newTable[service, string]("services", cluster.ServiceTable),
	newTable[jobHistory, jobKey]("job-versions", cluster.JobHistoryTable),
	newTable[csiVolume, volumeKey]("csi-volumes", cluster.CSIVolumeTable),
	newTable[dynamicVolume, string]("host-volumes", cluster.DynamicVolumeTable),
	newTable[stickyClaims, jobKey]("sticky-claims", cluster.StickyClaimsTable),
	newTable[checkReading, string]("checks", cluster.CheckReadingTable),
	newTable[limitReading, string]("limits", cluster.LimitReadingTable),
	newTable[powerOffReading, string]("power-off", cluster.PowerOffReadingTable),
	newTable[earlierEvents, string]("earlier-events", cluster.EarlierEventsTable),
}

// removalPrefix comes before a table's name on a line that lists the keys of removed records.
const removalPrefix = "-"

// table is a storedTable of any kind.
type table interface {
	hasName(name string) bool
	// writeChanges writes the records that differ between two snapshots.
	writeChanges(out *lineWriter, before, after *cluster.Snapshot)
	// applyLine makes a line's changes in a builder, and returns them.
	applyLine(l line, b *cluster.Builder) ([]edit, error)
}

// edit is one change of one record, which can be made again or taken back.
type edit interface {
	redo(*cluster.Builder)
	undo(*cluster.Builder)
}

// storedTable stores the records R as S, and their keys K as SK.
type storedTable[S, SK any, K comparable, R any] struct {
	name    string
	table   *cluster.Table[K, R]
	records converter[R, S]
	keys    converter[K, SK]
}

func newTable[S, SK any, K comparable, R any](name string, t *cluster.Table[K, R]) table {
	return &storedTable[S, SK, K, R]{name: name, table: t, records: newConverter[R, S](), keys: newConverter[K, SK]()}
}

// tableOfLine is nil for a kind of line that is no table's.
func tableOfLine(kind string) table {
	for _, t := range tables {
		if t.hasName(strings.TrimPrefix(kind, removalPrefix)) {
			return t
		}
	}
	return nil
}

func (t *storedTable[S, SK, K, R]) hasName(name string) bool { return name == t.name }

func (t *storedTable[S, SK, K, R]) writeChanges(out *lineWriter, before, after *cluster.Snapshot) {
	if before == emptySnapshot {
		// In this order like records are neighbours, which compresses far better.
		for record := range t.table.All(after) {
			out.add(t.name, t.records.toStored(record))
		}
		return
	}
	var removed []K
	for old, record := range t.table.Changes(before, after) {
		if record == nil {
			removed = append(removed, t.table.Key(old))
		} else {
			out.add(t.name, t.records.toStored(record))
		}
	}
	for i := range removed {
		out.add(removalPrefix+t.name, t.keys.toStored(&removed[i]))
	}
}

func (t *storedTable[S, SK, K, R]) applyLine(l line, b *cluster.Builder) ([]edit, error) {
	var edits []edit
	apply := func(key K, record *R) {
		e := &recordEdit[K, R]{table: t.table, key: key, old: t.table.Current(b, key), record: record}
		e.redo(b)
		edits = append(edits, e)
	}
	var err error
	if l.kind == t.name {
		err = decodeEach(l.values, t.records, func(record *R) { apply(t.table.Key(record), record) })
	} else {
		err = decodeEach(l.values, t.keys, func(key *K) { apply(*key, nil) })
	}
	return edits, err
}

// recordEdit has nil for a record that is absent.
type recordEdit[K comparable, R any] struct {
	table       *cluster.Table[K, R]
	key         K
	old, record *R
}

func (e *recordEdit[K, R]) redo(b *cluster.Builder) { e.write(b, e.record) }

func (e *recordEdit[K, R]) undo(b *cluster.Builder) { e.write(b, e.old) }

func (e *recordEdit[K, R]) write(b *cluster.Builder, record *R) {
	if record == nil {
		e.table.Remove(b, e.key)
	} else {
		e.table.Put(b, record)
	}
}
