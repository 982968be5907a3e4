package watch

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"drover/cluster"
	"drover/nomad"
)

const benchAllocs = 100_000

// benchAlloc has two tasks of four events each, in a job and on a node of 20.
func benchAlloc(i int, index uint64) *cluster.Alloc {
	job := fmt.Sprint("job-", i/20)
	a := &cluster.Alloc{
		ID: fmt.Sprintf("%08x-0000-4000-8000-%012x", i*2654435761, i), Name: fmt.Sprintf("%s.app[%d]", job, i%20),
		Namespace: "default", JobID: job, Group: "app", NodeID: fmt.Sprint("node-", i%(benchAllocs/20)),
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, TasksKnown: true, ModifyIndex: index,
	}
	for _, name := range []string{"main", "proxy"} {
		a.Tasks = append(a.Tasks, cluster.Task{Name: name, State: cluster.TaskRunning, Events: make([]cluster.TaskEvent, 4)})
	}
	return a
}

func benchList() []*listRow[cluster.Alloc] {
	rows := make([]*listRow[cluster.Alloc], benchAllocs)
	for i := range rows {
		rows[i] = &listRow[cluster.Alloc]{record: benchAlloc(i, 1)}
	}
	return rows
}

func benchStore(rows []*listRow[cluster.Alloc]) *store {
	s := newStore(time.Now)
	s.snapshot()
	s.beforeFirstLists(s.Access)
	for _, row := range rows {
		if a := row.record; s.Job(a.JobKey()) == nil {
			s.PutJob(&cluster.Job{Namespace: a.Namespace, ID: a.JobID, Spec: &cluster.JobSpec{}})
		}
	}
	s.allocs.applyList(rows, 1, nomad.FullList, 0)
	s.afterFirstLists(true)
	return s
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkFirstList applies and indexes a decoded list of 100,000 allocations.
func BenchmarkFirstList(b *testing.B) {
	before := liveHeap()
	rows := benchList()
	var s *store
	for b.Loop() {
		s = benchStore(rows)
	}
	b.ReportMetric(liveHeap()-before, "MiB-held")
	runtime.KeepAlive(s)
}

// BenchmarkReconcile compares them with a list in which nothing has changed.
func BenchmarkReconcile(b *testing.B) {
	rows := benchList()
	s := benchStore(rows)
	for b.Loop() {
		s.allocs.applyList(rows, 1, nomad.LightList, 0)
	}
}

// BenchmarkSecondOfEvents applies 1,000 events to them and publishes four snapshots.
func BenchmarkSecondOfEvents(b *testing.B) {
	rows := benchList()
	s := benchStore(rows)
	index := uint64(1)
	b.ReportAllocs()
	for b.Loop() {
		for range 4 {
			for range 250 {
				index++
				a := new(*rows[index*7919%benchAllocs].record)
				a.ModifyIndex = index
				if err := s.applyEvent(nomad.Event{Index: index, Kind: cluster.KindAlloc, Record: a}); err != nil {
					b.Fatal(err)
				}
			}
			s.snapshot()
		}
	}
}
