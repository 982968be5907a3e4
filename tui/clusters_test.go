package tui

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

// fakeClusters sends what a test gives it, and keeps the context of each watch.
type fakeClusters struct {
	lists   chan views.ClusterList
	watches []context.Context
}

func threeClusters() views.ClusterList {
	return views.ClusterList{Rows: []views.ClusterRow{
		{ID: views.ClusterID{Name: "prod"}, Tone: theme.Critical, Address: "prod.example:4646", IsCurrent: true},
		{ID: views.ClusterID{Name: "staging"}, Address: "staging.example:4646"},
		{ID: views.ClusterID{Name: "edge"}, Address: "edge.example:4646"},
	}}
}

func (c *fakeClusters) List() views.ClusterList { return threeClusters() }

func (c *fakeClusters) Watch(ctx context.Context) <-chan views.ClusterList {
	c.watches = append(c.watches, ctx)
	return c.lists
}

func clustersStory(t *testing.T, test func(t *testing.T, d *driver, c *fakeClusters)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &fakeClusters{lists: make(chan views.ClusterList, 1)}
		opts := offline(t, troubled(time.Now()).Snapshot())
		opts.Cluster = views.ClusterLabel{Name: "prod", Tone: theme.Critical}
		opts.Clusters = c
		opts.Terminal.Colours = theme.NoColour
		test(t, drive(t, opts, 80, 24), c)
	})
}

func TestTheNameIsInTheHeaderAndThePlanWithoutColour(t *testing.T) {
	clustersStory(t, func(_ *testing.T, d *driver, _ *fakeClusters) {
		d.press("3 D")
		d.shows("drover  [prod]", "[prod] Follow the drain")
	})
}

func TestOtherClustersAreWatchedOnlyWhileTheListIsOpen(t *testing.T) {
	clustersStory(t, func(t *testing.T, d *driver, c *fakeClusters) {
		for i, closing := range []string{"esc", "c", "2", "enter", "? c esc"} {
			if len(c.watches) != i {
				t.Fatalf("%d watches before the list was opened again", len(c.watches))
			}
			d.press("c")
			d.shows("prod (here)", "critical", "reading")
			d.press(closing)
			for _, ctx := range c.watches {
				if ctx.Err() == nil {
					t.Fatalf("still watching after %s", closing)
				}
			}
		}
	})
}

func TestTheCursorStaysOnItsClusterAndLaterKeysAreDropped(t *testing.T) {
	clustersStory(t, func(t *testing.T, d *driver, c *fakeClusters) {
		d.press("c j")
		list := threeClusters()
		east := views.ClusterRow{ID: views.ClusterID{Name: "prod", Region: "east"}}
		list.Rows = []views.ClusterRow{list.Rows[0], east, list.Rows[1], list.Rows[2]}
		c.lists <- list
		d.send()
		d.shows("east")
		d.press("enter 3 D")
		if next := d.m.nextCluster.Load(); next == nil || *next != (views.ClusterID{Name: "staging"}) {
			t.Fatalf("switching to %v", next)
		}
		d.lacks("Plan")
	})
}

func TestAnUnreachableClusterIsNotSwitchedTo(t *testing.T) {
	clustersStory(t, func(t *testing.T, d *driver, c *fakeClusters) {
		d.press("c G")
		list := threeClusters()
		list.Rows[2].Health = views.ClusterHealth{Status: rules.StatusUnknown, Text: "connection \x1b[2Jrefused", IsUnreachable: true}
		c.lists <- list
		d.send()
		d.press("enter")
		d.shows("? unknown", "Cannot switch to edge")
		if d.m.isSwitching() {
			t.Fatal("it switched")
		}
	})
}

func TestAClusterIsNotOKUntilAllOfItIsRead(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*cluster.Builder)
		want   rules.Status
	}{
		"read":       {func(*cluster.Builder) {}, rules.StatusOK},
		"connecting": {func(b *cluster.Builder) { b.Connection.State = cluster.Connecting }, ""},
		"loading":    {func(b *cluster.Builder) { b.Loading = []string{"jobs"} }, ""},
		"half read":  {func(b *cluster.Builder) { b.FailedReads = []string{"nodes"} }, rules.StatusUnknown},
		"stale":      {func(b *cluster.Builder) { b.Connection = cluster.Connection{State: cluster.Stale, Reason: "cut"} }, rules.StatusUnknown},
	} {
		b := cluster.NewBuilder()
		b.Status = troubled(time.Now()).Status
		tc.change(b)
		snap := b.Snapshot()
		if got := views.HealthOf(snap, rules.Evaluate(snap, time.Now(), rules.Options{})); got.Status != tc.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestThePaletteSwitchesWithoutWatching(t *testing.T) {
	clustersStory(t, func(t *testing.T, d *driver, c *fakeClusters) {
		d.press(":staging enter")
		if next := d.m.nextCluster.Load(); next == nil || next.Name != "staging" || len(c.watches) > 0 {
			t.Fatalf("switching to %v, after %d watches", next, len(c.watches))
		}
	})
}
