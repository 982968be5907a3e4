package investigate

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func timelineFollowsTheChain(t *testing.T, c *harness.Cluster) {
	job := failingJob("relay", 7, "dropped the baton")
	job.Reschedule = &api.ReschedulePolicy{
		Attempts: new(1), Interval: new(time.Hour), Delay: new(5 * time.Second), DelayFunction: new("constant"), Unlimited: new(false),
	}
	submitJob(t, c, job)
	allocs := awaitFailed(c, job, 2)
	first, second := allocs[0], allocs[1]
	screen := openOnAlloc(c.Drover(), second)

	screen.Press("enter")
	screen.Await("timeline of relay.app[0]", "[ previous "+first.ID[:8])
	awaitInOrder(screen, "to replace "+first.ID[:8], "started", "exited with code 7", "will not be restarted")
	screen.Press("[")
	screen.Await("] next "+second.ID[:8], "got a replacement, "+second.ID[:8])
	screen.Press("l")
	screen.Await("dropped the baton", first.ID[:8]+" on")
	screen.Press("]")
	screen.Await("dropped the baton", "[ previous "+first.ID[:8])

	screen = openView(c.Drover(), "4", "relay")
	screen.Resize(160, 45)
	screen.Press("t")
	awaitInOrder(screen, "ran because the job was submitted", "of version 0 began", "task main exited with code 7",
		"to replace "+first.ID[:8], "task main exited with code 7")
}

func timelineListsTasksInOrder(t *testing.T, c *harness.Cluster) {
	job := sandbox.Job{Name: "cast", Tasks: []sandbox.Task{
		{Name: "api", Leader: true, ShutdownDelay: time.Second, KillTimeout: 45 * time.Second},
		{Name: "bye", Hook: "poststop", Script: sandbox.SucceedScript},
		{Name: "migrate", Hook: "prestart", Script: sandbox.SucceedScript},
	}}
	a := startJob(t, c, job)[0]
	c.Stop(job)
	c.AwaitAllocs(job, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("stop", "complete")) == 1 })
	screen := openOnAlloc(c.Drover(), a)

	screen.Press("enter")
	awaitInOrder(screen, "SHUTDOWN_DELAY", "KILL_TIMEOUT", "migrate", "prestart", "api", "leader", "1s", "45s", "bye", "poststop")
	answerPrompt(screen, "f", "told | started")
	awaitInOrder(screen, "KILL_TIMEOUT", "poststop", "migrate", "started", "api", "started", "was told to stop, with 45s to exit", "bye", "started")
}

func TestNodeTimelineTellsOfADrainByDrover(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{TLS: true})
	job := sandbox.Job{Name: "mover"}
	c.Deploy(job)
	node := c.Allocs(job)[0].NodeName
	d := c.Drover()
	screen := openView(d, "3", node)
	screen.Resize(160, 45)
	screen.Press("t")
	awaitInOrder(screen, "joined the cluster", "was placed on "+node)

	// On a node, a shell always asks where. This one goes through mutual TLS.
	screen.Press("s")
	screen.AwaitLine("▌", "mover.app[0] main")
	screen.Press("enter")
	if wouldExecCrashTask(c) {
		screen.Await(wouldCrash)
	} else {
		screen.Await("Shell in task main")
		runInShell(screen, "exit 4", "the shell exited with code 4")
	}

	d.Run("drain", "-yes", node).Expect(0)
	awaitInOrder(screen, "Drain "+node, "was told to stop", "safe to power off")
	screen.Await("began to drain", "got a replacement", "called complete by Nomad")
}

func timelineTellsWhatChanged(t *testing.T, c *harness.Cluster) {
	job := sandbox.Job{Name: "evolving", Env: map[string]string{"PASSWORD": "hunter1"}}
	submitJob(t, c, job)
	c.AwaitDeployed(job)
	screen := openView(c.Drover(), "4", job.Name)
	screen.Resize(160, 45)
	screen.Press("t")
	awaitInOrder(screen, "version 0 was submitted", "became healthy", "of version 0 succeeded")

	job.MemoryMB, job.Env["PASSWORD"] = 48, "hunter2"
	c.Submit(job)
	screen.AwaitLine("version 1 was submitted", "app.main.Env[PASSWORD] edited", "app.main.Resources.MemoryMB 32 → 48")
	if strings.Contains(screen.RawOutput(), "hunter") {
		screen.Fatalf("a value from the environment was shown")
	}
}
