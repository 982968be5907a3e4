package history

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"drover/cluster"
	"drover/rules"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of this format, which is done once")

// The fixture holds every field of format 1, and beside it is each record of each moment.
// Whatever the code becomes, it must read the same from the fixture.
func TestFormat1StillOpensWhole(t *testing.T) {
	const (
		fixture = "testdata/format-1"
		records = "testdata/format-1.records"
	)
	if *writeFixture {
		w := NewWriter(fixture, DefaultLimits)
		b := cluster.NewBuilder()
		var written strings.Builder
		for n := range 6 {
			for _, table := range testTables {
				table.alter(b, n)
				table.put(b, n)
				table.remove(b, n-3)
			}
			b.Status = *filled[cluster.Status](n)
			b.SetConsul(filled[cluster.ConsulState](n))
			b.AddEvent(*filled[cluster.Event](n))
			addAllocEvents(b, n)
			b.AddGhostAlloc(*filled[cluster.GhostAlloc](n))
			must(t, w.Write(second(n), time.Duration(n)*time.Second, b.Snapshot(), []Finding{{ID: "f", Severity: rules.Critical}}))
			written.WriteString(wholeRecords(t, n, b.Snapshot()))
		}
		must(t, os.WriteFile(records, []byte(written.String()), 0o600))
		must(t, w.Close())
	}
	r := open(t, fixture)
	var read strings.Builder
	for n := range 6 {
		read.WriteString(wholeRecords(t, n, r.At(second(n))))
	}
	if o := r.Overview(); len(o.Damage) > 0 || len(o.Findings) != 1 {
		t.Errorf("%+v", o)
	}
	want, err := os.ReadFile(records)
	must(t, err)
	got := strings.Split(read.String(), "\n")
	for i, line := range strings.Split(string(want), "\n") {
		if i >= len(got) || got[i] != line {
			t.Fatalf("this is lost or changed: %s", line)
		}
	}
}

// wholeRecords has a line for each thing in a snapshot, with no patches.
func wholeRecords(t *testing.T, n int, snap *cluster.Snapshot) string {
	stored := []any{statusConverter.toStored(&snap.Status), consulConverter.toStored(snap.Consul())}
	for _, e := range snap.Events() {
		stored = append(stored, eventConverter.toStored(e))
	}
	for _, ghost := range snap.GhostAllocs() {
		stored = append(stored, ghostConverter.toStored(&ghost))
	}
	for _, table := range tables {
		stored = append(stored, table.(interface{ allStored(*cluster.Snapshot) []any }).allStored(snap)...)
	}
	var text strings.Builder
	for _, record := range stored {
		encoded, err := json.Marshal(record, jsonOptions, json.Deterministic(true))
		must(t, err)
		fmt.Fprintf(&text, "%d %s\n", n, encoded)
	}
	return text.String()
}

func (t *storedTable[S, SK, K, R]) allStored(snap *cluster.Snapshot) (all []any) {
	for record := range t.table.All(snap) {
		all = append(all, t.records.toStored(record))
	}
	return all
}
