package tui

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/search"
)

func TestCursorAndMarksFollowIDs(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 /payrec enter space esc")
		d.selects("payments-reconciler.app[1]")
		early := addJob(b, "default", "aardvark", 30, 1, time.Now())
		for i := range 30 {
			addAlloc(b, early, i, "c2")
		}
		d.show(b.Snapshot())
		d.selects("payments-reconciler.app[1]")
		d.press("R")
		d.shows("stop payments-reconciler.app[0]")
		d.lacks("app[1]")
	})
}

func TestActionOnAVanishedMarkDoesNotFallOnTheCursor(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 /payrec enter space")
		marked := d.m.targets()[0].ID
		b.RemoveAlloc(marked)
		d.show(b.Snapshot())
		d.press("R")
		if p := d.m.topPane().(*planPane); !slices.Equal(p.request.(actions.Restart).Allocs, []string{marked}) || len(p.plan.Steps) > 0 {
			t.Fatalf("the plan is for another allocation:\n%s", d.screen())
		}
	})
}

func TestKeysTypedAheadWaitForTheirSearch(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2")
		d.selects("gateway.app[1]")
		d.press("/payrec enter j R")
		d.shows("stop payments-reconciler.app[1]")
	})
}

func TestEscComesBackToTheSameRow(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("enter")
		d.shows("Problems › Nodes")
		d.selects("c1")
		d.press("enter")
		d.selects("ledger.app[1]")
		d.shows("1 finished hidden (a)")
		d.press("a")
		d.shows("complete")
		d.selects("ledger.app[1]")
		d.press("esc esc r")
		d.shows("Related to drain stalled c1", "placement blocked")
		d.press("esc")
		d.selects("c1")
	})
}

func TestEveryViewSearchesAndSaysWhyItIsEmpty(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		for i, view := range [][3]string{
			{"problem", "gtwy", "gateway.app[1]"}, {"allocation", idOf("c1")[:6], "ledger.app[1]"}, {"node", "c2", "c2"},
			{"job", "payrec", "payments-reconciler"}, {"evaluation", "ldgr", "ledger"}, {"event", "started", "c1"},
		} {
			d.press(fmt.Sprint(i+1, " /zzz enter"))
			d.shows("No " + view[0] + " matches zzz")
			d.press("esc /" + view[1] + " enter")
			d.selects(view[2])
		}
	})
}

func TestSortAndNamespace(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("3 o mem enter")
		d.shows("MEM RSVD↓")
		d.selects("c2")
		d.press("o enter")
		d.shows("MEM RSVD↑")
		d.selects("c3")
		d.press("4 n prod enter")
		d.shows("namespace prod", "Jobs 1", "注文サービス")
		d.lacks("ledger")
		d.press("n all enter")
		d.shows("all namespaces", "ledger", "注文サービス@prod")
	})
}

func TestTooSmallATerminalTakesNoKeys(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.send(tea.WindowSizeMsg{Width: 40, Height: 10})
		d.shows("the terminal is too small")
		d.press("F")
		d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
		d.lacks("Plan")
	})
}

func TestNothingIsRedoneWhileNothingChanges(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		d.press("2")
		allocs := d.m.topPane().(*list[*cluster.Alloc])
		before := &allocs.rows[0]
		d.show(b.Snapshot())
		d.wait(5 * time.Second)
		d.press("j j 3")
		addNode(b, "c4")
		d.show(b.Snapshot())
		if before != &allocs.rows[0] {
			t.Error("the rows were built again")
		}
	})
}

func TestEscArrivingWithTheNextKeyIsBoth(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("?")
		d.send(tea.KeyPressMsg{Code: 'f', Mod: tea.ModAlt | tea.ModShift})
		d.shows("Problems › Plan", "Make c3 eligible")
	})
}

func TestEventsFollowTheNewestUnlessOneIsBeingRead(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		happen := func(name string) {
			d.wait(time.Second)
			b.AddEvent(cluster.Event{Time: time.Now(), Subject: cluster.JobKey{ID: name}.Subject(), Text: "it happened to " + name})
			d.show(b.Snapshot())
		}
		d.press("6")
		happen("first")
		d.selects("first")
		d.press("d")
		happen("second")
		d.shows("it happened to first")
	})
}

