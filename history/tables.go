package history

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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
	newTable[earlierReschedules, string]("earlier-reschedules", cluster.EarlierReschedulesTable),
	newTable[collectedLaunches, jobKey]("collected-launches", cluster.CollectedLaunchesTable),
}

// These come before a table's name on a line. Without one, the line lists new records, each
// as a patch of the one before it.
const (
	patchPrefix   = "~" // the line lists the key of each changed record, and then its patch
	removalPrefix = "-" // the line lists the keys of removed records
)

func withoutPrefix(kind string) string { return strings.TrimLeft(kind, patchPrefix+removalPrefix) }

// table is a storedTable of any kind.
type table interface {
	hasName(name string) bool
	// writeChanges writes what differs between two snapshots, and counts the records that do.
	writeChanges(out *lineWriter, before, after *cluster.Snapshot) (records int)
	// applyLine makes a line's changes in a builder, and returns them. A record that
	// equals one of reuse takes no memory of its own.
	applyLine(l line, b *cluster.Builder, reuse *cluster.Snapshot) ([]edit, error)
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
		if t.hasName(withoutPrefix(kind)) {
			return t
		}
	}
	return nil
}

func (t *storedTable[S, SK, K, R]) hasName(name string) bool { return name == t.name }

func (t *storedTable[S, SK, K, R]) writeChanges(out *lineWriter, before, after *cluster.Snapshot) (records int) {
	if before == emptySnapshot {
		// In this order like records are neighbours.
		all := slices.Collect(t.table.All(after))
		t.writeNew(out, all)
		return len(all)
	}
	var added []*R
	var removed []K
	for old, record := range t.table.Changes(before, after) {
		switch {
		case old == nil:
			added = append(added, record)
		case record == nil:
			removed = append(removed, t.table.Key(old))
		default:
			t.writeChanged(out, old, record)
		}
		records++
	}
	t.writeNew(out, added)
	for _, key := range removed {
		out.add(removalPrefix+t.name, t.keys.toStored(&key))
	}
	return records
}

func (t *storedTable[S, SK, K, R]) writeNew(out *lineWriter, records []*R) {
	var previous *S
	for _, record := range records {
		if isNewLine := out.makeRoom(t.name); isNewLine {
			previous = new(S)
		}
		stored := t.records.toStored(record)
		out.addPatch(patchOf(previous, stored))
		previous = stored
	}
}

func (t *storedTable[S, SK, K, R]) writeChanged(out *lineWriter, old, record *R) {
	patch, err := patchOf(t.records.toStored(old), t.records.toStored(record))
	if string(patch) != emptyPatch {
		out.add(patchPrefix+t.name, t.keys.toStored(new(t.table.Key(record))))
		out.addPatch(patch, err)
	}
}

func (t *storedTable[S, SK, K, R]) applyLine(l line, b *cluster.Builder, reuse *cluster.Snapshot) ([]edit, error) {
	var edits []edit
	apply := func(key K, record *R) {
		e := &recordEdit[K, R]{table: t.table, key: key, old: t.table.Current(b, key), record: record}
		e.redo(b)
		edits = append(edits, e)
	}
	put := func(record *R) {
		if held := t.table.Get(reuse, t.table.Key(record)); reflect.DeepEqual(held, record) {
			record = held
		}
		apply(t.table.Key(record), record)
	}
	var err error
	switch l.kind {
	case t.name:
		err = t.decodeNew(l.values, put)
	case patchPrefix + t.name:
		err = t.decodeChanged(l.values, b, put)
	case removalPrefix + t.name:
		err = decodeEach(l.values, t.keys, func(key *K) { apply(*key, nil) })
	}
	return edits, err
}

func (t *storedTable[S, SK, K, R]) decodeNew(values []byte, put func(*R)) error {
	previous := new(R)
	return decodeAll(values, func(in *jsontext.Decoder) error {
		record, err := t.records.decodePatch(in, previous)
		if err != nil {
			return err
		}
		put(record)
		previous = record
		return nil
	})
}

func (t *storedTable[S, SK, K, R]) decodeChanged(values []byte, b *cluster.Builder, put func(*R)) error {
	return decodeKeyed(values, t.keys, func(in *jsontext.Decoder, key K) error {
		old := t.table.Current(b, key)
		if old == nil {
			return errors.New("it changes a record that it does not hold")
		}
		record, err := t.records.decodePatch(in, old)
		if err != nil {
			return err
		}
		if t.table.Key(record) != key {
			return errPatchMisfit
		}
		put(record)
		return nil
	})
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
