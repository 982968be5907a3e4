package acting

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func expectUntouched(t *testing.T, c *harness.Cluster, name string) {
	t.Helper()
	if n := c.Node(name); n.DrainStrategy != nil || n.LastDrain != nil || n.SchedulingEligibility != api.NodeSchedulingEligible {
		t.Fatalf("%s was touched: %+v, %s", name, n.LastDrain, n.SchedulingEligibility)
	}
}

func awaitDrained(c *harness.Cluster, name string) {
	c.AwaitNode(name, "a complete drain", func(n *api.Node) bool {
		return n.DrainStrategy == nil && n.LastDrain != nil && n.LastDrain.Status == api.DrainStatusComplete
	})
}

func TestDrainThatWouldNotFitIsRefused(t *testing.T) {
	c := startCluster(t, 2)
	proxy := harness.NewProxy(t, c.Addr)
	filler := sandbox.Job{Name: "filler", Node: "c2", MemoryMB: 2000}
	c.Deploy(filler)
	for _, tc := range []struct {
		name string
		jobs []sandbox.Job
		says []string
	}{
		{"too big", []sandbox.Job{{Name: "ledger", MemoryMB: 3000}}, []string{"ledger.app[0] has nowhere to go", "3000 MB", "2096 MB"}},
		{"each fits, both do not", []sandbox.Job{{Name: "left", MemoryMB: 1600}, {Name: "right", MemoryMB: 1500}}, []string{"right.app[0] has nowhere to go", "left.app"}},
		{"room for two of three", []sandbox.Job{{Name: "trio", Count: 3, MemoryMB: 1000}}, []string{"trio.app[2] has nowhere to go"}},
		{"pinned", []sandbox.Job{{Name: "pinned", Node: "c1"}}, []string{"pinned.app[0] has nowhere to go", "node.unique.name"}},
	} {
		scenario(t, c, tc.name, func(t *testing.T, c *harness.Cluster) {
			deployOn(c, "c1", tc.jobs...)
			defer stopJobs(c, tc.jobs...)
			before := c.Allocs(tc.jobs[0]).String()

			r := droverVia(c, proxy).Run("drain", "c1", "-yes", "-json").Expect(1, tc.says...).Expect(1, "will not fit", "-anyway", "Nothing was changed")

			expect(t, "the status", reportOf(r).Status, "refused")
			expect(t, "the fit", reportOf(r).Plan.Fit, actions.WillNotFit)
			expectNoChanges(t, proxy)
			expectUntouched(t, c, "c1")
			expect(t, "the allocations", c.Allocs(tc.jobs[0]).String(), before)
			job, _, err := c.API.Jobs().Info(tc.jobs[0].Name, nil)
			harness.Must(t, err)
			expect(t, "the job's version", *job.Version, 0)
		})
	}

	scenario(t, c, "only the scheduler can tell", func(t *testing.T, c *harness.Cluster) {
		// A mirror that has not seen c2 fill up finds room. The plan must not,
		// although room for the first two copies would satisfy a plain job plan.
		job := sandbox.Job{Name: "late", Count: 3, MemoryMB: 600}
		deployOn(c, "c1", job)
		operator := newOperator(t, c.Addr, "")
		request, before := actions.Drain{Nodes: []string{c.Agent("c1").NodeID}}, operator.mirror.Latest()
		expect(t, "the fit", operator.exec.Prepare(t.Context(), before, request).Fit, actions.NoObstacle)
		c.Deploy(sandbox.Job{Name: "squatter", Node: "c2", MemoryMB: 700})

		plan := operator.exec.Prepare(t.Context(), before, request)

		expect(t, "the fit", plan.Fit, actions.WillNotFit)
		expectText(t, plan.Refusal.Reason, "late.app: too little memory on 1 node")
	})
}

