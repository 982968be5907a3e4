package actions

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// closedNodes is a server with the drained nodes n1 and n2. It gives the moments
// that a real agent passes through too quickly to be caught in.
type closedNodes struct {
	*Executor
	mu      sync.Mutex
	answers map[string][]string // by path; the last one is repeated
}

const (
	drainedJSON  = `"Status": "ready", "SchedulingEligibility": "ineligible", "LastDrain": {"Status": "complete"}`
	reopenedJSON = `"Status": "ready", "SchedulingEligibility": "eligible", "LastDrain": {"Status": "complete"}`
)

func newClosedNodes(t *testing.T) *closedNodes {
	t.Helper()
	rig := &closedNodes{answers: map[string][]string{
		"/v1/acl/token/self": {`{"AccessorID": "acls-disabled"}`},
		"/v1/client/stats":   {`{}`},
	}}
	rig.nodeReads("n1", drainedJSON)
	rig.nodeReads("n2", drainedJSON)
	server := httptest.NewServer(rig)
	t.Cleanup(server.Close)
	client, err := nomad.New(nomad.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	rig.Executor = NewExecutor(client, Options{AuditPath: filepath.Join(t.TempDir(), "audit.jsonl")})
	rig.timing.minPollInterval = time.Millisecond
	return rig
}

func (rig *closedNodes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rig.mu.Lock()
	defer rig.mu.Unlock()
	answers := rig.answers[r.URL.Path]
	if len(answers) == 0 {
		answers = []string{"[]"}
	}
	if len(answers) > 1 {
		rig.answers[r.URL.Path] = answers[1:]
	}
	fmt.Fprint(w, answers[0])
}

func (rig *closedNodes) nodeReads(id string, states ...string) {
	rig.answers["/v1/node/"+id] = mapSlice(states, func(state string) string {
		return fmt.Sprintf(`{"ID": %q, "Name": %q, %s}`, id, id, state)
	})
}

// allocReads gives n1 one allocation, whose status at each read is "desired/client".
func (rig *closedNodes) allocReads(jobType cluster.JobType, statuses ...string) {
	rig.answers["/v1/node/n1/allocations"] = mapSlice(statuses, func(status string) string {
		desired, client, _ := strings.Cut(status, "/")
		return fmt.Sprintf(`[{"ID": "a1", "Name": "logs.app[0]", "Namespace": "default", "JobID": "logs", "TaskGroup": "app",
			"NodeID": "n1", "DesiredStatus": %q, "ClientStatus": %q,
			"Job": {"ID": "logs", "Type": %q, "TaskGroups": [{"Name": "app"}]}}]`, desired, client, jobType)
	})
}

// waitsOf plans a request on n1 and n2, and keeps the steps that only wait.
func waitsOf(request Request) *Plan {
	s := newScene()
	s.node("n1", "n1")
	s.node("n2", "n2")
	plan := s.draft(request)
	plan.Steps = filter(plan.Steps, func(step Step) bool { return step.Op.OnlyWaits() })
	plan.Prepared = true
	return plan
}

func (rig *closedNodes) run(t *testing.T, request Request) *Progress {
	t.Helper()
	run, err := rig.Start(t.Context(), waitsOf(request), Approval{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return run.Wait()
}

func TestAWaitGivesANodeThatIsBackTimeToReport(t *testing.T) {
	rig := newClosedNodes(t)
	rig.nodeReads("n1", `"Status": "initializing"`, drainedJSON)
	rig.allocReads(cluster.ServiceJob, "stop/lost", "stop/lost", "stop/complete")
	same(t, "once it has reported", rig.run(t, Wait{Node: "n1"}).Outcome, Verified)

	rig = newClosedNodes(t)
	rig.timing.outageTimeout = time.Millisecond
	rig.allocReads(cluster.ServiceJob, "stop/lost")
	holds(t, "if it never does", rig.run(t, Wait{Node: "n1"}).Summary, "cannot tell: Nomad lost track of 1 allocation")
}

func TestADrainEndsIfNothingWillStopWhatIsLeft(t *testing.T) {
	rig := newClosedNodes(t)
	rig.allocReads(cluster.SystemJob, "run/running")
	holds(t, "the summary", rig.run(t, Drain{Nodes: []string{"n1"}}).Summary, "nothing will stop logs.app[0]")
}

func TestASystemJobThatIsLeftOutMayBePending(t *testing.T) {
	rig := newClosedNodes(t)
	rig.allocReads(cluster.SystemJob, "run/pending")
	result := rig.run(t, Drain{Nodes: []string{"n1"}, IgnoreSystem: true})
	same(t, "the outcome", result.Outcome, Verified)
	holds(t, "the verdict", result.Verdicts[0].Reason, "left out: logs.app[0]")
}

func TestEveryNodeIsReadAgainAfterTheLastWaitForCopies(t *testing.T) {
	rig := newClosedNodes(t)
	rig.nodeReads("n1", reopenedJSON)
	rig.nodeReads("n2", reopenedJSON)
	run := rig.newRun(waitsOf(Drain{Nodes: []string{"n1", "n2"}}))
	run.noteServing([]copyState{{Alloc: &cluster.Alloc{ID: "a2"}}})
	run.verifyStillSafe(t.Context())
	holds(t, "the cause", run.haltedBy().reason, "somebody made n1 eligible again")
	answers := mapSlice(run.Latest().Verdicts, func(v Verdict) cluster.Answer { return v.Answer })
	same(t, "the verdicts", fmt.Sprint(answers), fmt.Sprint([]cluster.Answer{cluster.No, cluster.No}))
}

func TestAYesThatIsShownLaterHasItsTimeOnce(t *testing.T) {
	result := newClosedNodes(t).run(t, Wait{Node: "n1"})
	want := result.Verdicts[0].Reason + " (as of " + result.Ended.Format(time.TimeOnly) + ")"
	same(t, "the reason", result.DatedVerdicts()[0].asOf(testNow).Reason, want)
}

func TestNotesOutliveARun(t *testing.T) {
	rig := newClosedNodes(t)
	rig.allocReads(cluster.ServiceJob, "stop/running")
	path := "/v1/node/n1/allocations"
	rig.answers[path] = append(rig.answers[path], "[]")
	rig.run(t, Wait{Node: "n1"})
	same(t, "what vanished", rig.loadNodeNotes("n1").Vanished[0].Name, "logs.app[0]")

	notes := cluster.NodeNotes{Vanished: []cluster.VanishedAlloc{{ShortID: "a1", Name: "logs.app[0]", EndsBy: time.Now().Add(time.Hour)}}}
	same(t, "saving", rig.saveNodeNotes("n1", notes), nil)
	holds(t, "a later run", rig.run(t, Wait{Node: "n1"}).Summary, "logs.app[0] (a1) vanished")
}
