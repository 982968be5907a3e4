package tui

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/exp/golden"
	"pgregory.net/rapid"

	"drover/actions"
	"drover/cluster"
	"drover/history"
	"drover/rules"
	"drover/theme"
)

// recordNight waits until 03:00, and records what came before:
//
//	00:30 to 01:00  all is well
//	01:00 to 01:20  troubled: a stalled drain of c1, and the job ledger
//	01:20 to 02:00  nobody records
//	02:00 to 02:30  all is well, and ledger has been purged
//	02:30 to 02:40  drover cannot reach Nomad
//	02:40 to 03:00  all is well
func recordNight(t *testing.T, dir string) {
	midnight := time.Now()
	time.Sleep(3 * time.Hour)
	well := healthy(midnight).Snapshot()
	blind := healthy(midnight)
	blind.Connection.State = cluster.Stale
	blind.Connection.Reason = "connection refused"
	blind.Connection.LastHeard = midnight.Add(150 * time.Minute)

	writer := history.NewWriter(dir, history.DefaultLimits)
	record := func(fromMinute, toMinute time.Duration, snap *cluster.Snapshot) {
		result := rules.Evaluate(snap, midnight.Add(fromMinute*time.Minute), rules.Options{Grace: rules.GraceOf(0)})
		for since := fromMinute * time.Minute; since < toMinute*time.Minute; since += 10 * time.Second {
			if err := writer.Write(midnight.Add(since), since, snap, history.FindingsOf(result)); err != nil {
				t.Fatal(err)
			}
		}
	}
	record(30, 60, well)
	record(60, 80, troubled(midnight.Add(time.Hour)).Snapshot())
	record(120, 150, well)
	record(150, 160, blind.Snapshot())
	record(160, 180, well)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
}

// rewinding is a live dashboard on a healthy cluster, with that night as its history.
func rewinding(t *testing.T) Options {
	dir := t.TempDir()
	recordNight(t, dir)
	opts := offline(t, healthy(time.Now()).Snapshot())
	opts.HistoryDir = dir
	return opts
}

func rewindStory(t *testing.T, test func(t *testing.T, d *driver)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, drive(t, rewinding(t), 80, 24)) })
}

// replaying has no source and no fetcher, so that any use of the cluster would panic.
func replaying(t tester, dir string, ago time.Duration) Options {
	reader, err := history.Open(dir)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return Options{
		Clock:      func() time.Time { return time.Now().UTC() },
		Executor:   actions.NewExecutor(nil, actions.Options{ReadOnly: true}),
		Rules:      rules.Options{Grace: rules.GraceOf(0)},
		HistoryDir: dir,
		Replay:     &Replay{Reader: reader, At: time.Now().Add(-ago)},
	}
}

func (d *driver) isAt(clock string) {
	d.t.Helper()
	d.shows("PAST  2000-01-01 " + clock)
	d.lacks("● live")
}

func TestPastScreens(t *testing.T) {
	for _, size := range [][2]int{{60, 16}, {80, 24}, {160, 45}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			var out strings.Builder
			synctest.Test(t, func(t *testing.T) {
				d := drive(t, rewinding(t), size[0], size[1])
				for _, script := range []string{"<", "@01:10 enter", "3", "6", "@01:40 enter", "1 @02:35 enter", "L"} {
					d.press(script)
					d.wait(time.Second)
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

func TestThePastShowsWithoutColour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := rewinding(t)
		opts.Terminal = theme.Terminal{Colours: theme.NoColour, IsASCIIOnly: true}
		d := drive(t, opts, 80, 24)
		d.press("@00:45 enter")
		d.shows(" PAST ", "_|_", "X###", "???")
		content := d.m.View().Content
		isSymbol := func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsLetter(r) } // a job has a Japanese name
		if !strings.HasPrefix(content, "\x1b[7;1m PAST") || strings.ContainsFunc(content, isSymbol) {
			t.Errorf("the banner is not in reverse, or there is more than ASCII: %q", content)
		}
	})
}

func TestStepsThroughTime(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		d.press(">")
		d.shows("This is the present.", "● live")
		for _, step := range []struct{ keys, clock, says string }{
			{"< < <", "02:57:00", "3m ago"},
			{">", "02:58:00", "No problems at 02:58:00"},
			{"> >", "02:59:50", "This is the end of history."},
			{".", "02:59:50", "This is the end of history."},
			{",", "02:40:00", "No problems at"},
			{",", "02:30:00", "A gap: drover could not see the current state (connection refused)"},
			{"{", "01:00:00", "Found at this moment: drain stalled c1"},
			{"{", "01:00:00", "No earlier warning"},
			{".", "02:00:00", "Passed 1 gap (40m"},
			{"<", "01:59:00", "Nothing is recorded from 01:19:50 to 02:00:00"},
			{",", "01:19:50", "drain stalled"},
			{"@00:30 enter <", "00:30:00", "This is the start of history."},
			{"<", "00:30:00", "L live"},
			{"}", "01:00:00", "drain stalled"},
			{"}", "01:00:00", "No later warning"},
			{"@00:10 enter", "01:00:00", "outside history"},
			{"@soon enter", "01:00:00", "Cannot go there"},
			{"@15m enter", "02:45:00", "No problems at"},
		} {
			d.press(step.keys)
			d.isAt(step.clock)
			d.shows(step.says)
		}
		d.press("?")
		d.shows("Through time")
		d.press("esc < < L")
		d.shows("● live", "No problems found.")
		d.lacks("PAST")
	})
}

