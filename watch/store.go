package watch

import (
	"context"
	"iter"
	"slices"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// store is the mirror's data. It outlives sessions, and belongs to one goroutine.
type store struct {
	*cluster.Builder
	published *cluster.Snapshot
	now       func() time.Time

	allocs      *table[string, cluster.Alloc]
	nodes       *table[string, cluster.Node]
	jobs        *table[cluster.JobKey, cluster.Job]
	evals       *table[string, cluster.Eval]
	deployments *table[string, cluster.Deployment]
	services    *table[string, cluster.Service]

	wanted wishlist
	// lacksTasks holds the allocations whose newest word came from a light list.
	lacksTasks map[string]struct{}

	listedOnce bool // until then nothing is news
	unwatched  bool // changes are being found by comparison, not seen as they happen
}

// whole adapts a listing that has only one form.
func whole[R any](list func(*nomad.Client, context.Context, func(*R)) (uint64, error)) func(context.Context, *nomad.Client, bool, func(*R)) (uint64, error) {
	return func(ctx context.Context, c *nomad.Client, _ bool, row func(*R)) (uint64, error) {
		return list(c, ctx, row)
	}
}

func newStore(now func() time.Time) *store {
	s := &store{Builder: cluster.NewBuilder(), now: now, lacksTasks: map[string]struct{}{}}
	s.allocs = &table[string, cluster.Alloc]{
		store: s, find: (*cluster.Snapshot).Alloc, rows: (*cluster.Snapshot).Allocs, get: s.Alloc, put: s.putAlloc, drop: s.dropAlloc,
		list: func(ctx context.Context, c *nomad.Client, full bool, row func(*cluster.Alloc)) (uint64, error) {
			return c.Allocs(ctx, !full, row)
		},
		about: func(a *cluster.Alloc) (string, string, uint64) { return a.ID, a.Namespace, a.ModifyIndex },
	}
	s.nodes = &table[string, cluster.Node]{
		store: s, list: whole((*nomad.Client).Nodes), find: (*cluster.Snapshot).Node, get: s.Node, put: s.putNode, drop: s.dropNode,
		rows:  func(c *cluster.Snapshot) iter.Seq[*cluster.Node] { return slices.Values(c.Nodes()) },
		about: func(n *cluster.Node) (string, string, uint64) { return n.ID, "", n.ModifyIndex },
	}
	s.jobs = &table[cluster.JobKey, cluster.Job]{
		store: s, list: whole((*nomad.Client).Jobs), find: (*cluster.Snapshot).Job, get: s.Job, put: s.putJob, drop: s.dropJob,
		rows:  func(c *cluster.Snapshot) iter.Seq[*cluster.Job] { return slices.Values(c.Jobs()) },
		about: func(j *cluster.Job) (cluster.JobKey, string, uint64) { return j.Key(), j.Namespace, j.ModifyIndex },
	}
	s.evals = &table[string, cluster.Eval]{
		store: s, list: whole((*nomad.Client).Evals), find: (*cluster.Snapshot).Eval, rows: (*cluster.Snapshot).Evals, get: func(id string) *cluster.Eval { return cluster.EvalTable.Current(s.Builder, id) },
		about: func(e *cluster.Eval) (string, string, uint64) { return e.ID, e.Namespace, e.ModifyIndex },
		put:   func(old, e *cluster.Eval, _ source) { s.PutEval(e); s.tell(evalNews(old, e)) },
		drop:  func(e *cluster.Eval) { cluster.EvalTable.Remove(s.Builder, e.ID) },
	}
	s.deployments = &table[string, cluster.Deployment]{
		store: s, list: whole((*nomad.Client).Deployments), find: (*cluster.Snapshot).Deployment, rows: (*cluster.Snapshot).Deployments, get: func(id string) *cluster.Deployment { return cluster.DeploymentTable.Current(s.Builder, id) },
		about: func(d *cluster.Deployment) (string, string, uint64) { return d.ID, d.Namespace, d.ModifyIndex },
		put:   func(old, d *cluster.Deployment, _ source) { s.PutDeployment(d); s.tell(deploymentNews(old, d)) },
		drop:  func(d *cluster.Deployment) { cluster.DeploymentTable.Remove(s.Builder, d.ID) },
	}
	s.services = &table[string, cluster.Service]{
		store: s, list: whole((*nomad.Client).Services), find: (*cluster.Snapshot).Service, rows: (*cluster.Snapshot).Services, get: s.Service,
		about: func(v *cluster.Service) (string, string, uint64) { return v.ID, v.Namespace, v.ModifyIndex },
		put:   s.putService, drop: s.dropService,
	}
	return s
}

func (s *store) table(kind cluster.Kind) lister {
	switch kind {
	case cluster.KindAlloc:
		return s.allocs
	case cluster.KindNode:
		return s.nodes
	case cluster.KindJob:
		return s.jobs
	case cluster.KindEval:
		return s.evals
	case cluster.KindDeployment:
		return s.deployments
	default:
		return s.services
	}
}

// snapshot returns the data as it stands.
func (s *store) snapshot() *cluster.Snapshot {
	s.forgetOldGhosts()
	s.published = s.Snapshot()
	return s.published
}

// readable reports whether rows of a namespace belong in the mirror. Nodes have none.
func (s *store) readable(namespace string) bool {
	if namespace == "" {
		return s.Access.Nodes
	}
	_, found := slices.BinarySearch(s.Access.Namespaces, namespace)
	return found
}

// begin prepares for the first lists of a session.
func (s *store) begin(access cluster.Access) {
	s.Access, s.unwatched = access, true
	s.wanted.restart()
	s.nodes.reset(access.Nodes)
	for _, t := range []lister{s.jobs, s.evals, s.deployments, s.services, s.allocs} {
		t.reset(len(access.Namespaces) > 0)
	}
}

// settle follows the first lists of a session.
func (s *store) settle(streaming bool) {
	s.unwatched = !streaming
	if !s.listedOnce {
		s.listedOnce = true
		s.tellRecentPast()
	}
}

// apply takes in one event.
func (s *store) apply(u nomad.Update) {
	from := fromEvent
	if u.Planned {
		from = fromPlan
	}
	switch {
	case u.Alloc != nil:
		if u.Alloc.Ended() && s.Alloc(u.Alloc.ID) == nil {
			// A list that showed it gone overtook the news that it had ended.
			s.ForgetVanishedAllocs(func(g cluster.Ghost) bool { return g.Alloc.ID == u.Alloc.ID })
		}
		s.allocs.event(u.Alloc, u.Index, u.Removed, from)
	case u.NodeEcho:
		s.nodes.echoed = max(s.nodes.echoed, u.Index)
	case u.Node != nil:
		s.nodes.event(u.Node, u.Index, u.Removed, from)
	case u.Job != nil:
		s.jobs.event(u.Job, u.Index, u.Removed, from)
	case u.Eval != nil:
		s.evals.event(u.Eval, u.Index, u.Removed, from)
	case u.Deployment != nil:
		s.deployments.event(u.Deployment, u.Index, u.Removed, from)
	case u.Service != nil:
		s.services.event(u.Service, u.Index, u.Removed, from)
	}
}
