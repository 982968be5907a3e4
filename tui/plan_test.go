package tui

import (
	"reflect"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
)

// The driver's executor refuses every plan with these words, and so shows that
// the dialog tried to run one.
const tried = "changed: drover is read-only"

func TestOnlyADeliberateYConfirms(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("F Y")
		d.shows("Make c3 eligible")
		d.lacks(tried)

		// A key that is held down never leaves the pause that reading takes.
		for range 10 {
			d.wait(confirmDelay - time.Millisecond)
			d.press("Y")
			d.shows("too early")
		}
		d.wait(confirmDelay)
		for _, msg := range append(keyMsgs("enter y space"), tea.PasteMsg{Content: "Y"}) {
			d.send(msg)
			d.lacks(tried)
		}
		d.press("Y")
		d.shows(tried)
	})
}

func TestYTypedBeforeTheTerminalShowedThePlanIsIgnored(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.send(tea.CursorPositionMsg{})
		d.press("F")
		d.wait(5 * time.Second)
		d.press("Y")
		d.lacks(tried)

		// This is how Bubble Tea reads an answer of row 1, column 3.
		d.send(tea.KeyPressMsg{Code: tea.KeyF3, Mod: tea.ModAlt}, tea.CursorPositionMsg{X: 2})
		d.wait(confirmDelay)
		d.press("Y")
		d.shows(tried)
	})
}

func TestAChangedOrCoveredPlanMustBeReadAgain(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2 /payrec enter R")
		for _, script := range []string{"i Y", "? esc Y", "m why enter Y"} {
			d.wait(time.Second)
			d.press(script)
			d.lacks(tried)
		}
	})
}

func TestForcingADrainNeedsItsNameTyped(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("3 j D f")
		d.wait(time.Second)
		d.press("Y")
		d.send(tea.PasteMsg{Content: "c3"})
		d.press("enter")
		d.shows("That is not c3")
		d.press("Y c1 enter")
		d.shows("That is not c3")
		d.press("Y c3 enter")
		d.shows(tried)
	})
}

func TestActionsAreOffWhenStaleOrReadOnly(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("F")
		d.wait(time.Second)
		b.Connection.State = cluster.Stale
		d.show(b.Snapshot())
		d.press("Y")
		d.lacks(tried)
		d.press("esc")
		for _, key := range []string{"F", "R", "D", "E", "K", "X"} {
			d.press(key)
			d.shows("The data is stale, so actions are off.")
		}
		b.Connection.State, d.m.readOnly = cluster.Live, true
		d.show(b.Snapshot())
		d.press("F")
		d.shows("drover is read-only, so actions are off.")
		d.lacks("F fix", "Plan")
	})
}

func TestKeysAndOptionsMakeTheRequest(t *testing.T) {
	c1, c2, c3 := idOf("c1"), idOf("c2"), idOf("c3")
	payments := cluster.JobKey{Namespace: "default", ID: "payments-reconciler"}
	slow := idOf("defaultgateway.app[1]c2")
	for script, want := range map[string]actions.Request{
		"F":                              actions.Eligibility{Nodes: []string{c3}, Eligible: true},
		"5 F":                            actions.Eligibility{Nodes: []string{c3}, Eligible: true},
		"D d 3h enter":                   actions.Drain{Nodes: []string{c1}, Deadline: 3 * time.Hour},
		"D d 90 enter":                   actions.Drain{Nodes: []string{c1}},
		"D d none enter s":               actions.Drain{Nodes: []string{c1}, NoDeadline: true, IgnoreSystem: true},
		"D c x":                          actions.Drain{Nodes: []string{c1}, Cancel: true, KeepIneligible: true},
		"3 G D c":                        actions.Drain{Nodes: []string{c2}},
		"3 j space space E":              actions.Eligibility{Nodes: []string{c3, c2}},
		"2 K":                            actions.Kill{Allocs: []string{slow}},
		"3 G K":                          actions.Kill{Allocs: []string{slow}},
		"4 /payrec enter R i o b2 enter": actions.Restart{Job: payments, Mode: actions.InPlace, SidecarsFirst: true, Batch: 2},
		"4 /payrec enter R b0 enter":     actions.Restart{Job: payments},
		"4 /payrec enter X u z":          actions.Cleanup{Job: payments, PurgeJobs: true},
		"3 X w t z":                      actions.Cleanup{PurgeNodes: true, SystemGC: true},
	} {
		t.Run(script, func(t *testing.T) {
			story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
				d.press(script)
				if p, ok := d.m.topPane().(*planPane); !ok || !reflect.DeepEqual(p.request, want) {
					t.Errorf("want a plan for %+v:\n%s", want, d.screen())
				}
			})
		})
	}
}
