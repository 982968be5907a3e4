package tui

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
)

func TestAllClearOnlyWhenEverythingWasSeen(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*cluster.Status)
		says  string
	}{
		"loading": {func(s *cluster.Status) { s.Loading = []string{"task states"} }, "loading task states"},
		"stale": {func(s *cluster.Status) {
			s.Connection.State, s.Connection.Reason, s.Connection.LastHeard = cluster.Stale, "no leader", time.Now().Add(-42*time.Second)
		}, "stale 42s"},
		"no nodes":  {func(s *cluster.Status) { s.Access.CanReadNodes = false }, "Cannot see nodes"},
		"namespace": {func(s *cluster.Status) { s.Access.AllNamespaces, s.Access.DeniedNamespaces = false, []string{"hr"} }, "Cannot see namespace hr"},
		"unread":    {func(s *cluster.Status) { s.FailedReads = []string{"services (500)"} }, "Cannot see services"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := healthy(time.Now())
				d := drive(t, offline(t, b.Snapshot()), 80, 24)
				d.shows("No problems found", "Checked 1 node, and 3 jobs and 4 allocations", "Problems 0")
				tc.spoil(&b.Status)
				// The very next frame must be right, before the rules have run again.
				d.m.Update(snapshotMsg{b.Snapshot()})
				d.shows(tc.says, "Cannot tell whether all is well", "Problems ?")
				d.lacks("No problems")
			})
		})
	}
}

func TestNoAllClearBetweenLoadingAndJudging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := healthy(time.Now())
		b.Loading = []string{"task states"}
		d := drive(t, offline(t, b.Snapshot()), 80, 24)
		d.m.Update(snapshotMsg{troubled(time.Now()).Snapshot()})
		d.lacks("No problems", "Problems 0")
	})
}

func TestHeaderNamesPollingAndSkew(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		b.Connection.State, b.Connection.Reason, b.Connection.ClockSkew = cluster.Polling, "the stream is refused", 5*time.Minute
		d.show(b.Snapshot())
		d.wait(time.Second)
		d.shows("● polling", "the stream is refused", "clock is 5m behind", "19m")
		d.lacks("live")
	})
}

func TestBellRingsOnceForANewCriticalFinding(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		d.wait(3 * time.Second)
		if title := d.m.View().WindowTitle; d.bells != 0 || !strings.Contains(title, "1 critical (drain stalled c1)") {
			t.Fatalf("at the start: %d bells, title %q", d.bells, title)
		}
		job := addJob(b, "default", "checkout", 1, 10, time.Now())
		d.show(b.Snapshot())
		d.wait(10 * time.Second)
		if title := d.m.View().WindowTitle; d.bells != 1 || !strings.Contains(title, "2 critical") {
			t.Fatalf("%d bells, title %q", d.bells, title)
		}
		d.selects("c1")

		addAlloc(b, job, 0, "c2")
		d.show(b.Snapshot())
		d.wait(10 * time.Second)
		d.shows("cleared after 10s: below count checkout")
		d.press("n prod enter")
		d.lacks("cleared after")
		d.press("n all enter 6")
		d.shows("below count cleared after 10s")
	})
}

func TestMuteAndUnmute(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("m")
		d.shows("Muted drain stalled c1", "1 muted or ignored (a)", "Problems 1")
		d.press("m")
		d.shows("No problems but 2 hidden")
		d.press("a")
		d.shows("(muted) ledger has nowhere to go")
		d.press("m")
		d.shows("Unmuted drain stalled c1", "Problems 1")
	})
}
