package tui

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"drover/cluster"
	"drover/theme"
)

var awkward = rapid.OneOf(rapid.SampledFrom([]string{
	"", "web", "a.b[0]", longName, "注文サービス注文サービス注文サービス注文サービス", "👩‍👩‍👧❤️é\u0301", "\u0301", " ", "x\ty\nz",
	"\x1b[2J\x1b]0;owned\a", "\u009b31m", "\xff\xfe", "\u202eevil",
}), rapid.String())

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

// anySnapshot has records that need not agree with each other, or make sense.
func anySnapshot(t *rapid.T) *cluster.Snapshot {
	text := func() string { return awkward.Draw(t, "") }
	number := func() int { return oneOf(t, 0, 1, 3, -2, 4096, 1<<30) }
	when := func() time.Time {
		return oneOf(t, time.Time{}, time.Now(), time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
	}
	yes := func() bool { return rapid.Bool().Draw(t, "") }
	names := []string{text(), text(), "web"}
	name := func() string { return oneOf(t, names...) }

	b := oneOf(t, troubled, healthy, func(time.Time) *cluster.Builder { return cluster.NewBuilder() })(time.Now())
	b.Connection = cluster.Connection{
		State:  oneOf(t, cluster.Live, cluster.Live, cluster.Polling, cluster.Stale, cluster.Connecting),
		Reason: text(), Address: text(), Region: text(), Version: text(), LastHeard: when(), ClockSkew: oneOf(t, 0, -time.Hour),
	}
	b.Access.CanReadNodes, b.Access.AllNamespaces, b.Scope = yes(), yes(), oneOf(t, "", "", name())
	b.Loading, b.FailedReads = oneOf(t, nil, []string{text()}), oneOf(t, nil, []string{text()})
	for range rapid.IntRange(0, 4).Draw(t, "records") {
		n := addNode(b, name())
		n.Status, n.Eligible, n.Draining = oneOf(t, cluster.NodeReady, cluster.NodeDown, cluster.NodeStatus(text())), yes(), yes()
		n.Drain = oneOf(t, nil, &cluster.Drain{StartedAt: when(), ForceAt: when()})
		n.Capacity, n.Datacenter = cluster.Resources{CPU: number(), MemoryMB: number()}, text()

		j := addJob(b, oneOf(t, "default", name()), name(), oneOf(t, 0, 1, 3), number(), when())
		j.Type, j.Stop, j.Periodic, j.ParentID = oneOf(t, cluster.ServiceJob, cluster.BatchJob, cluster.SystemJob), yes(), yes(), oneOf(t, "", name())
		a := addAlloc(b, j, number(), oneOf(t, name(), "c2"), func(a *cluster.Alloc) {
			a.DesiredStatus = oneOf(t, cluster.DesiredRun, cluster.DesiredStop, cluster.DesiredStatus(text()))
			a.ClientStatus = oneOf(t, cluster.ClientRunning, cluster.ClientPending, cluster.ClientFailed, cluster.ClientLost, cluster.ClientStatus(text()))
			a.TasksKnown, a.DesiredDescription, a.NextID = yes(), text(), oneOf(t, "", a.ID, text())
			a.Tasks = oneOf(t, nil, []cluster.Task{{Name: text(), Failed: yes(), Restarts: number(), LastRestart: when(), Events: []cluster.TaskEvent{
				{Type: oneOf(t, cluster.TaskTerminated, cluster.TaskKilling), Time: when(), Message: text(), ExitCode: 1},
			}}})
		})
		j.Spec = oneOf(t, j.Spec, nil)
		b.PutEval(&cluster.Eval{
			ID: "e" + text(), Namespace: j.Namespace, JobID: name(), Status: oneOf(t, cluster.EvalBlocked, cluster.EvalPending), TriggeredBy: text(), Created: when(),
			Failures: []cluster.PlacementFailure{{Group: "app", Unplaced: number(), Filtered: []cluster.NodeCount{{Name: text()}}}},
		})
		b.PutDeployment(&cluster.Deployment{
			ID: "d" + text(), Namespace: j.Namespace, JobID: j.ID, Status: oneOf(t, cluster.DeploymentRunning, cluster.DeploymentFailed), StatusDescription: text(),
			Groups: []cluster.DeploymentGroup{{Name: text(), Desired: number(), Healthy: number(), DesiredCanaries: number(), RequireProgressBy: when()}},
		})
		b.AddEvent(cluster.Event{Time: when(), Subject: oneOf(t, a.Subject(), n.Subject(), cluster.Subject{}), Text: text(), IsProblem: yes()})
	}
	return b.Snapshot()
}

var styleCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestNoSnapshotBreaksAView(t *testing.T) {
	steps := rapid.SampledFrom(strings.Fields("j G pgdown enter enter esc d r a m y t V u ? space F R D E K X f i /e /node: /[ backspace o n down"))
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			opts := offline(t, anySnapshot(t))
			opts.Terminal, opts.Notice = theme.Terminal{IsASCIIOnly: rapid.Bool().Draw(t, "ascii")}, awkward.Draw(t, "notice")
			d := drive(t, opts, 80, 24)
			for tab := '1'; tab <= '6'; tab++ {
				d.send(tea.WindowSizeMsg{Width: oneOf(t, 60, 80, 150, 250, rapid.IntRange(0, 260).Draw(t, "width")), Height: oneOf(t, 16, 24, 70, 3)})
				for _, step := range append([]string{"esc " + string(tab)}, rapid.SliceOfN(steps, 0, 5).Draw(t, "keys")...) {
					d.press(step)
					d.staysInBounds()
				}
				if tab == '3' {
					d.show(anySnapshot(t))
					d.staysInBounds()
				}
			}
		})
	})
}

func (d *driver) staysInBounds() {
	view := d.m.draw()
	lines := strings.Split(styleCode.ReplaceAllString(view.Content, ""), "\n")
	if len(lines) > max(d.m.height, 1) {
		d.t.Fatalf("%d lines on a screen of %d", len(lines), d.m.height)
	}
	for _, line := range lines {
		if width := max(ansi.StringWidth(line), ansi.StringWidthWc(line)); width > d.m.width {
			d.t.Fatalf("%d cells on a screen of %d: %q", width, d.m.width, line)
		}
	}
	for _, text := range append(lines, view.WindowTitle) {
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			d.t.Fatalf("a control character reached the screen: %q", text)
		}
	}
}
