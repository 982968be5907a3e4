package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/exp/golden"

	"drover/actions"
	"drover/cluster"
	"drover/logs"
	"drover/theme"
	"drover/views"
)

// outOfMemory adds a job whose server ran out of memory on c1, and again in its
// replacement on c2, which it returns.
func outOfMemory(b *cluster.Builder, now time.Time) *cluster.Alloc {
	born := now.Add(-26 * time.Hour)
	job := addJob(b, "default", "shop", 1, 256, born)
	job.Spec.Groups[0].ShutdownDelay = 5 * time.Second
	job.Spec.Groups[0].Tasks = []cluster.TaskSpec{
		{Name: "proxy", Role: cluster.RoleSidecar, KillTimeout: 5 * time.Second, MemoryMB: 64},
		{Name: "api", Role: cluster.RoleMain, Leader: true, KillTimeout: 90 * time.Second, ShutdownDelay: 500 * time.Millisecond, MemoryMB: 192},
	}
	life := func(placed, killed time.Time, then ...cluster.TaskEvent) func(*cluster.Alloc) {
		return func(a *cluster.Alloc) {
			start := []cluster.TaskEvent{{Type: cluster.TaskReceived, Time: placed}, {Type: cluster.TaskStarted, Time: placed.Add(time.Second)}}
			oom := cluster.TaskEvent{Type: cluster.TaskTerminated, Time: killed, ExitCode: 137, Signal: 9, OOM: true}
			a.Created, a.Modified, a.HealthAt, a.CreateIndex = placed, killed, placed.Add(11*time.Second), uint64(placed.Unix())
			a.Tasks = []cluster.Task{
				{Name: "api", State: cluster.TaskRunning, StartedAt: placed, Restarts: 1, Events: slices.Concat(start, []cluster.TaskEvent{oom}, then)},
				{Name: "proxy", State: cluster.TaskRunning, StartedAt: placed, Events: start},
			}
		}
	}
	moved, crashed := now.Add(-20*time.Minute), now.Add(-time.Minute)
	second := addAlloc(b, job, 0, "c2", life(moved, crashed,
		cluster.TaskEvent{Type: cluster.TaskRestarting, Time: crashed, Delay: 16300 * time.Millisecond},
		cluster.TaskEvent{Type: cluster.TaskStarted, Time: crashed.Add(17 * time.Second)}))
	failed := moved.Add(-30 * time.Second)
	addAlloc(b, job, 0, "c1", life(born, failed, cluster.TaskEvent{Type: cluster.TaskNotRestarting, Time: failed, Message: "Exceeded allowed attempts 2"}),
		func(a *cluster.Alloc) {
			a.ClientStatus, a.NextID = cluster.ClientFailed, second.ID
			a.Tasks[0].State, a.Tasks[0].Failed, a.Tasks[1].State = cluster.TaskDead, true, cluster.TaskDead
		})
	return second
}

