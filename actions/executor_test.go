package actions

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drover/nomad"
)

// twoNodes is an executor and a plan to make two nodes ineligible, on a server
// whose answer to a change is the test's own. Real agents cannot be made to
// give most of these answers on demand.
type twoNodes struct {
	*Executor
	plan  *Plan
	calls atomic.Int32
}

func newTwoNodes(t *testing.T, change func(w http.ResponseWriter, apply func())) *twoNodes {
	t.Helper()
	rig := &twoNodes{}
	var changed sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := strings.Split(r.URL.Path, "/")[3]
		if r.Method != http.MethodGet {
			rig.calls.Add(1)
			change(w, func() { changed.Store(id, true) })
			return
		}
		_, done := changed.Load(id)
		fmt.Fprintf(w, `{"ID": %q, "Status": "ready", "SchedulingEligibility": %q}`, id, eligibilityName(!done))
	}))
	t.Cleanup(server.Close)
	client, err := nomad.New(nomad.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	rig.Executor = NewExecutor(client, Options{AuditPath: filepath.Join(t.TempDir(), "audit.jsonl")})
	rig.timing.effectTimeout = time.Millisecond
	rig.timing.stopGrace = time.Minute
	s := newScene()
	s.node("n1", "c1")
	s.node("n2", "c2")
	rig.plan = s.draft(Eligibility{Nodes: []string{"n1", "n2"}})
	rig.plan.Prepared = true
	return rig
}

