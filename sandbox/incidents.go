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
	DrainWithNoRoom = Incident{"a drain with nowhere to go", "ledger", stageDrain}
	// BlockedPlacement submits transcoder, which needs more memory than any node has.
	BlockedPlacement = Incident{"a job that fits on no node", "transcoder", stageBlocked}
	// SlowStop updates archiver. The old allocation ignores its stop signal, and
	// the new one stays pending behind it.
	SlowStop = Incident{"a slow stop that holds its replacement", "archiver", stageSlowStop}
	// HealthyJob runs two copies of payments-reconciler, each with a leader
	// "worker" and a sidecar "proxy". Both write logs.
	HealthyJob = Incident{"a healthy job with a leader and a sidecar", "payments-reconciler", stageHealthy}
)

// Stage brings the incidents about, all at once, and returns when each can be seen.
func (c *Cluster) Stage(ctx context.Context, incidents ...Incident) error {
	if len(c.Clients) == 0 {
		return errors.New("cannot stage an incident without a client")
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, incident := range incidents {
		c.options.Progress.say("staging %s", incident.Name)
		group.Go(func() error {
			if err := c.stage(ctx, incident); err != nil {
				return fmt.Errorf("cannot stage %s: %w", incident.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// stage gives up with Nomad's reason as soon as a task fails, which none should.
// That happens where raw_exec cannot work, as for a user with no passwd entry.
func (c *Cluster) stage(ctx context.Context, incident Incident) error {
	job := Job{Name: incident.Job}
	staging, stop := context.WithCancel(ctx)
	failure := make(chan error, 1)
	go func() {
		defer stop()
		allocs, _ := c.AwaitAllocs(staging, job, "a failure", func(l Allocs) bool { return len(l.Status("", "failed")) > 0 })
		failure <- whyFailed(allocs.Status("", "failed"))
	}()
	err := incident.stage(staging, c, job)
	stop()
	return cmp.Or(<-failure, err)
}

func whyFailed(failed Allocs) error {
	if len(failed) == 0 {
		return nil
	}
	why := failed[0].ClientDescription
	for _, task := range failed[0].TaskStates {
		for _, event := range task.Events {
			if task.Failed && event.Type != api.TaskNotRestarting && (event.FailsTask || event.Type == api.TaskDriverFailure || event.Type == api.TaskTerminated) {
				why = event.DisplayMessage
			}
		}
	}
	return fmt.Errorf("%s failed: %s", failed[0].Name, why)
}

// bystander is a client that DrainWithNoRoom leaves alone, if there are three.
func (c *Cluster) bystander() string { return c.Clients[min(1, len(c.Clients)-1)].Name }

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
		if _, err := c.AwaitAllocs(ctx, warehouse, "a placement", func(l Allocs) bool { return len(l) > 0 }); err != nil {
			return err
		}
		jobs = append(jobs, warehouse)
	}
	ledger.Group, ledger.Count, ledger.MemoryMB = "db", 2, 1500
	ledger.Script = `echo "ledger $NOMAD_ALLOC_INDEX is accepting writes"; ` + Idle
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
	if _, err := c.AwaitAllocs(ctx, ledger, "one copy stopped and one held", func(l Allocs) bool {
		return len(l.Status("stop", "complete")) == 1 && len(l.Running().On("c1")) == 1
	}); err != nil {
		return err
	}
	return c.AwaitBlocked(ctx, ledger)
}

func stageBlocked(ctx context.Context, c *Cluster, job Job) error {
	job.Group, job.MemoryMB = "encode", 6000
	if err := c.Submit(ctx, job); err != nil {
		return err
	}
	return c.AwaitBlocked(ctx, job)
}

func stageSlowStop(ctx context.Context, c *Cluster, job Job) error {
	job.Group, job.Node, job.MemoryMB, job.KillTimeout = "store", c.bystander(), 128, time.Hour
	job.Script = `trap 'echo "told to stop; waiting for an upload that never ends" >&2' INT TERM
echo "archiver $RELEASE is up"
while true; do sleep 86400 & wait $!; done`
	job.Env = map[string]string{"RELEASE": "4.1"}
	if err := c.Deploy(ctx, job); err != nil {
		return err
	}
	job.Script, job.Env = `echo "archiver $RELEASE is up"; `+Idle, map[string]string{"RELEASE": "4.2"}
	if err := c.Submit(ctx, job); err != nil {
		return err
	}
	_, err := c.AwaitAllocs(ctx, job, "the new allocation to wait for the old", func(l Allocs) bool {
		return len(l.Status("stop", "running").WithEvent("Killing")) == 1 && len(l.Status("run", "pending")) == 1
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
	job.Group, job.Count, job.Node, job.Service = "app", 2, c.bystander(), job.Name
	job.Tasks = []Task{
		{Name: "worker", Script: workerScript, MemoryMB: 96, Leader: true, ShutdownDelay: 2 * time.Second},
		{Name: "proxy", Script: proxyScript, Hook: "prestart", Sidecar: true},
	}
	return c.Deploy(ctx, job)
}
