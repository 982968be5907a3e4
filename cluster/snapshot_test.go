package cluster

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Every snapshot goes on showing the cluster as it was when it was taken, and
// its indexes agree with its tables.
func TestSnapshotsNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := NewBuilder()
		model := map[string]*Alloc{}
		taken := map[*Snapshot][]*Alloc{}
		pick := func(what string, most int) string { return fmt.Sprint(rapid.IntRange(0, most).Draw(t, what)) }
		t.Repeat(map[string]func(*rapid.T){
			"put": func(*rapid.T) {
				a := &Alloc{ID: pick("id", 20), JobID: pick("job", 3), NodeID: pick("node", 2), Name: "web[" + pick("index", 12) + "]"}
				b.PutAlloc(a)
				model[a.ID] = a
			},
			"remove": func(*rapid.T) {
				id := pick("id", 20)
				b.RemoveAlloc(id)
				delete(model, id)
			},
			"publish": func(*rapid.T) { taken[b.Snapshot()] = slices.SortedFunc(maps.Values(model), compareAllocs) },
		})
		for s, want := range taken {
			if !slices.Equal(slices.Collect(s.Allocs()), want) || s.AllocCount() != len(want) {
				t.Fatalf("revision %d lists %d allocations, want %d in order", s.Revision, s.AllocCount(), len(want))
			}
			for _, a := range want {
				onNode := slices.DeleteFunc(slices.Clone(want), func(o *Alloc) bool { return o.NodeID != a.NodeID })
				if s.Alloc(a.ID) != a || !slices.Equal(s.NodeAllocs(a.NodeID), onNode) {
					t.Fatalf("revision %d is wrong about %s or its node", s.Revision, a.ID)
				}
			}
		}
	})
}

func TestEventsAreBounded(t *testing.T) {
	b := NewBuilder()
	b.AddEvent(Event{Text: "first"})
	early := b.Snapshot()
	for range 3 * MaxEvents {
		b.AddEvent(Event{})
	}
	if events := b.Snapshot().Events(); len(events) != MaxEvents || events[MaxEvents-1].Seq != 3*MaxEvents+1 || early.Events()[0].Text != "first" {
		t.Errorf("%d events kept", len(events))
	}
}

func TestMismatch(t *testing.T) {
	for _, tc := range []struct {
		alloc Alloc
		want  bool
	}{
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientRunning}, false},
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientPending}, true},
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientFailed}, true},
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientFailed, NextID: "b"}, false},
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientComplete, JobType: BatchJob}, false},
		{Alloc{DesiredStatus: DesiredRun, ClientStatus: ClientComplete, JobType: ServiceJob}, true},
		{Alloc{DesiredStatus: DesiredStop, ClientStatus: ClientRunning}, true},
		{Alloc{DesiredStatus: DesiredEvict, ClientStatus: ClientPending}, true},
		{Alloc{DesiredStatus: DesiredStop, ClientStatus: ClientLost}, false},
	} {
		if a := tc.alloc; a.HasStatusMismatch() != tc.want {
			t.Errorf("%s/%s %s: got %t", a.DesiredStatus, a.ClientStatus, a.JobType, !tc.want)
		}
	}
}