// investigate goes through every investigating screen. It stands in for Nomad's
// answers, which the scenarios in e2e/investigate get from real agents.
func investigate(t *testing.T, term theme.Terminal, width, height int, shot func(name string, d *driver)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		now := time.Now().UTC()
		b := troubled(now)
		a := outOfMemory(b, now)
		failCheck(b, a, now)
		opts := offline(t, b.Snapshot())
		opts.Terminal = term
		d := drive(t, opts, width, height)

		d.press("2 /shop enter")
		e, u := &failureSection{}, &usageSection{}
		d.m.detailSections = []detailSection{e, u}
		d.send(tickMsg{})
		d.send(lookupMsg[views.LogTail]{ctx: e.output.ctx, value: views.LogTail{Stream: cluster.Stderr, Lines: []string{"cache grew to 190 MB", "fatal: 注文 cannot allocate memory"}}},
			lookupMsg[views.AllocUsage]{ctx: u.byAllocID.ctx, value: views.AllocUsage{
				Tasks: []cluster.TaskUsage{{Task: "api", CPU: 180, MemoryMB: 181}, {Task: "proxy", CPU: 20, MemoryMB: 12}},
			}})
		shot("evidence", d)

		past := timelineDetails{
			versions: []cluster.JobVersion{{Version: 3, Submitted: now.Add(-26 * time.Hour), Changes: []cluster.FieldChange{{Field: "app.api.Resources.MemoryMB", Old: "512", New: "192"}}}},
			auditRecords: []actions.AuditRecord{{
				User: "ops", Title: "Restart shop.app[0]", Message: "leak?", Subjects: []cluster.Subject{a.Subject()},
				Started: now.Add(-9 * time.Minute), Ended: now.Add(-8 * time.Minute), Outcome: actions.Stopped, Summary: "Stopped: 0 of 2 steps done.",
			}},
		}
		for _, script := range []string{"enter", "[", "4 /shop enter t", "3 t"} {
			d.press(script)
			if p, ok := d.m.topPane().(*timelinePane); ok && p.object.Kind != cluster.KindNode {
				d.send(timelineDetailsMsg{pane: p, object: p.object, details: past})
			}
			shot("timeline after "+script, d)
		}

		d.press("2 v")
		raw, err := json.MarshalIndent(a.Tasks[1], "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		p, _ := d.m.topPane().(*jsonPane)
		d.start(p.read.start(d.m, func(context.Context) (jsonDocument, error) { return strings.Split(string(raw), "\n"), nil }))
		d.send()
		d.press("/started enter n")
		shot("JSON", d)

		d.press("4 l")
		pane, _ := d.m.topPane().(*logPane)
		out, errs := &cluster.LogSource{Label: "app[0] 5f2c81d0", Stream: cluster.Stdout}, &cluster.LogSource{Label: "app[12] 9b1e44aa", Stream: cluster.Stderr}
		d.send(logsMsg{pane.follower, &logs.State{Tasks: 9, TasksLeftOut: 3, OpenStreams: 12, TaskNames: []string{"proxy", "api"}, Lines: []cluster.LogLine{
			{Source: out, Text: "GET /cart 200"}, {Source: errs, Text: "joined, on c2", IsNotice: true},
			{Source: errs, Text: "timeout: " + strings.Repeat("注文 is slow ", 9)}, {Source: out, Text: `\x00\xff timeout`},
		}}})
		shot("logs", d)
		d.press("w /timeout enter")
		shot("logs searched", d)
		d.press("2 s")
		shot("shell", d)
	})
}

func TestInvestigatingScreens(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 45}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			var out strings.Builder
			investigate(t, theme.Terminal{}, size[0], size[1], func(name string, d *driver) {
				fmt.Fprintf(&out, "== %s\n", name)
				for line := range strings.Lines(d.screen()) {
					out.WriteString(strings.TrimRight(line, " \n") + "\n")
				}
			})
			golden.RequireEqual(t, out.String())
		})
	}
	for name, term := range map[string]theme.Terminal{"colour": {}, "ascii": {Colours: theme.NoColour, IsASCIIOnly: true}} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			investigate(t, term, 80, 24, func(_ string, d *driver) { out.WriteString(d.m.View().Content + "\n") })
			golden.RequireEqual(t, strings.ReplaceAll(out.String(), "\x1b", "^"))
		})
	}
}

func TestEvidenceWaitsForTheCursorAndKeepsToItsRow(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		var asked []string
		var l lookup[string, string]
		move := func(row string) {
			d.start(l.update(d.m, nil, row, func(context.Context) (string, time.Duration) {
				asked = append(asked, row)
				return row, 0
			}))
		}
		for _, row := range []string{"a", "b", "c"} {
			move(row)
			d.wait(lookupDelay / 2)
		}
		d.wait(time.Second)
		late := lookupMsg[string]{ctx: l.ctx, value: "c"}
		move("d")
		l.update(d.m, late, "d", nil)
		if !slices.Equal(asked, []string{"c"}) || l.value != nil {
			t.Errorf("asked about %q, and holds %v for d", asked, l.value)
		}
	})
}

func TestOnlyOneLogPaneIsOpen(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2 l")
		first, _ := d.m.topPane().(*logPane)
		d.press("t l")
		if first.follower.Wait(); len(d.m.openPanes) != 2 {
			t.Errorf("%d panes are open", len(d.m.openPanes))
		}
	})
}

func TestTimelineOutlivesItsAllocation(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 enter")
		b.RemoveAlloc(d.m.topPane().subject().ID)
		d.show(b.Snapshot())
		d.shows("no longer has this alloc", "was told to stop, with 1h to exit")
	})
}

func BenchmarkTimelineOfALargeJob(b *testing.B) {
	now := time.Now()
	builder := healthy(now)
	job := addJob(builder, "default", "large", 5000, 64, now)
	for i := range 5000 {
		addAlloc(builder, job, i, "c2")
	}
	f := pagerFrame(160, 45)
	f.Snap, f.Now = builder.Snapshot(), now
	for b.Loop() {
		f.Timeline(views.TimelineSource{Job: job.Key()})
	}
}
