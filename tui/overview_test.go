package tui

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/overview"
	"drover/rules"
)

func TestPanelsTakeOnlyTheRoomThatProblemsLeaves(t *testing.T) {
	for _, width := range []int{80, 120, 200} {
		synctest.Test(t, func(t *testing.T) {
			d := drive(t, offline(t, troubled(time.Now()).Snapshot()), width, 55)
			d.wait(time.Second)
			d.shows("Fix: make c3 eligible", "ledger is blocked and would fit", "1 draining", "1 short", "1 of 2 gone", "Cannot lose c1 or c2")
			d.lacks("more line")
			rowOfNodes := func() int {
				above, _, _ := strings.Cut(d.screen(), "─ Nodes")
				return strings.Count(above, "\n")
			}
			before := rowOfNodes()
			d.press("j")
			if rowOfNodes() != before {
				t.Errorf("the panels moved with the cursor:\n%s", d.screen())
			}
		})
	}
}

func TestTheOverviewOpensWhereItHasNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, offline(t, troubled(time.Now()).Snapshot()), 80, 24)
		d.wait(time.Second)
		d.lacks("Services")
		d.press("0")
		d.shows("At a glance", "Services", "Under way")
		d.press("0")
		d.selects("c1")
	})
}

func TestFindingsForInformationPushNoChangeAway(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		add := func(summary string, severity rules.Severity) {
			finding := &rules.Finding{Rule: rules.BelowCount, Severity: severity, Summary: summary}
			d.m.ownEvents.addChange(d.m.snap, rules.Change{Kind: rules.Cleared, Time: time.Now(), Finding: finding})
		}
		add("grave", rules.Warning)
		for range 2 * overview.MaxChanges {
			add("slight", rules.Info)
		}
		d.send(tea.WindowSizeMsg{Width: 200, Height: 55})
		d.press("0")
		d.shows("grave")
		d.lacks("slight")
	})
}

func TestAShortListOnATallScreenGetsPanelsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, offline(t, troubled(time.Now()).Snapshot()), 200, 55)
		for _, view := range []string{"2", "3", "4"} {
			d.press(view)
			d.wait(time.Second)
			d.shows("─ Services", "1 short")
			d.lacks("more line")
		}
		d.press("/ledger")
		d.lacks("─ Services")
	})
}
