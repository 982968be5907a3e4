package tui

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/exp/golden"

	"drover/cluster"
	"drover/theme"
)

// measure gives an allocation a reading of this moment.
func measure(b *cluster.Builder, a *cluster.Alloc, memoryMB, cpuMHz int) {
	b.PutAllocUsage(a.ID, &cluster.AllocUsage{
		CPU: cpuMHz, MemoryMB: memoryMB, ReadAt: time.Now(),
		FullestTask: cluster.ResourceUse{Resource: cluster.TaskMemory, Task: "main", Used: memoryMB, Limit: a.Resources.MemoryMB},
	})
}

// measureAll gives every allocation and node a reading.
func measureAll(b *cluster.Builder) {
	snap := b.Snapshot()
	for a := range snap.Allocs() {
		measure(b, a, a.Resources.MemoryMB/2, 120)
	}
	for _, n := range snap.Nodes() {
		usage := cluster.NodeUsage{CPUCores: 4, CPUPercent: 35, MemoryMB: 4096, MemoryUsedMB: 3072}
		b.PutNodeReading(n.ID, &cluster.NodeReading{Usage: usage, ReadAt: time.Now()})
	}
}

// usageStory has 40 jobs of one allocation each, job00 to job39, with limits of 1000 MB.
// The first 30 have readings, and job N uses N+1 MB.
func usageStory(t *testing.T, test func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := cluster.NewBuilder()
		addNode(b, "c1")
		var allocs []*cluster.Alloc
		for i := range 40 {
			job := addJob(b, "default", fmt.Sprintf("job%02d", i), 1, 1000, time.Now().Add(-time.Hour))
			allocs = append(allocs, addAlloc(b, job, 0, "c1"))
			if i < 30 {
				measure(b, allocs[i], i+1, 100-i)
			}
		}
		test(drive(t, offline(t, b.Snapshot()), 80, 24), b, allocs)
	})
}

func (d *driver) selectsAlloc(want *cluster.Alloc) {
	d.t.Helper()
	if got := d.m.topPane().subject(); got.ID != want.ID {
		d.t.Fatalf("%s is selected, want %s:\n%s", got.Name, want.Name, d.screen())
	}
}

func (d *driver) listsFirst(want *cluster.Alloc) {
	d.t.Helper()
	if got := d.m.topList().visibleSubjects()[0]; got.ID != want.ID {
		d.t.Fatalf("%s is first, want %s:\n%s", got.Name, want.Name, d.screen())
	}
}

// lineWith is the first line of the screen that has a text.
func (d *driver) lineWith(text string) string {
	d.t.Helper()
	d.shows(text)
	for line := range strings.Lines(d.screen()) {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

func TestOneKeyFindsTheLargestUser(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		measure(b, allocs[7], 950, 1)
		d.show(b.Snapshot())
		d.press("2")
		d.shows("sort by usage (u)", "MEM USED")
		d.press("1 u")
		d.selectsAlloc(allocs[7])
		d.shows("usage of 30 of 40 read", "MEM USED↓", "MEM/LIMIT", "▲ 950 MB", "95%")
		d.press("u u")
		d.selectsAlloc(allocs[0])
		d.shows("CPU USED↓", "100 MHz", "CPU/RSVD", "20%")
		d.press("u")
		d.lacks("usage of", "↓")
	})
}

func TestRowsWithoutAReadingComeLastInBothDirections(t *testing.T) {
	usageStory(t, func(d *driver, _ *cluster.Builder, allocs []*cluster.Alloc) {
		d.press("2 u G")
		d.selectsAlloc(allocs[39])
		d.press("o enter")
		d.selectsAlloc(allocs[0])
		d.press("G")
		d.selectsAlloc(allocs[39])
		if line := d.lineWith(allocs[39].ID[:8]); strings.Contains(line, "MB") || !strings.Contains(line, "?") {
			t.Errorf("a row without a reading is %q", line)
		}
	})
}

func TestNewReadingsNeverTakeTheCursorOffItsRow(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		d.press("2 u")
		measure(b, allocs[35], 500, 1)
		d.show(b.Snapshot())
		d.wait(3 * time.Second)
		d.listsFirst(allocs[35])
		d.selectsAlloc(allocs[29])

		d.press("j")
		measure(b, allocs[27], 800, 1)
		addNode(b, "c2") // so that the rows are gathered again
		d.show(b.Snapshot())
		d.wait(time.Minute)
		d.listsFirst(allocs[35])
		d.selectsAlloc(allocs[28])
		d.shows("order held, g resumes", "800 MB")

		d.press("g")
		d.wait(time.Second)
		d.listsFirst(allocs[27])
	})
}