func TestAGapIsNeverAllClear(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		d.press("@01:40 enter")
		for _, keys := range []string{"1", "2", "enter", "t", "4", "6"} {
			d.press(keys)
			d.shows("A gap: cannot tell")
			d.lacks("No problems", "payments", "Problems 0")
		}
		d.press("1 @02:35 enter")
		d.shows("Cannot tell whether all was well", "Problems ?")
	})
}

func TestNothingActsOrFetchesInThePast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		recordNight(t, dir)
		d := drive(t, replaying(t, dir, 110*time.Minute), 80, 24)
		d.m.detailSections = newDetailSections()
		d.isAt("01:10:00")
		d.shows("replay", "drain stalled", "The fix then:")
		d.lacks("$ drover")
		d.press("3 G d")
		d.wait(time.Second)
		d.shows("If lost", "not absorbed")
		d.press("2 /ledger enter")
		d.wait(time.Second)
		d.shows("not recorded")
		for _, key := range strings.Fields("F K R D E X M s") {
			d.press(key)
			d.shows("Actions and the shell are off in a replay.")
		}
		d.press("l")
		d.shows("Logs are not recorded")
		d.press("esc v")
		d.shows("JSON is not recorded")
		d.press("esc t")
		d.wait(5 * time.Second)
		d.shows("timeline of ledger.app[1]", "started")
		d.press("@00:45 enter")
		d.shows("Nomad did not have this alloc")
		d.press("L")
		d.shows("A replay has no cluster.")
		d.press("@01:10 enter 1 n prod enter")
		d.shows("namespace prod")
		d.lacks("gateway")
	})
}

// A replay has no source and no fetcher, so a key that reached for either would panic.
func TestNoKeysBreakAReplay(t *testing.T) {
	steps := []string{"@00:45 enter", "@01:10 enter", "@01:10 enter", "@01:40 enter", "@02:35 enter", "esc", "esc"}
	for _, section := range keyTable() {
		for _, b := range section.bindings {
			if key := b.keys[0]; len(key) == 1 && key != "q" {
				steps = append(steps, b.keys[0])
			}
		}
	}
	steps = append(steps, "2", "3", "4", "5", "6", "enter", "enter", "space")
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { recordNight(t, dir) })
	rapid.Check(t, func(r *rapid.T) {
		rapid.SyncTest(r, func(r *rapid.T) {
			time.Sleep(3 * time.Hour)
			d := drive(r, replaying(r, dir, 110*time.Minute), 80, 24)
			d.m.detailSections = newDetailSections()
			d.send(tea.WindowSizeMsg{Width: oneOf(r, 60, 80, 200), Height: oneOf(r, 16, 24, 55)})
			for _, step := range rapid.SliceOfN(rapid.SampledFrom(steps), 3, 8).Draw(r, "keys") {
				d.press(step)
				d.wait(lookupDelay)
				d.staysInBounds()
				d.shows("PAST")
			}
		})
	})
}

func TestAKeyAfterRewindDoesNotAct(t *testing.T) {
	rewindStory(t, func(t *testing.T, d *driver) {
		d.press("2")
		d.press("< R")
		d.isAt("02:59:00")
		if len(d.m.openPanes) > 0 {
			t.Fatalf("a pane has opened:\n%s", d.screen())
		}
		d.press("L R <")
		d.shows("Answer this first", "● live")
		d.press("esc l <")
		d.shows("Logs are not recorded")
	})
}

func TestThePresentGoesOnBehindThePast(t *testing.T) {
	rewindStory(t, func(t *testing.T, d *driver) {
		d.press("{")
		d.wait(2 * time.Second)
		d.shows("drain stalled", "now: no warnings")
		if d.bells > 0 || d.m.windowTitle() != "drover" {
			t.Fatalf("the past rang %d bells, and the title is %q", d.bells, d.m.windowTitle())
		}
		d.press("@02:10 enter")
		d.show(troubled(time.Now()).Snapshot())
		d.wait(2 * time.Second)
		d.shows("No problems at 02:10:00", "now: 1 critical")
		if d.bells != 1 {
			t.Fatalf("the present rang %d bells", d.bells)
		}
		d.press("6")
		d.shows("found: drain stalled (critical)")
		d.lacks("03:00:")
		d.press("L")
		d.shows("03:00:", "drain stalled opened")
	})
}

func TestDamageAndAFailingRecorderAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := rewinding(t)
		opts.RecordingErr = func() error { return errors.New("no space left on device") }
		if err := os.WriteFile(filepath.Join(opts.HistoryDir, "broken.segment"), []byte("not history\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		d := drive(t, opts, 80, 24)
		d.shows("History is not being recorded: no space left on device", "No problems found.")
		d.press("{")
		d.shows("broken.segment is damaged", "drain stalled", "History is not being recorded")
	})
}

func TestRewindWithoutHistory(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		d.press("<")
		d.shows("History is off", "● live")
		d.m.seeker.dir = filepath.Join(t.TempDir(), "absent")
		d.press("<")
		d.shows("Nothing has been recorded yet.", "● live")
	})
}

func TestEventsAreNarrowedByTime(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		d.press("@01:10 enter")
		d.press("6 /since:15m enter")
		d.shows("told to stop")
		d.lacks("drain started")
		d.press("esc /until:00:50 enter")
		d.shows("drain started")
		d.lacks("told to stop")
		d.press("esc /until:01:15 enter")
		d.shows("drain started", "told to stop")
		d.press("esc /since:soon enter")
		d.shows("There is no time soon")
		d.press("2 /since:15m enter")
		d.shows("no since: in this view")

		d.press("L")
		d.show(troubled(time.Now()).Snapshot())
		d.press("6 esc /since:1m enter")
		d.shows("told to stop")
		d.wait(30 * time.Second)
		d.lacks("told to stop")
	})
}
