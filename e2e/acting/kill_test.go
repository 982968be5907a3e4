package acting

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/e2e/harness"
	"drover/sandbox"
)

func TestKillPicksTheRemedyForThePhase(t *testing.T) {
	c := startCluster(t, 1)
	proxy := harness.NewProxy(t, c.Addr)
	signals := func(id string) int { return len(proxy.Requests("/v1/client/allocation/" + id + "/signal")) }

	scenario(t, c, "meant to run", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "web"}
		id := deploy(c, job).ID
		droverVia(c, proxy).Run("kill", "web.app[0]", "-yes").Expect(1, "it is meant to run")
		expectNoChanges(t, proxy)
		stopJobs(c, job)
		droverVia(c, proxy).Run("kill", id[:8], "-yes").Expect(0, "it has ended already", "Nothing to do")
	})

	for name, job := range map[string]sandbox.Job{
		"group delay": {Name: "group", Edit: func(j *api.Job) { j.TaskGroups[0].ShutdownDelay = new(time.Hour) }, Service: "group"},
		"task delay":  {Name: "task", ShutdownDelay: time.Hour},
	} {
		scenario(t, c, name, func(t *testing.T, c *harness.Cluster) {
			job.Script = sandbox.TracedScript(0)
			id := deploy(c, job).ID
			c.Stop(job)
			if awaitStatus(c, job, id, "stop", ""); job.ShutdownDelay > 0 {
				awaitEvent(c, job, "Killing")
			}

			droverVia(c, proxy).Run("kill", id, "-yes").Expect(0, "shutdown_delay", "for another", "cut the shutdown_delay", "no_shutdown_delay=true")

			expect(t, "the task", words(c.Trace(job.Name)), "main start, main signal, main exit")
			expect(t, "ended", len(c.Allocs(job).WithStatus("stop", "complete")), 1)
		})
	}

	scenario(t, c, "a leader that has exited is not blamed", func(_ *testing.T, c *harness.Cluster) {
		// The servers go on showing the leader as running until its sibling has died.
		job := sandbox.Job{Name: "led", Tasks: []sandbox.Task{
			{Name: "leader", Leader: true, KillTimeout: time.Second},
			{Name: "regular", Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour},
		}}
		id := deploy(c, job).ID
		c.Stop(job)
		c.Drover().RunUntil(func(r harness.Result) bool {
			return strings.Contains(r.Stdout, "waiting for task regular to exit; Nomad kills it in")
		},
			"kill", id, "-dry-run")
		c.Drover().Run("kill", id, "-yes").Expect(0)
	})

	scenario(t, c, "the executor ends before it answers", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "hasty", Tasks: []sandbox.Task{
			{Name: "leader", Leader: true, Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour},
			{Name: "regular", Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour},
		}}
		id := deploy(c, job).ID
		c.Stop(job)
		awaitEvent(c, job, "Killing")
		// Nomad loses this race only now and then.
		defer proxy.Answer("/v1/client/allocation/"+id+"/signal", func(w http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			r.Header.Del("Accept-Encoding")
			if proxy.Forward(reply, r); reply.Code == http.StatusOK {
				http.Error(w, harness.ExecutorGoneMessage, http.StatusInternalServerError)
			} else {
				http.Error(w, reply.Body.String(), reply.Code)
			}
		})()

		droverVia(c, proxy).Run("kill", id, "-yes").Expect(0)
		expect(t, "ended", len(c.Allocs(job).WithStatus("stop", "complete")), 1)
	})

	scenario(t, c, "signalled and not exiting", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "deaf", Tasks: []sandbox.Task{
			{Name: "leader", Leader: true, Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour},
			{Name: "regular", Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour},
			{Name: "sidecar", Script: sandbox.TracedScript(0), Hook: "prestart", Sidecar: true},
			{Name: "poststop", Script: sandbox.TracedOnceScript, Hook: "poststop"},
		}}
		id := deploy(c, job).ID
		c.Stop(job)
		awaitEvent(c, job, "Killing")

		r := reportOf(droverVia(c, proxy).Run("kill", "deaf.app[0]", "-yes", "-json").Expect(0))

		expect(t, "the first step", r.Plan.Steps[0].Op, actions.OpKillTask)
		expect(t, "the first two steps", stepStates(r.Result.Steps[:2]), "done done")
		if signals(id) < 2 {
			t.Fatalf("got %d signals, want one for each task that ignores its own", signals(id))
		}
		var exits []string
		for _, m := range r.Result.Order {
			if m.Event == "exited" {
				exits = append(exits, m.Task)
			}
		}
		expect(t, "the exits", strings.Join(exits, " "), "leader regular sidecar poststop")
		expect(t, "the others", words(c.Trace("deaf")), "sidecar start, sidecar signal, sidecar exit, poststop start, poststop exit")
	})
}
