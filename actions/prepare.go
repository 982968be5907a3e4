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
)

// readsAtOnce keeps Prepare well below an agent's limit on connections.
const readsAtOnce = 4

// wants is what a draft found that only the server can tell it.
type wants struct {
	allocs      []string         // to be read by ID
	directories []*cluster.Alloc // whose nodes may have collected them already
	summaries   []cluster.JobKey // to be compared with their allocations
	moves       []cluster.JobKey // to be planned without the nodes in avoid
	avoid       []string
	revert      *Revert
}

// facts are the server's answers.
type facts struct {
	read        bool
	permissions nomad.Permissions

	mu        sync.Mutex
	allocs    map[string]*cluster.Alloc // nil for one that Nomad does not know
	collected map[string]bool           // by allocation
	drift     map[cluster.JobKey]string
	moves     map[cluster.JobKey]trial
	version   *jobVersion
}

func (f *facts) note(write func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	write()
}

// Prepare makes a plan that can be run. To what Draft knows it adds exact specs,
// the scheduler's view of a drain, the proofs of a cleanup and the token's
// permissions. It changes nothing. What goes wrong becomes the plan's Refusal.
func (e *Executor) Prepare(ctx context.Context, snap *cluster.Snapshot, req Request) *Plan {
	p := newPlanner(snap, req, e.client.Now(), &facts{})
	if !snap.Link.Current() {
		return p.finish()
	}
	known, err := e.gather(ctx, snap, &p.wants)
	if err != nil {
		p.refuse("cannot check the plan: %v", err)
		return p.finish()
	}
	p = newPlanner(snap, req, e.client.Now(), known)
	if e.opts.ReadOnly && !e.opts.DryRun && p.Changes() {
		p.refuse("%s", readOnlyReason)
	}
	p.checkPermissions()
	p.Prepared = true
	return p.finish()
}

func (e *Executor) gather(ctx context.Context, snap *cluster.Snapshot, w *wants) (*facts, error) {
	f := &facts{
		read: true, allocs: map[string]*cluster.Alloc{}, collected: map[string]bool{},
		drift: map[cluster.JobKey]string{}, moves: map[cluster.JobKey]trial{},
	}
	var err error
	if f.permissions, err = e.client.Permissions(ctx); err != nil {
		return nil, err
	}
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	slices.Sort(w.allocs)
	for _, id := range slices.Compact(w.allocs) {
		reads.Go(func() error {
			defer crash.Guard()
			a, err := e.client.Alloc(readCtx, id)
			if err != nil && !nomad.IsNotFound(err) {
				return fmt.Errorf("read allocation %s: %w", cluster.ShortID(id), err)
			}
			f.note(func() { f.allocs[id] = a })
			return nil
		})
	}
	for _, job := range w.moves {
		reads.Go(func() error {
			defer crash.Guard()
			result := tryMove(readCtx, e.client, job, w.avoid, f.permissions)
			f.note(func() { f.moves[job] = result })
			return readCtx.Err()
		})
	}
	if w.revert != nil {
		reads.Go(func() (err error) {
			defer crash.Guard()
			f.version, err = readVersion(readCtx, e.client, *w.revert)
			return err
		})
	}
	if len(w.summaries) > 0 {
		reads.Go(func() error {
			defer crash.Guard()
			return findDrift(readCtx, e.client, snap, w.summaries, f)
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	findCollected(ctx, e.client, w.directories, f)
	return f, ctx.Err()
}

// reading is a small snapshot made of consistent reads, so that the executor
// can ask it what the planner asked the mirror.
type reading struct {
	*cluster.Builder
	client *nomad.Client
}

func newReading(client *nomad.Client) reading { return reading{cluster.NewBuilder(), client} }

// job reads a job with its evaluations and deployments. One that is gone is left out.
func (r reading) job(ctx context.Context, key cluster.JobKey) error {
	job, err := r.client.Job(ctx, key)
	if nomad.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	r.PutJob(job)
	evals, err := r.client.JobEvals(ctx, key)
	if err != nil {
		return err
	}
	deployments, err := r.client.JobDeployments(ctx, key)
	each(evals, r.PutEval)
	each(deployments, r.PutDeployment)
	return err
}

func (r reading) jobAllocs(ctx context.Context, key cluster.JobKey) error {
	allocs, err := r.client.JobAllocs(ctx, key)
	each(allocs, r.PutAlloc)
	return err
}

func (r reading) node(ctx context.Context, id string) error {
	node, err := r.client.Node(ctx, id)
	if err == nil {
		r.PutNode(node)
	}
	return err
}

func (r reading) nodeAllocs(ctx context.Context, id string) error {
	allocs, err := r.client.NodeAllocs(ctx, id)
	each(allocs, r.PutAlloc)
	return err
}

func each[T any](list []T, use func(T)) {
	for _, item := range list {
		use(item)
	}
}