func TestALoopingAllocationStaysAtTheTop(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		addAlloc(b, addJob(b, "default", "zebra", 1, 1, time.Now()), 0, "c2", func(a *cluster.Alloc) {
			a.Tasks[0].Restarts, a.Tasks[0].LastRestart = 5, time.Now()
		})
		d.show(b.Snapshot())
		d.press("2 j")
		d.selects("zebra.app[0]")

		d.wait(3 * time.Minute)
		addNode(b, "c4")
		d.show(b.Snapshot())
		d.press("G")
		d.selects("注文サービス.app[0]")
		d.press("k")
		d.selects("zebra.app[0]")
	})
}

func TestASearchFollowsANodeThoughItsAllocationsAreUnchanged(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 /is:draining enter")
		d.shows("ledger.app[1]", "1 of 1 ")
		addNode(b, "c1")
		addNode(b, "c2").Draining = true
		d.show(b.Snapshot())
		d.shows("payments-reconciler.app[0]", "1 of 6 ", "ledger.app[1] has left the list")
	})
}

func TestAKeyShowsThoughItsRowsAreSlow(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("3 /c")
		nodes := d.m.topPane().(*list[*cluster.Node])
		describe, release := nodes.listing.SearchRow, make(chan struct{})
		nodes.listing.SearchRow = func(snap *cluster.Snapshot, n *cluster.Node) search.Row {
			<-release
			return describe(snap, n)
		}
		d.press("2")
		d.lacks("/c2")
		d.wait(keyRedrawDelay)
		d.shows("/c2", "1 of 3")
		close(release)
		d.send()
		d.shows("/c2", "1 of 1")
	})
}

func TestAListOutOfViewLetsGoOfOldRecordsAndKeepsItsPlace(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		job := addJob(b, "default", "aardvark", 90, 1, time.Now().Add(-50*time.Hour))
		rewrite := func() weak.Pointer[cluster.Alloc] {
			first := weak.Make(addAlloc(b, job, 0, "c2"))
			for i := 1; i < 90; i++ {
				addAlloc(b, job, i, "c2")
			}
			d.show(b.Snapshot())
			return first
		}
		old := rewrite()
		d.press("2")
		d.press("pgdown pgdown pgdown")
		d.press("k k")
		name, before := d.m.topPane().subject().Name, d.screen()
		d.press("1")
		rewrite()
		d.wait(trimAfter + 2*time.Second)
		runtime.GC()
		if runtime.GC(); old.Value() != nil {
			t.Error("a replaced record is still held")
		}
		d.press("2")
		d.selects(name)
		if d.screen() != before {
			t.Errorf("the screen was\n%s\nand is\n%s", before, d.screen())
		}
	})
}

func TestAMarkThatASearchHidesIsPointedOut(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2 /payrec enter space")
		d.shows("1 marked · ")
		d.press("esc /ledger enter")
		d.shows("1 marked, 1 not listed")
		d.press("R")
		d.shows("Restart payments-reconciler.app[0]", "This covers 1 marked row that the list does not show")
		d.press("esc esc R")
		d.shows("Restart payments-reconciler.app[0]")
		d.lacks("does not show")
	})
}

func TestAChosenRowThatLeavesIsPointedOut(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		payments := b.Job(cluster.JobKey{Namespace: "default", ID: "payments-reconciler"})
		d.press("2 /payrec enter j")
		d.selects("payments-reconciler.app[1]")

		addAlloc(b, payments, 2, "c2")
		b.RemoveAlloc(addAlloc(b, payments, 0, "c2").ID)
		next := addAlloc(b, payments, 1, "c3")
		addAlloc(b, payments, 1, "c2", ended(time.Now()), func(a *cluster.Alloc) { a.NextID = next.ID })
		d.show(b.Snapshot())
		d.shows("payments-reconciler.app[1] has left the list. Now on its replacement")
		if got := d.m.topPane().subject().ID; got != next.ID {
			t.Errorf("the cursor is on %s", got)
		}

		d.press("1")
		b.RemoveAlloc(next.ID)
		d.show(b.Snapshot())
		d.lacks("has left")
		d.press("2")
		d.shows("has left the list. Now on another row")
		d.selects("payments-reconciler.app[2]")
	})
}

func TestARowThatNobodyChoseLeavesQuietly(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2")
		b.RemoveAlloc(d.m.topPane().subject().ID)
		d.show(b.Snapshot())
		d.lacks("has left", "gateway.app[1]")
	})
}