func (rig *twoNodes) start(t *testing.T) *Run {
	t.Helper()
	run, err := rig.Start(t.Context(), rig.plan, Approval{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func stepStates(p *Progress) string { return fmt.Sprint(p.Steps[0].State, " ", p.Steps[1].State) }

func TestEachAnswerGivesItsOwnState(t *testing.T) {
	answer := func(code int, body string, applied bool) func(http.ResponseWriter, func()) {
		return func(w http.ResponseWriter, apply func()) {
			if applied {
				apply()
			}
			http.Error(w, body, code)
		}
	}
	var wasBusy atomic.Bool
	busyOnce := func(w http.ResponseWriter, apply func()) {
		if wasBusy.Swap(true) {
			apply()
		} else {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	for name, tc := range map[string]struct {
		change       func(http.ResponseWriter, func())
		outcome      Outcome
		states, says string
		calls        int32
	}{
		"done":                   {answer(200, "", true), Verified, "done done", "2 of 2 steps done", 2},
		"accepted, to no effect": {answer(200, "", false), Unverified, "unfinished not-done", "no effect so far", 1},
		"refused":                {answer(500, "node is busy", false), Halted, "failed not-done", "node is busy", 1},
		"denied":                 {answer(403, "Permission denied", false), Halted, "failed not-done", "this token lacks node:write", 1},
		"turned away":            {busyOnce, Verified, "done done", "2 of 2 steps done", 3},
		"a proxy's 404":          {answer(404, "404 page not found", false), Unverified, "unknown not-done", "Outcome unknown", 1},
		"a proxy's 200":          {answer(200, "OK", false), Unverified, "unknown not-done", "Outcome unknown", 1},
		"an expired token":       {answer(500, "ACL token expired", false), Halted, "failed not-done", "the token has expired", 1},
		"a proxy gave up, late":  {answer(504, "", true), Verified, "done done", "2 of 2 steps done", 2},
		"a proxy gave up, early": {answer(504, "", false), Unverified, "unknown not-done", "Outcome unknown", 1},
		"the leader fell":        {answer(500, "leadership lost while committing log", false), Unverified, "unknown not-done", "Outcome unknown", 1},
	} {
		rig := newTwoNodes(t, tc.change)
		result := rig.start(t).Wait() // and nobody reads its progress
		same(t, name, result.Outcome, tc.outcome)
		same(t, name, stepStates(result), tc.states)
		holds(t, name, result.Summary, tc.says)
		same(t, name+": calls", rig.calls.Load(), tc.calls)
	}
}

func TestStartHoldsToEveryGuard(t *testing.T) {
	for says, spoil := range map[string]func(*twoNodes){
		"read-only":                  func(r *twoNodes) { r.opts.ReadOnly = true },
		"dry run":                    func(r *twoNodes) { r.opts.DryRun = true },
		"not been checked":           func(r *twoNodes) { r.plan.Prepared = false },
		`needs "c1" typed`:           func(r *twoNodes) { r.plan.Confirm = "c1" },
		"not even -anyway":           func(r *twoNodes) { r.plan.Refusal = &Refusal{Reason: "not even -anyway"} },
		"unknown operation":          func(r *twoNodes) { r.plan.Steps[1].Op = "reboot" },
		"cannot write the audit log": func(r *twoNodes) { r.opts.AuditPath = "" },
	} {
		rig := newTwoNodes(t, func(http.ResponseWriter, func()) {})
		spoil(rig)
		_, err := rig.Start(t.Context(), rig.plan, Approval{Anyway: true})
		holds(t, "the error", fmt.Sprint(err), says)
		same(t, says+": calls", rig.calls.Load(), 0)
	}
}

// duringFirstCall runs a plan, and does something while its first call is under way.
func duringFirstCall(t *testing.T, meanwhile func(*Run)) (*twoNodes, *Progress) {
	t.Helper()
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	rig := newTwoNodes(t, func(_ http.ResponseWriter, apply func()) {
		arrived <- struct{}{}
		<-release
		apply()
	})
	run := rig.start(t)
	<-arrived
	held := run.Latest()
	meanwhile(run)
	close(release)
	p := held
	for !p.IsFinished() {
		p = run.Next(t.Context(), p)
	}
	same(t, "a report that was handed out", stepStates(held), "running waiting")
	return rig, p
}

func TestStopFinishesTheCallAndBeginsNoOther(t *testing.T) {
	rig, result := duringFirstCall(t, (*Run).Stop)
	same(t, "the outcome", result.Outcome, Stopped)
	same(t, "the steps", stepStates(result), "done not-done")
	same(t, "calls", rig.calls.Load(), 1)
}

func TestALogThatFailsMidwayHaltsTheRun(t *testing.T) {
	rig, result := duringFirstCall(t, func(r *Run) { _ = r.audit.close() })
	same(t, "the steps", stepStates(result), "done not-done")
	holds(t, "the summary", result.Summary, "cannot write the audit log")
	same(t, "calls", rig.calls.Load(), 1)
}

func TestTwoWritersNeverMixTheirLines(t *testing.T) {
	const lines = 200
	const torn = `{"v":1,"ti`
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	if err := os.WriteFile(path, []byte(torn), 0o644); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for _, run := range []string{"a", "b"} {
		log, err := openAudit(path, auditLine{Run: run}, func(s string) string { return s })
		if err != nil {
			t.Fatal(err)
		}
		writers.Go(func() {
			for i := range lines {
				// Far beyond a page, and beyond what a pipe would keep whole.
				if err := log.write(auditStepEnd, auditLine{Number: i + 1, Status: &StepStatus{Detail: strings.Repeat(run, 20_000)}}); err != nil {
					t.Error(err)
				}
			}
			same(t, "closing", log.close(), nil)
		})
	}
	writers.Wait()

	text, err := os.ReadFile(path)
	rest, mended := strings.CutPrefix(string(text), torn+"\n")
	if err != nil || !mended {
		t.Fatalf("the torn line was not ended: %v", err)
	}
	rest = strings.Replace(rest, "\n\n", "\n", 1) // both writers may have ended it
	seen := map[string]int{}
	for line := range strings.Lines(rest) {
		var got auditLine
		if err := json.Unmarshal([]byte(line), &got); err != nil {
			t.Fatal(err)
		}
		seen[got.Run]++
		same(t, "the number", got.Number, seen[got.Run])
	}
	same(t, "lines", seen["a"]+seen["b"], 2*lines)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the log is not private: %v, %v", info.Mode(), err)
	}
}

func TestAuditPath(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	for state, want := range map[string]string{
		"/var/state": "/var/state/drover/audit.jsonl",
		"":           "/home/ops/.local/state/drover/audit.jsonl",
		"relative":   "/home/ops/.local/state/drover/audit.jsonl",
	} {
		t.Setenv("XDG_STATE_HOME", state)
		same(t, "the path", DefaultAuditPath(), want)
	}
}