func TestDrainMovesWorkAndGivesTwoVerdicts(t *testing.T) {
	c := startCluster(t, 2)
	web := sandbox.Job{Name: "web", Count: 2, KillTimeout: 40 * time.Second}
	report := sandbox.Job{Name: "report", Type: "batch", Script: gatedScript("report")}
	agent := sandbox.Job{Name: "agent", Type: "system", Node: "c1"}
	deployOn(c, "c1", web, report, agent)

	p := c.Drover().Start("drain", "c1", "-yes", "-m", "kernel update", "-deadline", "30m")
	p.Await("Moves off c1: web.app[0] and web.app[1]", "Waited for on c1", "Stops last on c1: agent.app[0]", "slowest stop on c1 may take 40s",
		"no obstacle found", "nomad node drain -enable -deadline 30m", "batch work, waited for", "stops last")
	node := c.Node("c1")
	expect(t, "the deadline", node.DrainStrategy.Deadline, 30*time.Minute)
	expect(t, "the message", node.LastDrain.Meta["message"], "kernel update")
	if node.LastDrain.Meta["user"] == "" {
		t.Fatalf("no user in %v", node.LastDrain.Meta)
	}

	c.Drover().Run("why", "c1").Expect(0, "its latest drain began", "by "+node.LastDrain.Meta["user"]+`: "kernel update"`)

	c.Drover().Run("drain", "c1", "-deadline", "2h", "-detach", "-yes").Expect(0, "Extend the drain of c1", "drover wait")
	expect(t, "the longer deadline", c.Node("c1").DrainStrategy.Deadline, 2*time.Hour)
	c.Drover().Run("drain", "c1", "-deadline", "10m", "-detach", "-yes").Expect(0, "Shorten the drain of c1")
	node = c.Node("c1")
	expect(t, "the shorter deadline", node.DrainStrategy.Deadline, 10*time.Minute)
	expect(t, "the first message", node.LastDrain.Meta["message"], "kernel update")
	c.Drover().Run("drain", "c1", "-detach").Expect(0, "Its deadline stays as it is")
	expect(t, "the deadline's time", c.Node("c1").DrainStrategy.ForceDeadline, node.DrainStrategy.ForceDeadline)

	expect(t, "still waiting", p.IsRunning(), true)
	openGate(t, c, "report")
	p.Wait().Expect(0, "safe to power off: yes", "all work runs elsewhere: yes", "runs on c2", "finished")
	expect(t, "copies on c2", len(c.Allocs(web).Running().OnNode("c2")), 2)
	expect(t, "system allocations that ended", len(c.Allocs(agent).WithStatus("stop", "complete")), 1)

	scenario(t, c, "system jobs may stay", func(_ *testing.T, c *harness.Cluster) {
		c.SetEligible("c1", true)
		c.AwaitRunning(agent, 1)
		c.Drover().Run("drain", "c1", "-ignore-system", "-yes").Expect(0, "Left running on c1", "system jobs that were left out: agent.app[0]")
		c.Drover().Run("wait", "c1", "-ignore-system").Expect(0)
		p := c.Drover().Start("wait", "c1")
		p.Await("1 allocation still runs here")
		p.Signal(os.Interrupt)
		p.Wait().Expect(1, "safe to power off: no")
	})

	scenario(t, c, "a forced drain is safe, and its work runs nowhere", func(t *testing.T, c *harness.Cluster) {
		screen := c.Drover().Open(100, 60, "drain", "c2", "-force", "-anyway")
		screen.Await("Type c2 to go ahead")
		screen.Type("y\n")
		expect(t, "the exit code", screen.Wait(), 1)
		expectUntouched(t, c, "c2")

		screen = c.Drover().Open(100, 60, "drain", "c2", "-force", "-anyway")
		screen.Await("Type c2 to go ahead")
		screen.Type("c2\n")
		expect(t, "the exit code", screen.Wait(), 1)
		screen.Await("safe to power off: yes", "all work runs elsewhere: no", "has nowhere to go")

		// The node is empty by now, and a second run still answers for what left it.
		c.Drover().Run("drain", "c2", "-yes").Expect(1, "safe to power off: yes", "all work runs elsewhere: no")
	})
}

