package acting

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/e2e/harness"
	"drover/sandbox"
)

func TestNothingIsSentWithoutLeave(t *testing.T) {
	c := startCluster(t, 2)
	done := finished(c, "done")
	slow := slowToStop("slow", "c1")
	deployOn(c, "c1", sandbox.Job{Name: "web"}, slow)
	c.Stop(slow)
	awaitEvent(c, slow, "Killing")
	c.Stop(sandbox.Job{Name: "done"})
	d, proxy := droverViaNewProxy(t, c)
	commands := [][]string{
		{"drain", "c1"}, {"drain", "c1", "-force"}, {"restart", "web"}, {"restart", "web", "-mode", "in-place"},
		{"kill", "slow.app[0]"}, {"cleanup"}, {"cleanup", done.NodeName}, {"cleanup", "-purge-jobs"},
	}
	for _, command := range commands {
		d.Run(append(command, "-dry-run", "-yes")...).Expect(0, "Steps", "dry run")
		d.Run(append(command, "-read-only", "-yes")...).Expect(1, "read-only", "Nothing was changed")
	}
	d.With("DROVER_READ_ONLY=1").Run("cleanup", "-yes").Expect(1, "read-only")
	expect(t, "a dry run's status", reportOf(d.Run("cleanup", "-read-only", "-dry-run", "-json").Expect(0, "gc-alloc")).Status, "dry-run")

	d.Stdin = "y\n"
	d.Run("restart", "web").Expect(1, "no terminal", "-yes")
	for _, answer := range []string{"\n", "n\n", "yep\n", "\x03", "\x04"} {
		screen := d.Open(100, 60, "restart", "web")
		screen.Await("Restart web by replacement? [y/N]")
		screen.Type(answer)
		expect(t, "the exit code", screen.Wait(), 1)
		screen.Await("Nothing was changed")
	}

	blocked := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(blocked, nil, 0o600))
	d.With("XDG_STATE_HOME="+blocked).Run("cleanup", "-yes").Expect(1, "cannot write the audit log", "XDG_STATE_HOME", "Nothing was changed")

	expectNoChanges(t, proxy)
	expect(t, "the directory", hasDirectory(c, done), true)
	if _, err := os.Stat(auditPath(d)); err == nil {
		t.Fatal("the audit log records a change that was never made")
	}

	// The proxy would have seen them.
	screen := d.Open(100, 60, "cleanup")
	screen.Await("[y/N]")
	screen.Type("y\n")
	expect(t, "the exit code", screen.Wait(), 0)
	expect(t, "the calls", strings.Join(changeRequests(proxy), ", "), "GET /v1/client/allocation/"+done.ID+"/gc")
}

func TestBadUsageSendsNothing(t *testing.T) {
	t.Parallel()
	for says, args := range map[string][]string{
		"one or more nodes":            {"drain"},
		"is a variable unset":          {"cleanup", ""},
		"-force cannot go with":        {"drain", "c1", "-force", "-deadline", "1h"},
		"-cancel cannot go with":       {"drain", "c1", "-cancel", "-force"},
		"-deadline must be above zero": {"drain", "c1", "-deadline", "0s"},
		"needs a unit":                 {"drain", "c1", "-deadline", "90"},
		"-detach takes one node":       {"drain", "c1", "c2", "-detach"},
		"goes with -cancel":            {"drain", "c1", "-keep-ineligible"},
		"takes one node;":              {"wait", "c1", "c2"},
		"use replace or in-place":      {"restart", "web", "-mode", "inplace"},
		"-batch must be":               {"restart", "web", "-batch", "0"},
		"-group is empty":              {"restart", "web", "-group", ""},
		"takes one allocation":         {"kill"},
		"the kinds are":                {"cleanup", "-only", "logs"},
		"covers the whole cluster":     {"cleanup", "c1", "-system-gc"},
	} {
		r := harness.NewDrover(t).Run(append(args, "-json")...).Expect(2, says)
		expect(t, "the status", reportOf(r).Status, "error")
	}
	harness.NewDrover(t).Run("wait", "c1").Expect(1, "cannot reach Nomad")
}

