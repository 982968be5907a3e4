package views

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"drover/cluster"
	"drover/history"
	"drover/overview"
	"drover/theme"
)

var overviewNow = time.Date(2026, 12, 25, 2, 4, 0, 0, time.UTC)

// fleet has a service of five copies for each node, and all of them serve.
func fleet(nodes int) *cluster.Builder {
	b := cluster.NewBuilder()
	b.Connection.State = cluster.Live
	b.Servers = cluster.Servers{Expected: 3, Alive: 3, Peers: 3, Names: []string{"s1", "s2", "s3"}, Leader: "s2"}
	nodeName := func(i int) string { return fmt.Sprintf("node-%04d", i%nodes) }
	for i := range nodes {
		b.PutNode(&cluster.Node{
			ID: nodeName(i), Name: nodeName(i), Datacenter: fmt.Sprint("dc", i%3+1), Status: cluster.NodeReady, Eligible: true,
			Capacity: cluster.Resources{CPU: 8000, MemoryMB: 16384},
		})
		group := &cluster.Group{Name: "app", Count: 5, Requested: cluster.Resources{CPU: 500, MemoryMB: 100 + i*i*37%3500}}
		job := &cluster.Job{
			Namespace: "default", ID: fmt.Sprintf("service-%04d", i), Type: cluster.ServiceJob,
			Submitted: overviewNow.Add(-time.Duration(i+1) * time.Minute), Spec: &cluster.JobSpec{Groups: []*cluster.Group{group}},
		}
		b.PutJob(job)
		for c := range group.Count {
			name := fmt.Sprintf("%s.app[%d]", job.ID, c)
			b.PutAlloc(&cluster.Alloc{
				ID: name, Name: name, Namespace: "default", JobID: job.ID, Group: "app", NodeID: nodeName(i + c*c), TasksKnown: true,
				DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, Resources: group.Requested,
			})
		}
	}
	return b
}

func editNode(b *cluster.Builder, index int, edit func(*cluster.Node)) {
	n := *b.Snapshot().Nodes()[index]
	edit(&n)
	b.PutNode(&n)
}

// samplesOf covers the minutes from one number before now to another.
func samplesOf(from, to int, totals overview.Totals) []history.Sample {
	var samples []history.Sample
	for ago := time.Duration(from) * time.Minute; ago > time.Duration(to)*time.Minute; ago -= history.SampleInterval {
		samples = append(samples, history.Sample{At: overviewNow.Add(-ago), Totals: totals})
	}
	return samples
}

func overviewOf(snap *cluster.Snapshot) Overview {
	losses := overview.TryLosses(snap)
	graphs := Graphs{Until: overviewNow, Samples: samplesOf(59, 0, overview.TotalsOf(snap))}
	return Overview{Summary: overview.Summarize(snap, nil), Losses: &losses, Graphs: graphs}
}

func overviewFrame(snap *cluster.Snapshot, width, height int) Frame {
	return Frame{Theme: theme.New(theme.Terminal{Colours: theme.NoColour}), Snap: snap, Now: overviewNow, Width: width, Height: height}
}

func screenOf(lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.String() + "\n")
	}
	return text.String()
}

func TestTheOverviewFitsAnySizeAndShowsTheOneNodeThatIsDown(t *testing.T) {
	for _, nodes := range []int{1, 3, 17, 1500} {
		b := fleet(nodes)
		editNode(b, nodes/2, func(n *cluster.Node) { n.Status = cluster.NodeDown })
		editNode(b, 0, func(n *cluster.Node) { n.Draining = true })
		snap := b.Snapshot()
		o := overviewOf(snap)
		for height := range minPanelHeight {
			if lines := overviewFrame(snap, 80, height).Overview(o); len(lines) > 0 {
				t.Errorf("%d lines in a height of %d", len(lines), height)
			}
		}
		for _, width := range []int{MinWidth, 61, 80, 120, 149, 150, 200, 301} {
			for _, height := range []int{minPanelHeight, 6, 9, 15, 19, 31, 50} {
				f := overviewFrame(snap, width, height)
				f.Theme = theme.New(theme.Terminal{IsASCIIOnly: true})
				lines := f.Overview(o)
				text := screenOf(lines)
				isOffWidth := func(l Line) bool { return l.Width() != width }
				isBeyondASCII := func(r rune) bool { return r > unicode.MaxASCII }
				if len(lines) > height || slices.ContainsFunc(lines, isOffWidth) || strings.ContainsFunc(text, isBeyondASCII) {
					t.Fatalf("%d nodes at %dx%d:\n%s", nodes, width, height, text)
				}
				inside := f.WithSize(width/2, height).insidePanel()
				if first := inside.nodeLines(o); !strings.Contains(text, "1 down") || !strings.Contains(screenOf(first), f.Theme.Critical) {
					t.Fatalf("%d nodes at %dx%d: the node that is down does not show:\n%s", nodes, width, height, text)
				}
			}
		}
	}
}