func TestSeveralNodesDrainInTurn(t *testing.T) {
	c := startCluster(t, 3)
	report := sandbox.Job{Name: "report", Type: "batch", Script: gatedScript("report")}
	deployOn(c, "c1", report)
	deployOn(c, "c2", sandbox.Job{Name: "web"})

	r := reportOf(c.Drover().Run("drain", "c1", "c2", "-grace", "1s", "-yes", "-json").Expect(1, "stalled", "report"))
	expect(t, "the steps", stepStates(r.Result.Steps), "done failed not-done not-done not-done not-done")
	expectUntouched(t, c, "c2")

	waiting := c.Drover().Start("drain", "c1")
	waiting.Await("Follow the drain of c1", "batch work, waited for")
	c.Drover().Run("drain", "c1", "-cancel", "-keep-ineligible", "-yes", "-m", "not tonight").Expect(0)
	waiting.Wait().Expect(1, "somebody cancelled the drain")
	node := c.Node("c1")
	expect(t, "the drain", node.LastDrain.Status, api.DrainStatusCanceled)
	expect(t, "the message", node.LastDrain.Meta["cancel_message"], "not tonight")
	expect(t, "the eligibility", node.SchedulingEligibility, api.NodeSchedulingIneligible)
	c.Drover().Run("drain", "c1", "-cancel", "-yes").Expect(0, "only its eligibility changes")
	expect(t, "the eligibility", c.Node("c1").SchedulingEligibility, api.NodeSchedulingEligible)

	c.Drain("c1", time.Hour)
	c.Drover().Run("drain", "c1", "-cancel", "-yes").Expect(0)
	expect(t, "the eligibility", c.Node("c1").SchedulingEligibility, api.NodeSchedulingEligible)

	openGate(t, c, "report")
	r = reportOf(c.Drover().Run("drain", "c2", "c1", "-yes", "-json").Expect(0))
	if second, done := c.Node("c1").LastDrain.StartedAt, r.Result.Steps[2].Ended.Truncate(time.Second); second.Before(done) {
		t.Fatalf("c1 began at %v, before c2 was done at %v", second, done)
	}
	expect(t, "verdicts", len(r.Result.Verdicts), 4)
	expect(t, "copies on c3", len(c.Allocs(sandbox.Job{Name: "web"}).Running().OnNode("c3")), 1)
}

func TestEmptyNodeThatNomadCallsDrainingIsNudged(t *testing.T) {
	c := startCluster(t, 1)
	stopping := func(c *harness.Cluster, name string) (sandbox.Job, string) {
		c.SetEligible("c1", true)
		job := slowToStop(name, "")
		id := deploy(c, job).ID
		c.Stop(job)
		awaitEvent(c, job, "Killing")
		return job, id
	}

	scenario(t, c, "by the finding's fix", func(t *testing.T, c *harness.Cluster) {
		job, id := stopping(c, "first")
		c.Drain("c1", 0)
		d := newOperator(t, c.Addr, "")
		openGate(t, c, job.Name)
		awaitStatus(c, job, id, "stop", "complete")
		d.run(d.fix(rules.ResendDrainDeadline), actions.Verified)
		awaitDrained(c, "c1")
	})

	scenario(t, c, "within a drain", func(t *testing.T, c *harness.Cluster) {
		job, _ := stopping(c, "second")
		p := c.Drover().Start("drain", "c1", "-yes")
		p.Await("Already stopping on c1", "waiting for task main to exit")
		openGate(t, c, job.Name)
		p.Wait().Expect(0, "safe to power off: yes")
	})
}

func TestEligibilityWarnsOfASecondCopy(t *testing.T) {
	c := startCluster(t, 2)
	d := newOperator(t, c.Addr, "")
	spare := []string{c.Agent("c2").NodeID}
	d.run(d.plan(actions.Eligibility{Nodes: spare}), actions.Verified)
	expect(t, "c2", c.Node("c2").SchedulingEligibility, api.NodeSchedulingIneligible)
	job := slowToStop("ledger", "")
	old := deploy(c, job)
	c.Drain("c1", time.Hour)
	c.AwaitBlocked(job)

	warnings := func() string {
		return strings.Join(d.plan(actions.Eligibility{Nodes: spare, Eligible: true}).Warnings, "\n")
	}
	harness.Await(t, "the warning", func() bool { return strings.Contains(warnings(), "a second copy of ledger.app[0]") })

	d.run(d.plan(actions.Kill{Allocs: []string{old.ID}}), actions.Verified)
	harness.Await(t, "the warning to go", func() bool { return warnings() == "" })
	d.run(d.fix(rules.MakeEligible), actions.Verified)
	c.AwaitRunning(job, 1)
}