func TestATargetThatChangedIsLeftAlone(t *testing.T) {
	c := startCluster(t, 2)
	proxy := harness.NewProxy(t, c.Addr)
	d := newOperator(t, proxy.URL, "")
	job := sandbox.Job{Name: "web"}
	old := deploy(c, job)
	c1 := []string{c.Agent("c1").NodeID}
	halts := func(plan *actions.Plan, why string) {
		t.Helper()
		result := d.run(plan, actions.Halted)
		expectText(t, result.Summary, "changed since the plan", why)
		expect(t, "steps not done", result.Count(actions.NotDone), len(plan.Steps))
		expectNoChanges(t, proxy)
	}

	inPlace, replace := d.plan(actions.Restart{Job: key(job), Mode: actions.InPlace}), d.plan(actions.Restart{Job: key(job)})
	harness.Must(t, c.API.Allocations().Restart(&api.Allocation{ID: old.ID}, "main", nil))
	c.AwaitAllocs(job, "the restart", func(l sandbox.Allocs) bool {
		return l[0].TaskStates["main"].Restarts == 1 && l[0].TaskStates["main"].State == "running"
	})
	halts(inPlace, "task main has been restarted")

	c.SetEligible(old.NodeName, false)
	halts(replace, "takes no new work")
	c.SetEligible(old.NodeName, true)
	job.Edit = func(j *api.Job) { j.Priority = new(60) }
	c.Deploy(job)
	halts(replace, "web has been updated")
	stopJobs(c, job)
	halts(replace, "it is complete")

	purge := d.plan(actions.Cleanup{Job: key(job), Only: []actions.CleanupKind{actions.OrphanServices}, PurgeJobs: true})
	c.Submit(job)
	halts(purge, "web has been updated")

	stopJobs(c, job)
	deployOn(c, "c1", sandbox.Job{Name: "report", Type: "batch"})
	drain := d.plan(actions.Drain{Nodes: c1})
	c.Drain("c1", time.Hour)
	halts(drain, "somebody has started another drain")
	harness.Await(t, "the mirror to show the drain", func() bool { return d.mirror.Latest().Node(c1[0]).Draining })
	cancel, began := d.plan(actions.Drain{Nodes: c1, Cancel: true}), c.Node("c1").LastDrain.StartedAt
	harness.Await(t, "a later drain", func() bool {
		c.CancelDrain("c1")
		c.Drain("c1", time.Hour)
		return c.Node("c1").LastDrain.StartedAt.After(began)
	})
	halts(cancel, "somebody has started another drain")
}

