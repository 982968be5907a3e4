package rules

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"drover/cluster"
)

func TestHealthyClusterIsOKOnlyWhenWhollyRead(t *testing.T) {
	w := newWorld()
	if got := w.evaluate(); got.Status() != StatusOK || len(got.Findings) > 0 {
		t.Errorf("got %s with %s", got.Status(), outline(got.Findings))
	}
	w.Loading = []string{"job specs"}
	if got := w.evaluate().Status(); got != StatusUnknown {
		t.Errorf("got %s while loading", got)
	}
}

func TestServiceWithNothingRunningComesFirst(t *testing.T) {
	w := newWorld()
	w.Settings.BrokerPaused = true
	w.down(w.node("c3"), day)
	kill(w.run(w.job("old", cluster.BatchJob, 1, 64), 0, w.c2), second, hour)
	w.blockedJob("zebra", 9000)
	want := "placement-blocked zebra (below-count zebra)\nscheduler-backlog cluster\nnode-down c3\nstopping old.app[0]"
	if got := outline(w.evaluate().Findings); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestHiding(t *testing.T) {
	ignore := func(text string) func(*world) {
		return func(w *world) {
			if err := w.opts.Ignore.Set(text); err != nil {
				t.Fatal(err)
			}
		}
	}
	const whole = "drain-stalled c1 (below-count ledger, placement-blocked ledger)"
	for name, c := range map[string]struct {
		hide          func(*world)
		shown, hidden string
	}{
		"a root leaves another subject's symptom":    {ignore("drain-stalled"), "placement-blocked ledger (below-count ledger)", "drain-stalled c1"},
		"a cause takes its own symptom":              {ignore("placement-blocked:led*"), "drain-stalled c1", "placement-blocked ledger (below-count ledger)"},
		"by job and namespace, or by node ID":        {ignore("placement-blocked:ledger@default,drain-stalled:00000001"), "", whole},
		"another name, or one in another namespace":  {ignore("drain-stalled:c2,placement-blocked:ledger@staging"), whole, ""},
		"a job's meta key, despite an unknown rule":  {func(w *world) { w.jobs[1].Spec.IgnoredRules = "nope, below-count" }, "drain-stalled c1 (placement-blocked ledger)", "below-count ledger"},
		"a node's meta key":                          {func(w *world) { w.c1.Meta[cluster.IgnoreMetaKey] = "drain-stalled" }, "placement-blocked ledger (below-count ledger)", "drain-stalled c1"},
		"muting takes the row":                       {func(w *world) { w.opts.Muted = Muted{}.With(w.evaluate().Findings[0]) }, "", whole},
		"another scope keeps only what is of a node": {func(w *world) { w.opts.Scope = "staging" }, "drain-stalled c1", ""},
		"what is muted returns when it gets worse": {func(w *world) {
			w.opts.Muted = Muted{}.With(w.evaluate().Findings[0])
			crash(w.allocs[2], minute, 1)
		}, "placement-blocked ledger (below-count ledger)", "drain-stalled c1"},
	} {
		w := newWorld()
		ledgerCannotMove(w)
		c.hide(w)
		got := w.evaluate()
		if outline(got.Findings) != c.shown || outline(got.Hidden) != c.hidden {
			t.Errorf("%s: shown %q, hidden %q", name, outline(got.Findings), outline(got.Hidden))
		}
	}
}

func TestIgnoringACauseLeavesAWorseSymptom(t *testing.T) {
	w := newWorld()
	w.allocs, w.opts.Ignore = nil, Ignores{{Rule: StuckPending}}
	w.place(w.web, 0, w.c1, hour)
	if got := w.evaluate(); outline(got.Findings) != "below-count web" || got.Hidden[0].HiddenBy != "-ignore stuck-pending" {
		t.Errorf("shown %q, hidden %q", outline(got.Findings), outline(got.Hidden))
	}
}

func TestParseIgnoreNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{"": "no rule is called", "drain": "drain-stalled", "stopping:": "leave out the colon"} {
		if _, err := ParseIgnore(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestFindingAsJSON(t *testing.T) {
	w := newWorld()
	drained(w.c2, 2*hour)
	got, err := json.Marshal(w.evaluate().Findings)
	const id = "00000002-0000-4000-8000-000000000000"
	want := `[{"id":"node-ineligible/` + id + `","rule":"node-ineligible","severity":"info","subject":{"kind":"node","namespace":"","id":"` + id + `","name":"c2"},` +
		`"since":"2026-01-05T01:00:00Z","summary":"left ineligible by a drain",` +
		`"causes":["c2 is ineligible: its drain ended 2h ago, and nobody has made it eligible since"],` +
		`"fix":{"summary":"make c2 eligible","command":"nomad node eligibility -enable ` + id + `","loses_work":false},"related":[]}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestOtherPeoplesNamesAreSafeToShowAndPaste(t *testing.T) {
	w := newWorld()
	w.job("-x\x1b[2J; rm", cluster.ServiceJob, 1, 64)
	f := w.evaluate().Findings[0]
	if want := `nomad job eval -namespace default -- $'-x\x1b[2J; rm'`; f.Fix.Command != want || strings.Contains(ownText(f), "\x1b") {
		t.Errorf("got %q", ownText(f))
	}
}

func TestManualCoversEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, definition := range Catalogue() {
		if !strings.Contains(string(manual), "\n## "+string(definition.Rule)+"\n") || len(definition.Title) > 18 {
			t.Errorf("%s has no section, or too long a title", definition.Rule)
		}
	}
}

func TestWhatEnterpriseHoldsBackIsNoTrouble(t *testing.T) {
	awaitRegions := func(kind cluster.JobType, status cluster.DeploymentStatus) func(*world) {
		return func(w *world) { w.deploy(w.job("api", kind, 2, 64), status, hour, 0) }
	}
	for name, setup := range map[string]func(*world){
		"a task that has been paused": func(w *world) {
			task := &w.web0.Tasks[0]
			for _, eventType := range []cluster.TaskEventType{cluster.TaskPausing, cluster.TaskTerminated, cluster.TaskRestarting} {
				addEvents(task, cluster.TaskEvent{Type: eventType, Time: ago(hour), ExitCode: 130})
			}
			task.Restarts = 1
			task.State = cluster.TaskPending
			task.IsPaused = true
			w.web0.ClientStatus = cluster.ClientPending
		},
		"a task that is paused from the start": func(w *world) {
			w.web0.Tasks = []cluster.Task{{Name: "main", State: cluster.TaskPending, IsPaused: true}}
			w.web0.ClientStatus = cluster.ClientPending
		},
		"a pending region":           awaitRegions(cluster.ServiceJob, cluster.DeploymentPending),
		"an initializing region":     awaitRegions(cluster.ServiceJob, cluster.DeploymentInitializing),
		"a system job that waits so": awaitRegions(cluster.SystemJob, cluster.DeploymentPending),
	} {
		w := newWorld()
		setup(w)
		if result := w.evaluate(); result.Status() != StatusOK {
			t.Errorf("%s: %s", name, outline(result.Findings))
		}
	}
}

func TestAFindingHidesTheSecretsOfAURL(t *testing.T) {
	f := &Finding{Rule: BelowCount, Summary: "cannot get https://me:hunter2@files.example/a.zip"}
	f.addCause(0, "cannot get https://files.example/a.zip?v=2&token=hunter2: 404")
	f.finalize(f.Since)
	if got, want := f.Summary+"; "+f.Causes[0].Text, "cannot get https://[hidden]@files.example/a.zip; "+
		"cannot get https://files.example/a.zip?v=2&token=[hidden]"; !strings.HasPrefix(got, want) {
		t.Errorf("got %q", got)
	}
}
