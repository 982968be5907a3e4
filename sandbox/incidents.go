package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"
)

// Incident is a state that a cluster of default clients can be brought into,
// and that then lasts for most of an hour.
type Incident struct {
	// Name finishes the sentence "staging ...".
	Name string
	// Job is the name of the job that it is about.
	Job   string
	stage func(context.Context, *Cluster, Job) error
}

// The incidents. Any of them can be staged alone. Together they need three clients.
var (
	// DrainWithNoRoom drains c1, where both copies of ledger run. The one node with
	// room is the last client, which is ineligible; making it eligible ends the stall.
	// It needs two clients or three. With three, a job called warehouse fills c2.
	DrainWithNoRoom = Incident{
		Name:  "a drain with nowhere to go",
		Job:   "ledger",
		stage: stageDrain,
	}
	// BlockedPlacement submits transcoder, which needs more memory than any node has.
	BlockedPlacement = Incident{
		Name:  "a job that fits on no node",
		Job:   "transcoder",
		stage: stageBlocked,
	}
	// SlowStop updates archiver. The old allocation ignores its stop signal, and
	// the new one stays pending behind it.
	SlowStop = Incident{
		Name:  "a slow stop that holds its replacement",
		Job:   "archiver",
		stage: stageSlowStop,
	}
	// HealthyJob runs two copies of payments-reconciler, each with a leader
	// "worker" and a sidecar "proxy". Both write logs.
	HealthyJob = Incident{
		Name:  "a healthy job with a leader and a sidecar",
		Job:   "payments-reconciler",
		stage: stageHealthy,
	}
)

