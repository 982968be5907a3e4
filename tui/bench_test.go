package tui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// large has 100,000 allocations of 10,000 jobs on 1,000 nodes. Each of the first
// troubled jobs has one that is stopping, and so one finding.
func large(troubled int) *cluster.Builder {
	b, now := cluster.NewBuilder(), time.Now()
	for n := range 1000 {
		addNode(b, fmt.Sprint("worker-", n)).Capacity = cluster.Resources{CPU: 100000, MemoryMB: 100000}
	}
	for j := range 10000 {
		job := addJob(b, "default", fmt.Sprintf("%s-%d", []string{"payments-reconciler", "search-indexer", "web"}[j%3], j), 10, 64, now.Add(-time.Hour))
		for i := range 10 {
			if node := fmt.Sprint("worker-", (j*10+i)%1000); i == 9 && j < troubled {
				job.Spec.Groups[0].Count = 9
				addAlloc(b, job, i, node, stopping(now))
			} else {
				addAlloc(b, job, i, node)
			}
		}
	}
	return b
}

// rebuild does what a new snapshot or search costs the list in view.
func rebuild(m *model) {
	if cmd := m.topList().refresh(m, false); cmd != nil {
		m.topPane().update(m, cmd())
	}
}

func BenchmarkScreen(b *testing.B) {
	for _, findings := range []int{0, 5000} {
		builder := large(findings)
		m := newModel(b.Context(), offline(b, builder.Snapshot()))
		m.updateGlobal(tea.WindowSizeMsg{Width: 160, Height: 45})
		m.updateGlobal(m.awaitReport()())
		if got := len(m.diagnosis.result.Findings); got != findings {
			b.Fatalf("%d findings, want %d", got, findings)
		}
		run := func(name string, step func()) {
			b.Run(fmt.Sprintf("findings=%d/%s", findings, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step()
				}
			})
		}
		now := time.Now()
		m.clock = func() time.Time { return now }
		// Each differs from the next by a quarter of a second at 1,000 events a second.
		allocs, random := slices.Collect(m.snap.Allocs()), rand.New(rand.NewPCG(1, 2))
		snaps, turn := make([]*cluster.Snapshot, 16), 0
		for i := range snaps {
			for range 250 {
				builder.PutAlloc(new(*allocs[random.IntN(len(allocs))]))
			}
			snaps[i] = builder.Snapshot()
		}
		back := slices.Clone(snaps[1 : len(snaps)-1])
		slices.Reverse(back)
		snaps = append(snaps, back...)
		snapshot := func() {
			m.snap, turn = snaps[turn%len(snaps)], turn+1
			now = now.Add(time.Second) // past any rest, so that every step does the work
			rebuild(m)
			m.draw()
		}
		run("diagnose", func() {
			m.monitor.SetOptions(m.ruleOptions)
			m.updateGlobal(m.awaitReport()())
		})
		for m.currentTab = range 4 {
			rebuild(m)
			run(m.topPane().title()+"/cursor", func() { m.topPane().move(m, 1); m.draw() })
			run(m.topPane().title()+"/snapshot", snapshot)
		}
		m.currentTab = m.tabIndex(allocsTab)
		// A third of the rows match the first pair, and all of them the second.
		for _, queries := range [][2]string{{"payre", "payrec"}, {"o", "r"}} {
			run("Allocs/key/"+queries[1], func() {
				queries[0], queries[1] = queries[1], queries[0]
				m.topList().setSearch(queries[0])
				rebuild(m)
				m.draw()
			})
		}
		m.topList().setSearch("payrec")
		run("Allocs/search", snapshot)
		m.topList().setSearch("")
		m.topList().setSortOrder(views.SortOrder{ColumnTitle: m.topList().sortChoices()[2].ColumnTitle})
		run("Allocs/sorted", snapshot)
	}
}
