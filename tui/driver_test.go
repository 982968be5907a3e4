package tui

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"drover/actions"
	"drover/cluster"
	"drover/monitor/monitortest"
	"drover/nomad"
	"drover/rules"
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// driver runs a model as Bubble Tea does, on the fake clock of a synctest bubble.
type driver struct {
	t     tester
	m     *model
	inbox chan tea.Msg
	bells int
}

// offline has no server: its socket does not exist, and it is read-only besides.
func offline(t tester, snap *cluster.Snapshot) Options {
	client, err := nomad.New(nomad.Config{Address: "unix://" + filepath.Join(os.TempDir(), "drover-test-absent", "nomad.sock"), ReadOnly: true})
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(client.Close)
	return Options{
		Source: monitortest.NewSource(snap), Fetcher: client, SetFocus: func(cluster.Focus) {},
		Clock:    func() time.Time { return time.Now().UTC() },
		Executor: actions.NewExecutor(client, actions.Options{}),
		Rules:    rules.Options{Grace: rules.GraceOf(0)},
	}
}

func drive(t tester, opts Options, width, height int) *driver {
	ctx, cancel := context.WithCancel(context.Background())
	d := &driver{t: t, m: newModel(ctx, opts), inbox: make(chan tea.Msg, 1024)}
	t.Cleanup(func() {
		cancel()
		time.Sleep(time.Minute) // lets the last timers run out
	})
	d.m.detailSections = nil
	d.m.preparePlan = func(_ context.Context, snap *cluster.Snapshot, req actions.Request) *actions.Plan {
		plan := actions.Draft(snap, req, time.Now())
		plan.Prepared = true
		return plan
	}
	d.start(d.m.Init())
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func (d *driver) start(cmd tea.Cmd) {
	if cmd != nil {
		go func() { d.inbox <- cmd() }()
	}
}

// send delivers messages back to back, and then all that follows from them.
func (d *driver) send(msgs ...tea.Msg) {
	for {
		for _, msg := range msgs {
			switch msg := msg.(type) {
			case nil:
			case tea.BatchMsg:
				for _, cmd := range msg {
					d.start(cmd)
				}
			case tea.RawMsg:
				d.bells++
			default:
				_, cmd := d.m.Update(msg)
				d.start(cmd)
				d.m.View()
			}
		}
		if synctest.Wait(); len(d.inbox) == 0 {
			return
		}
		msgs = []tea.Msg{<-d.inbox}
	}
}

func (d *driver) wait(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); d.send() {
		time.Sleep(min(100*time.Millisecond, time.Until(end)))
	}
}

func (d *driver) show(snap *cluster.Snapshot) {
	d.m.source.(*monitortest.Source).Publish(snap)
	d.send()
}

// keyMsgs reads names of keys, and any other word as its letters.
func keyMsgs(script string) (msgs []tea.Msg) {
	named := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "space": tea.KeySpace, "tab": tea.KeyTab,
		"down": tea.KeyDown, "up": tea.KeyUp, "pgdown": tea.KeyPgDown, "backspace": tea.KeyBackspace,
	}
	for word := range strings.FieldsSeq(script) {
		if code, ok := named[word]; ok {
			msgs = append(msgs, tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range word {
			msgs = append(msgs, tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return msgs
}

// press sends keys in one burst, as from a link that had stalled.
func (d *driver) press(script string) { d.send(keyMsgs(script)...) }

func (d *driver) screen() string { return ansi.Strip(d.m.View().Content) }

func (d *driver) shows(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen lacks %q:\n%s", text, d.screen())
		}
	}
}

func (d *driver) lacks(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		if strings.Contains(d.screen(), text) {
			d.t.Fatalf("the screen shows %q:\n%s", text, d.screen())
		}
	}
}

func (d *driver) selects(name string) {
	d.t.Helper()
	if got := d.m.topPane().subject().Name; got != name {
		d.t.Fatalf("%q is selected, want %q:\n%s", got, name, d.screen())
	}
}

// story runs a test on the fixture at 80x24.
func story(t *testing.T, test func(t *testing.T, d *driver, b *cluster.Builder)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := troubled(time.Now())
		test(t, drive(t, offline(t, b.Snapshot()), 80, 24), b)
	})
}