// Stage sets up the incidents, all at once, and returns when each can be seen.
func (c *Cluster) Stage(ctx context.Context, incidents ...Incident) error {
	if len(c.Clients) == 0 {
		return errors.New("cannot stage an incident without a client")
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, incident := range incidents {
		c.options.Progress.printf("staging %s", incident.Name)
		group.Go(func() error {
			if err := c.stageUnlessTaskFails(ctx, incident); err != nil {
				return fmt.Errorf("cannot stage %s: %w", incident.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// stageUnlessTaskFails gives up with Nomad's reason as soon as a task fails, which none
// should. That happens where raw_exec cannot work, as for a user with no passwd entry.
func (c *Cluster) stageUnlessTaskFails(ctx context.Context, incident Incident) error {
	job := Job{Name: incident.Job}
	ctx, cancel := context.WithCancel(ctx)
	taskFailure := make(chan error, 1)
	go func() {
		defer cancel()
		taskFailure <- c.awaitTaskFailure(ctx, job)
	}()
	err := incident.stage(ctx, c, job)
	cancel()
	return cmp.Or(<-taskFailure, err)
}

// awaitTaskFailure returns why an allocation of the job failed, or nil if the context ends first.
func (c *Cluster) awaitTaskFailure(ctx context.Context, job Job) error {
	allocs, _ := c.AwaitAllocs(ctx, job, "a failure", func(allocs Allocs) bool {
		return len(allocs.WithStatus("", "failed")) > 0
	})
	failed := allocs.WithStatus("", "failed")
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%s failed: %s", failed[0].Name, failureMessage(failed[0]))
}

// failureMessage quotes the last event that explains a failed task. It does not use
// drover's own classifier, because the tests judge that by this package.
func failureMessage(alloc *api.AllocationListStub) string {
	message := alloc.ClientDescription
	for _, task := range alloc.TaskStates {
		for _, event := range task.Events {
			if task.Failed && explainsFailure(event) {
				message = event.DisplayMessage
			}
		}
	}
	return message
}

func explainsFailure(event *api.TaskEvent) bool {
	switch event.Type {
	case api.TaskDriverFailure, api.TaskTerminated:
		return true
	case api.TaskNotRestarting:
		return false // It fails the task, but speaks only of the restart policy.
	default:
		return event.FailsTask
	}
}

// undrainedClient is a client that DrainWithNoRoom leaves alone, if there are three.
func (c *Cluster) undrainedClient() string { return c.Clients[min(1, len(c.Clients)-1)].Name }

func stageDrain(ctx context.Context, c *Cluster, ledger Job) error {
	if n := len(c.Clients); n != 2 && n != 3 {
		return fmt.Errorf("it needs two or three clients, not %d", n)
	}
	if err := c.SetEligible(ctx, c.Clients[len(c.Clients)-1].Name, false); err != nil {
		return err
	}
	var jobs []Job
	if len(c.Clients) == 3 {
		warehouse := Job{Name: "warehouse", Group: "db", Node: "c2", MemoryMB: 3000}
		if err := c.Submit(ctx, warehouse); err != nil {
			return err
		}
		isPlaced := func(allocs Allocs) bool { return len(allocs) > 0 }
		if _, err := c.AwaitAllocs(ctx, warehouse, "a placement", isPlaced); err != nil {
			return err
		}
		jobs = append(jobs, warehouse)
	}
	ledger.Group = "db"
	ledger.Count = 2
	ledger.MemoryMB = 1500
	ledger.Script = `echo "ledger $NOMAD_ALLOC_INDEX is accepting writes"; ` + IdleScript
	if err := c.Submit(ctx, ledger); err != nil {
		return err
	}
	for _, job := range append(jobs, ledger) {
		if err := c.AwaitDeployed(ctx, job); err != nil {
			return err
		}
	}
	if err := c.Drain(ctx, "c1", time.Hour); err != nil {
		return err
	}
	isStalled := func(allocs Allocs) bool {
		return len(allocs.WithStatus("stop", "complete")) == 1 && len(allocs.Running().OnNode("c1")) == 1
	}
	if _, err := c.AwaitAllocs(ctx, ledger, "one copy stopped and one held", isStalled); err != nil {
		return err
	}
	return c.AwaitBlocked(ctx, ledger)
}

func stageBlocked(ctx context.Context, c *Cluster, job Job) error {
	job.Group = "encode"
	job.MemoryMB = 6000
	if err := c.Submit(ctx, job); err != nil {
		return err
	}
	return c.AwaitBlocked(ctx, job)
}

func stageSlowStop(ctx context.Context, c *Cluster, job Job) error {
	job.Group = "store"
	job.Node = c.undrainedClient()
	job.MemoryMB = 128
	job.KillTimeout = time.Hour
	job.Script = `trap 'echo "told to stop; waiting for an upload that never ends" >&2' INT TERM
echo "archiver $RELEASE is up"
while true; do sleep 86400 & wait $!; done`
	job.Env = map[string]string{"RELEASE": "4.1"}
	if err := c.Deploy(ctx, job); err != nil {
		return err
	}
	job.Script = `echo "archiver $RELEASE is up"; ` + IdleScript
	job.Env = map[string]string{"RELEASE": "4.2"}
	if err := c.Submit(ctx, job); err != nil {
		return err
	}
	_, err := c.AwaitAllocs(ctx, job, "the new allocation to wait for the old", func(allocs Allocs) bool {
		stopping := allocs.WithStatus("stop", "running").WithEvent("Killing")
		return len(stopping) == 1 && len(allocs.WithStatus("run", "pending")) == 1
	})
	return err
}

const workerScript = `log() { echo "$(date -u +%H:%M:%S) $*"; }
trap 'log "INFO  finishing the open batch"; sleep 1; log "INFO  stopped"; exit 0' INT TERM
log "INFO  worker $NOMAD_ALLOC_INDEX connected through the proxy"
batch=$((4100 + 500 * NOMAD_ALLOC_INDEX))
while true; do
  batch=$((batch + 1))
  log "INFO  batch $batch: matched $((batch * 37 % 90 + 10)) payments in $((batch * 53 % 400 + 40)) ms"
  if [ $((batch % 7)) = 0 ]; then log "WARN  batch $batch: the bank answered 503, trying again" >&2; fi
  sleep 2 & wait $!
done`

const proxyScript = `trap 'echo "closing connections"; exit 0' INT TERM
n=0
while true; do
  n=$((n + 1))
  echo "$(date -u +%H:%M:%S) GET /statements?page=$n 200 $((n * 29 % 80 + 5))ms"
  sleep 3 & wait $!
done`

func stageHealthy(ctx context.Context, c *Cluster, job Job) error {
	job.Group = "app"
	job.Count = 2
	job.Node = c.undrainedClient()
	job.Service = job.Name
	job.Tasks = []Task{
		{Name: "worker", Script: workerScript, MemoryMB: 96, Leader: true, ShutdownDelay: 2 * time.Second},
		{Name: "proxy", Script: proxyScript, Hook: "prestart", Sidecar: true},
	}
	return c.Deploy(ctx, job)
}