func TestTheScreenStaysOnTheLargestUsersAsASweepFindsThem(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		d.press("2 u")
		for i, a := range allocs {
			if i != 29 {
				measure(b, a, 100+i, 1)
			}
		}
		d.show(b.Snapshot())
		d.wait(2 * time.Second)
		d.selectsAlloc(allocs[39])
		d.shows("has moved down the list", "usage of all 40 read")
	})
}

func TestARowOnScreenIsSortedAsSoonAsItGainsOrLosesItsReading(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		d.send(tea.WindowSizeMsg{Width: 200, Height: 55})
		d.press("2 u")
		d.wait(70 * time.Second)
		measure(b, allocs[35], 900, 1)
		d.show(b.Snapshot())
		d.wait(2 * time.Second)
		d.listsFirst(allocs[35])
		d.shows("usage of 31 of 40 read")

		b.PutNodeReading(idOf("c1"), &cluster.NodeReading{WhyNoAnswer: "no answer"})
		d.show(b.Snapshot())
		d.wait(2 * time.Second)
		d.shows("usage of 0 of 40 read", "c1: no answer")
	})
}

func TestUsageThatIsNotCurrentIsNotShown(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		d.press("2 u")
		d.shows("30 MB")
		d.wait(cluster.MaxUsageAge + 2*time.Second)
		d.lacks("30 MB")
		d.shows("usage of 30 of 40 read, up to 2m ago")

		measure(b, allocs[29], 30, 1)
		d.show(b.Snapshot())
		d.shows("30 MB")
		b.Connection.State = cluster.Stale
		d.show(b.Snapshot())
		d.lacks("30 MB")
	})
}

func TestANodeThatPublishesNoUsageIsNamed(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		b.PutNodeReading(idOf("c2"), &cluster.NodeReading{HidesAllocUsage: true})
		d.show(b.Snapshot())
		d.press("2")
		d.lacks("MEM USED")
		d.press("u")
		d.shows("usage of 0 of 7 read", "c2 does not publish it", "off")
		d.lacks(" 0 MB", "0%")
	})
}

func TestReadingsRebuildNoRows(t *testing.T) {
	usageStory(t, func(d *driver, b *cluster.Builder, allocs []*cluster.Alloc) {
		d.press("2")
		l := d.m.topPane().(*list[*cluster.Alloc])
		builtFor := l.builtFor
		reports := d.m.diagnosis.reportCount
		measure(b, allocs[0], 777, 1)
		d.show(b.Snapshot())
		d.shows("777 MB")
		if l.builtFor != builtFor || d.m.diagnosis.reportCount != reports {
			t.Errorf("a reading built the rows again, or ran the rules")
		}
	})
}

func TestOnlyAListSortedByUsageIsSwept(t *testing.T) {
	usageStory(t, func(d *driver, _ *cluster.Builder, _ []*cluster.Alloc) {
		var focus cluster.Focus
		d.m.setFocus = func(f cluster.Focus) { focus = f }
		for _, step := range []struct {
			keys  string
			swept int
		}{{"2", 0}, {"u", 40}, {"/'job1 enter", 10}, {"4", 0}, {"3 u", 1}} {
			d.press(step.keys)
			d.wait(time.Second)
			if len(focus.Sweep) != step.swept || len(focus.UsageOf) == 0 && step.keys != "4" {
				t.Errorf("after %q, %d rows are swept and %d are in focus", step.keys, len(focus.Sweep), len(focus.UsageOf))
			}
		}
	})
}

func TestThePastHasNoUsage(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		b := healthy(time.Now())
		measureAll(b)
		d.show(b.Snapshot())
		d.press("2 u")
		d.shows("450 MB")
		d.press("<")
		d.wait(time.Second)
		d.shows("usage is not recorded")
		d.lacks("450 MB", "50%")
		d.press("L")
		d.shows("450 MB", "usage of all 4 read")
	})
}

func TestUsageAndPaletteScreens(t *testing.T) {
	for _, size := range [][2]int{{60, 16}, {80, 24}, {200, 20}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			var out strings.Builder
			synctest.Test(t, func(t *testing.T) {
				b := troubled(time.Now())
				measureAll(b)
				opts := offline(t, b.Snapshot())
				opts.Terminal = theme.Terminal{Colours: theme.NoColour, IsASCIIOnly: size[0] == 60}
				d := drive(t, opts, size[0], size[1])
				for _, script := range []string{"2", "u", ":rest", "esc 3 u u"} {
					d.press(script)
					fmt.Fprintf(&out, "== %s\n", script)
					for line := range strings.Lines(d.screen()) {
						out.WriteString(strings.TrimRight(line, " \n") + "\n")
					}
				}
			})
			golden.RequireEqual(t, out.String())
		})
	}
}
