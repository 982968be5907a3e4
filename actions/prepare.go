package actions

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
	"drover/rules"
)

// maxParallelReads keeps Prepare well below an agent's limit on connections.
const maxParallelReads = 4

// wantedReads is what a draft found that only the server can tell it.
type wantedReads struct {
	roll         *cluster.RollRecord // whose owner and end this machine may know of
	allocs       []string            // to be read by ID
	directories  []*cluster.Alloc    // whose nodes may have collected them already
	summaries    []cluster.JobKey    // to be compared with their allocations
	movingJobs   []cluster.JobKey    // to be planned without drainedNodes
	drainedNodes []string
	versionsOf   *cluster.JobKey // the job whose versions are to be read
	groups       []groupKey      // whose copies are to be asked whether they serve
}

// serverFacts are the server's answers to wantedReads.
type serverFacts struct {
	isRead      bool // false in a draft
	permissions nomad.Permissions
	roll        rollFacts
	grace       rules.Grace // the executor's
	serving     *servingReading

	mu           sync.Mutex
	allocs       map[string]*cluster.Alloc // nil for one that Nomad does not know
	isCollected  map[string]bool           // by allocation ID
	summaryDrift map[cluster.JobKey]string
	moves        map[cluster.JobKey]schedulerDryRun
	versions     []*nomad.StoredJob // newest first
}

func (f *serverFacts) update(write func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	write()
}

// Prepare makes a plan that can be run. To what Draft knows it adds exact specs, who serves,
// the scheduler's view of a drain, the proofs of a cleanup and the token's
// permissions. It changes nothing. What goes wrong becomes the plan's Refusal.
func (e *Executor) Prepare(ctx context.Context, snap *cluster.Snapshot, req Request) *Plan {
	plan := e.prepare(ctx, snap, req)
	plan.Cluster = e.client.Name()
	plan.Region = cluster.Clean(e.client.Region())
	return plan
}

func (e *Executor) prepare(ctx context.Context, snap *cluster.Snapshot, req Request) *Plan {
	p := planRequest(snap, req, e.client.ServerTime(), &serverFacts{})
	if !snap.Connection.IsCurrent() {
		return p.finish()
	}
	facts, err := e.readFacts(ctx, snap, &p.toRead)
	if err != nil {
		p.refuse("cannot check the plan: %v", err)
		return p.finish()
	}
	p = planRequest(snap, req, e.client.ServerTime(), facts)
	if e.opts.ReadOnly && !e.opts.DryRun && p.HasChanges() {
		p.refuse("%s", readOnlyReason)
	}
	p.checkPermissions()
	p.Prepared = true
	return p.finish()
}

func (e *Executor) readFacts(ctx context.Context, snap *cluster.Snapshot, wanted *wantedReads) (*serverFacts, error) {
	permissions, err := e.client.Permissions(ctx)
	if err != nil {
		return nil, err
	}
	facts := &serverFacts{
		isRead:       true,
		permissions:  permissions,
		grace:        e.opts.Grace,
		allocs:       map[string]*cluster.Alloc{},
		isCollected:  map[string]bool{},
		summaryDrift: map[cluster.JobKey]string{},
		moves:        map[cluster.JobKey]schedulerDryRun{},
	}
	if wanted.roll != nil {
		facts.roll = e.readRollFacts(wanted.roll)
	}
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(maxParallelReads)
	start := func(read func() error) {
		reads.Go(func() error {
			defer crash.Guard()
			return read()
		})
	}
	slices.Sort(wanted.allocs)
	for _, id := range slices.Compact(wanted.allocs) {
		start(func() error { return facts.readAlloc(readCtx, e.client, id) })
	}
	for _, job := range wanted.movingJobs {
		start(func() error { return facts.readMove(readCtx, e.client, job, wanted.drainedNodes) })
	}
	if wanted.versionsOf != nil {
		start(func() error { return facts.readVersions(readCtx, e.client, *wanted.versionsOf) })
	}
	if len(wanted.summaries) > 0 {
		start(func() error { return facts.readSummaryDrift(readCtx, e.client, snap, wanted.summaries) })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	facts.readCollected(ctx, e.client, wanted.directories)
	facts.serving, err = e.newServingReader().read(ctx, wanted.groups)
	return facts, err
}

func (f *serverFacts) readAlloc(ctx context.Context, client *nomad.Client, id string) error {
	a, err := client.Alloc(ctx, id)
	if err != nil && !nomad.IsNotFound(err) {
		return fmt.Errorf("read allocation %s: %w", cluster.ShortID(id), err)
	}
	f.update(func() { f.allocs[id] = a })
	return nil
}
