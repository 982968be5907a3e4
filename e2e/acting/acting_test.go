// Package acting proves drover's actions against real Nomad agents.
package acting

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/rules"
	"drover/sandbox"
	"drover/watch"
)

func TestMain(m *testing.M) {
	// These scenarios spend even more of their time on Nomad's timers than most.
	_ = flag.Set("test.parallel", "5")
	harness.Main(m)
}

func startCluster(t *testing.T, clients int) *harness.Cluster {
	t.Helper()
	t.Parallel()
	return harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(clients)})
}

// scenario runs one scenario on a shared cluster, after those before it.
func scenario(t *testing.T, c *harness.Cluster, name string, run func(*testing.T, *harness.Cluster)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { run(t, c.ForSubtest(t)) })
}

// report is what -json prints.
type report struct {
	Status, Error string
	Matches       []string
	Plan          actions.Plan
	Result        actions.Progress
}

func reportOf(r harness.Result) report {
	var decoded report
	r.DecodeJSON(&decoded)
	return decoded
}

func stepStates(steps []actions.StepStatus) string {
	var words []string
	for _, s := range steps {
		words = append(words, string(s.State))
	}
	return strings.Join(words, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// droverViaNewProxy is drover talking to the cluster through a proxy.
func droverViaNewProxy(t *testing.T, c *harness.Cluster) (*harness.Drover, *harness.Proxy) {
	t.Helper()
	proxy := harness.NewProxy(t, c.Addr)
	return droverVia(c, proxy), proxy
}

func droverVia(c *harness.Cluster, proxy *harness.Proxy) *harness.Drover {
	return c.Drover().With("NOMAD_ADDR=" + proxy.URL)
}

// changeRequests lists the requests that can change a cluster. Both collectors are
// GETs, and a job plan is a PUT that stores nothing.
func changeRequests(proxy *harness.Proxy) []string {
	var found []string
	for _, r := range proxy.Requests("/") {
		if strings.HasSuffix(r.Path, "/gc") || r.Method != http.MethodGet && !strings.HasSuffix(r.Path, "/plan") {
			found = append(found, r.String())
		}
	}
	return found
}

func expectNoChanges(t *testing.T, proxy *harness.Proxy) {
	t.Helper()
	if len(proxy.Requests("/")) == 0 {
		t.Fatal("nothing went through the proxy")
	}
	if sent := changeRequests(proxy); len(sent) > 0 {
		t.Fatalf("these calls reached the server: %v", sent)
	}
}

// gatedScript is a script that ignores its stop signal, and exits when the test opens its gate.
func gatedScript(gate string) string {
	return `trap '' INT TERM; until [ -e "$SHARED/` + gate + `" ]; do sleep 0.2; done`
}

// slowToStop is a service that outlasts any test unless its gate is opened.
func slowToStop(name, node string) sandbox.Job {
	return sandbox.Job{Name: name, Node: node, Script: gatedScript(name), KillTimeout: time.Hour}
}

func openGate(t *testing.T, c *harness.Cluster, gate string) {
	t.Helper()
	path := filepath.Join(c.SharedDir, gate)
	harness.Must(t, os.WriteFile(path, nil, 0o644))
}

// deploy deploys a job of one allocation, and returns that.
func deploy(c *harness.Cluster, job sandbox.Job) *api.AllocationListStub {
	c.Deploy(job)
	return c.AwaitRunning(job, 1)[0]
}

// deployOn places a job on one node without tying it there.
func deployOn(c *harness.Cluster, node string, jobs ...sandbox.Job) {
	var closed []string
	for _, client := range c.Clients {
		if client.Name != node && c.Node(client.Name).SchedulingEligibility == api.NodeSchedulingEligible {
			closed = append(closed, client.Name)
			c.SetEligible(client.Name, false)
		}
	}
	c.Deploy(jobs...)
	for _, name := range closed {
		c.SetEligible(name, true)
	}
}

func awaitStatus(c *harness.Cluster, job sandbox.Job, id, desired, client string) {
	c.AwaitAllocs(job, cluster.ShortID(id)+" to be "+desired+"/"+client, func(l sandbox.Allocs) bool {
		return slices.ContainsFunc(l.WithStatus(desired, client), func(a *api.AllocationListStub) bool { return a.ID == id })
	})
}

func awaitEvent(c *harness.Cluster, job sandbox.Job, event string) {
	c.AwaitAllocs(job, "a "+event+" event", func(l sandbox.Allocs) bool { return len(l.WithEvent(event)) > 0 })
}

// stopJobs stops jobs and waits for their end.
func stopJobs(c *harness.Cluster, jobs ...sandbox.Job) {
	for _, job := range jobs {
		c.Stop(job)
	}
	for _, job := range jobs {
		c.AwaitAllocs(job, "its end", func(l sandbox.Allocs) bool {
			return len(l.WithStatus("", "running"))+len(l.WithStatus("", "pending")) == 0
		})
	}
}

// operator acts as the dashboard does, for what has no command.
type operator struct {
	t      *testing.T
	mirror *watch.Mirror
	exec   *actions.Executor
}

func newOperator(t *testing.T, address, token string) *operator {
	t.Helper()
	client, err := nomad.New(nomad.Config{Address: address, Token: token})
	harness.Must(t, err)
	mirror := watch.Start(t.Context(), client, watch.Options{})
	t.Cleanup(func() {
		mirror.Close()
		client.Close()
	})
	_, err = mirror.Ready(t.Context())
	harness.Must(t, err)
	options := actions.Options{LatestSnapshot: mirror.Latest, AuditPath: filepath.Join(t.TempDir(), "audit.jsonl")}
	return &operator{t: t, mirror: mirror, exec: actions.NewExecutor(client, options)}
}

// plan prepares a request until the mirror has caught up enough to allow it.
func (d *operator) plan(request actions.Request) (plan *actions.Plan) {
	d.t.Helper()
	refused := ""
	harness.Await(d.t, "a plan that may run", func() bool {
		plan = d.exec.Prepare(d.t.Context(), d.mirror.Latest(), request)
		if plan.Refusal != nil && plan.Refusal.Reason != refused {
			refused = plan.Refusal.Reason
			d.t.Log("refused so far:", refused)
		}
		return plan.Refusal == nil && len(plan.Steps) > 0
	})
	return plan
}

// fix waits for a finding that offers a remedy, and plans that.
func (d *operator) fix(kind rules.RemedyKind) *actions.Plan {
	d.t.Helper()
	var request actions.Request
	harness.Await(d.t, "a finding with the fix", func() bool {
		snap := d.mirror.Latest()
		for f := range rules.Evaluate(snap, snap.ServerTime(time.Now()), rules.Options{Grace: rules.GraceOf(0)}).All() {
			if f.Fix.Remedy.Kind == kind {
				request = actions.ForFix(f.Fix)
			}
		}
		return request != nil
	})
	return d.plan(request)
}

func (d *operator) run(plan *actions.Plan, want actions.Outcome) *actions.Progress {
	d.t.Helper()
	run, err := d.exec.Start(d.t.Context(), plan, actions.Approval{Typed: plan.Confirm, Timeout: harness.WaitTimeout})
	harness.Must(d.t, err)
	result := run.Wait()
	if result.Outcome != want {
		d.t.Fatalf("%s: got %s, want %s: %s\n%+v", plan.Title, result.Outcome, want, result.Summary, result.Steps)
	}
	return result
}

// auditLine is one line of the audit log.
type auditLine struct {
	V                                int
	Time                             time.Time
	Run, Event, User, Cluster, Token string
	Number                           int
	Plan                             *actions.Plan
	Step                             *actions.Step
	Status                           *actions.StepStatus
	Result                           *actions.Progress
}

func auditPath(d *harness.Drover) string { return filepath.Join(d.StateDir, "drover", "audit.jsonl") }

func readAudit(t *testing.T, d *harness.Drover) []auditLine {
	t.Helper()
	text, err := os.ReadFile(auditPath(d))
	harness.Must(t, err)
	var lines []auditLine
	for line := range strings.Lines(string(text)) {
		var decoded auditLine
		harness.Must(t, json.Unmarshal([]byte(line), &decoded))
		lines = append(lines, decoded)
	}
	return lines
}