func TestTheOverviewClaimsNoMoreThanIsKnown(t *testing.T) {
	for name, c := range map[string]struct {
		edit       func(*cluster.Builder)
		has, lacks string
	}{
		"all is well": {func(*cluster.Builder) {}, "s2 leader", "?"},
		"no leader":   {func(b *cluster.Builder) { b.Servers.HasNoLeader = true }, "No leader", "s2 leader"},
		"stale":       {func(b *cluster.Builder) { b.Connection.State = cluster.Stale }, "the data is stale", "quorum"},
		"stale without a leader": {
			func(b *cluster.Builder) {
				b.Connection.State = cluster.Stale
				b.Servers.HasNoLeader = true
			}, "No leader", "s2 leader",
		},
		"nodes are hidden":  {func(b *cluster.Builder) { b.Access.CanReadNodes = false }, "lacks node:read", "Can lose"},
		"work is hidden":    {func(b *cluster.Builder) { b.Access.AllNamespaces = false }, "of visible work only", "Can lose"},
		"a read has failed": {func(b *cluster.Builder) { b.FailedReads = []string{"deployments"} }, "of what drover can see", "No deployment"},
		"servers are unread": {
			func(b *cluster.Builder) { b.Unchecked = []cluster.Unchecked{{What: "servers", Why: "refused"}} }, "Not checked: refused", "quorum",
		},
	} {
		b := fleet(3)
		c.edit(b)
		snap := b.Snapshot()
		o := overviewOf(snap)
		o.Losses = &overview.Losses{Tried: 3, Ready: 3}
		if len(snap.Incomplete()) > 0 {
			o.Losses = new(overview.TryLosses(snap))
		}
		if text := screenOf(overviewFrame(snap, 200, 40).Overview(o)); !strings.Contains(text, c.has) || strings.Contains(text, c.lacks) {
			t.Errorf("%s: want %q and not %q:\n%s", name, c.has, c.lacks, text)
		}
	}
}

func TestAGraphShowsAGapAndOneMissingCopyAmongThousands(t *testing.T) {
	whole := overview.Totals{Wanted: 30000, Serving: 30000}
	short := overview.Totals{Wanted: 30000, Serving: 29999}
	samples := append(samplesOf(60, 40, whole), samplesOf(20, 0, whole)...)
	samples[len(samples)-3].Totals = short
	f := overviewFrame(fleet(1).Snapshot(), 80, 24)
	g := Graphs{Until: overviewNow.Add(-time.Second), Samples: samples}
	const want = "▁▁▁▁▁▁▁▁▁▁··········▁▁▁▁▁▁▁▁▁▃"
	if got := f.graphRows(notServingGraph(samples), g.columns(GraphSpan, 30), 1)[0].String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// BenchmarkOverview is for 1,500 nodes and 7,500 allocations.
func BenchmarkOverview(b *testing.B) {
	snap := fleet(1500).Snapshot()
	o := overviewOf(snap)
	f := overviewFrame(snap, 200, 50)
	b.Run("summarize", func(b *testing.B) {
		for b.Loop() {
			overview.Summarize(snap, nil)
		}
	})
	b.Run("try losses", func(b *testing.B) {
		for b.Loop() {
			overview.TryLosses(snap)
		}
	})
	b.Run("draw", func(b *testing.B) {
		for b.Loop() {
			f.Render(f.Overview(o))
		}
	})
}

func TestANodesStateIsNeverCutShort(t *testing.T) {
	b := fleet(2)
	editNode(b, 0, func(n *cluster.Node) { n.Eligible = false })
	snap := b.Snapshot()
	for width := 26; width < 100; width++ {
		text := screenOf(overviewFrame(snap, width, 10).nodeLines(overviewOf(snap)))
		if strings.Count(text, "ligible") != strings.Count(text, "ineligible") || !strings.Contains(text, "○") {
			t.Errorf("at %d:\n%s", width, text)
		}
	}
}

func TestStaleDataCountsNoServers(t *testing.T) {
	b := fleet(3)
	for state, want := range map[cluster.ConnectionState]string{cluster.Live: "servers 3/3", cluster.Stale: ""} {
		b.Connection.State = state
		if got := overviewFrame(b.Snapshot(), 80, 24).serverCount().String(); got != want {
			t.Errorf("%v: got %q, want %q", state, got, want)
		}
	}
}

func TestTheLargestUsersAreNamedWithTheirNodes(t *testing.T) {
	use := &overview.MemoryUse{Read: 2, Running: 2}
	for _, node := range []string{"left", "right"} {
		a := &cluster.Alloc{Name: "agent.app[0]", Namespace: "default", JobID: "agent", Group: "app", NodeName: node}
		use.Top = append(use.Top, overview.MemoryUser{Alloc: a})
	}
	text := screenOf(overviewFrame(fleet(1).Snapshot(), 56, 5).memoryLines(use))
	if !strings.Contains(text, "[0]  left") || !strings.Contains(text, "[0]  right") {
		t.Errorf("the copies cannot be told apart:\n%s", text)
	}
}

func TestATallColumnIsSolid(t *testing.T) {
	samples := samplesOf(60, 0, overview.Totals{Warnings: 4})
	g := Graphs{Until: overviewNow.Add(-time.Second), Samples: samples}
	rows := overviewFrame(fleet(1).Snapshot(), 80, 24).graphRows(problemsGraph(samples), g.columns(GraphSpan, 3), 3)
	if got, want := screenOf(rows), "▇▇▇\n███\n███\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