func TestATimeoutIsAnUnknownOutcome(t *testing.T) {
	c := startCluster(t, 2)
	job := sandbox.Job{Name: "web", Node: "c1"}
	id := deploy(c, job).ID

	// One call arrives and its answer is lost; the other never arrives.
	d, proxy := droverViaNewProxy(t, c)
	drainPath, restartPath := "/v1/node/"+c.Agent("c2").NodeID+"/drain", "/v1/client/allocation/"+id+"/restart"
	proxy.Stall(drainPath)
	proxy.Answer(restartPath, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	drain, restart := d.Start("drain", "c2", "-yes"), d.Start("restart", "web", "-mode", "in-place", "-yes", "-json")

	drain.Wait().Expect(0, "no answer came, so drover looked, and found it done", "safe to power off: yes")
	r := reportOf(restart.Wait().Expect(1, "Outcome unknown", "it was not sent again"))

	expect(t, "the status", r.Status, "unknown")
	expect(t, "the steps", stepStates(r.Result.Steps), "unknown not-done")
	expect(t, "drain calls", len(proxy.Requests(drainPath)), 1)
	expect(t, "restart calls", len(proxy.Requests(restartPath)), 1)
	expect(t, "the restarts", c.Allocs(job)[0].TaskStates["main"].Restarts, 0)
}

func TestAnInterruptedRunSaysWhatWasDone(t *testing.T) {
	c := startCluster(t, 1)
	// begin restarts two copies that are slow to stop, so that the run stays in its first wait.
	begin := func(t *testing.T, c *harness.Cluster, name string) (args []string, check func(*harness.Drover, actions.Outcome)) {
		job := slowToStop(name, "")
		job.Count = 2
		c.Deploy(job)
		return []string{"restart", name, "-yes"}, func(d *harness.Drover, want actions.Outcome) {
			t.Helper()
			lines := readAudit(t, d)
			result := lines[len(lines)-1].Result
			expect(t, "the logged outcome", result.Outcome, want)
			expect(t, "the logged steps", stepStates(result.Steps), "done unfinished not-done not-done")
			expect(t, "copies that were stopped", len(c.Allocs(job).WithStatus("stop", "")), 1)
			c.Stop(job)
			openGate(t, c, name)
		}
	}
	const waiting = "the old copy is"

	scenario(t, c, "ctrl-c", func(t *testing.T, c *harness.Cluster) {
		args, check := begin(t, c, "interrupted")
		d := c.Drover()
		screen := d.Open(120, 70, args...)
		screen.Await(waiting)
		screen.Press("ctrl+c")
		expect(t, "the exit code", screen.Wait(), 1)
		screen.Await("Stopped: 1 of 4 steps done, 1 unfinished, 2 not done", "audit.jsonl")
		screen.AwaitLine("not done", "stop interrupted.app[1]")
		check(d, actions.Stopped)
	})

	scenario(t, c, "a hang-up", func(t *testing.T, c *harness.Cluster) {
		args, check := begin(t, c, "hungup")
		d := c.Drover()
		screen := d.Open(120, 70, args...)
		screen.Await(waiting)
		screen.HangUp()
		expect(t, "the exit code", screen.Wait(), 1)
		check(d, actions.Stopped)
	})

	scenario(t, c, "a lost server", func(t *testing.T, c *harness.Cluster) {
		args, check := begin(t, c, "cutoff")
		d, proxy := droverViaNewProxy(t, c)
		p := d.Start(args...)
		p.Await(waiting)
		proxy.Refuse("/")
		p.Wait().Expect(1, "still trying", "Could not verify", "lost the server", "What was and was not done")
		check(d, actions.Unverified)
	})
}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ACL: true})
	token := c.CreateToken("night-shift", actingPolicy(t))
	d, proxy := droverViaNewProxy(t, c)
	d = d.With("NOMAD_TOKEN=" + token.SecretID)

	// Both drovers are held at their call, by which time its line must be there.
	release := proxy.Stall("/v1/node/" + c.Agent("c1").NodeID + "/drain")
	releaseOther := proxy.Stall("/v1/node/" + c.Agent("c2").NodeID + "/drain")
	first, second := d.Start("drain", "c1", "-yes", "-m", "pasted "+token.SecretID), d.Start("drain", "c2", "-yes", "-m", "disk swap")
	harness.Await(t, "both calls", func() bool { return len(changeRequests(proxy)) == 2 })
	begun := slices.DeleteFunc(readAudit(t, d), func(l auditLine) bool { return l.Event != "step-begin" || l.Step.Op != actions.OpDrain })
	expect(t, "steps logged before their calls", len(begun), 2)
	release()
	releaseOther()
	first.Wait().Expect(0)
	second.Wait().Expect(0)

	events := map[string][]string{}
	for _, line := range readAudit(t, d) {
		if line.V != 1 || line.Token != "night-shift" || line.User == "" || line.Time.IsZero() || "http://"+line.Cluster != proxy.URL {
			t.Fatalf("a line lacks its context: %+v", line)
		}
		events[line.Run] = append(events[line.Run], line.Event)
	}
	expect(t, "runs", len(events), 2)
	for _, run := range events {
		expect(t, "a run's lines", strings.Join(run, " "), "plan"+strings.Repeat(" step-begin step-end", 3)+" result")
	}
	text, err := os.ReadFile(auditPath(d))
	harness.Must(t, err)
	expectText(t, string(text), `"message":"disk swap"`)
	if strings.Contains(string(text)+c.Node("c1").LastDrain.Meta["message"], token.SecretID) {
		t.Fatal("the token's secret was stored")
	}
	info, err := os.Stat(auditPath(d))
	harness.Must(t, err)
	expect(t, "the mode", info.Mode().Perm(), 0o600)
}
