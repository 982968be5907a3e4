package cluster

import (
	"cmp"
	"slices"
	"time"

	"drover/human"
)

// maxGhosts bounds the memory of allocations that vanished alive.
const maxGhosts = 5000

// Builder makes one snapshot after another, sharing what did not change. It
// belongs to one goroutine, and a record given to it must not change afterwards.
type Builder struct {
	Status
	next    Snapshot
	changed bool
	seq     uint64

	allocsByJob      changes[JobKey, Alloc]
	allocsByNode     changes[string, Alloc]
	evalsByJob       changes[JobKey, Eval]
	deploymentsByJob changes[JobKey, Deployment]
	servicesByJob    changes[JobKey, Service]
	nodes            map[string]*Node
	jobs             map[string]*Job
}

// NewBuilder starts an empty cluster that is live and wholly readable, with
// Nomad's default settings.
func NewBuilder() *Builder {
	return &Builder{
		Status: Status{
			Link:     Link{State: Live},
			Access:   Access{Namespaces: []string{DefaultNamespace}, AllNamespaces: true, Nodes: true},
			Settings: DefaultSettings(),
		},
		nodes: map[string]*Node{},
		jobs:  map[string]*Job{},
	}
}

// DefaultSettings are those of a server that configures nothing.
func DefaultSettings() Settings {
	return Settings{EvalGC: time.Hour, BatchEvalGC: 24 * time.Hour, JobGC: 4 * time.Hour}
}

// Alloc finds an allocation as it stands now.
func (b *Builder) Alloc(id string) *Alloc { return b.next.Alloc(id) }

// Node finds a node as it stands now.
func (b *Builder) Node(id string) *Node { return b.next.Node(id) }

// Job finds a job as it stands now.
func (b *Builder) Job(key JobKey) *Job { return b.next.Job(key) }

// Eval finds an evaluation as it stands now.
func (b *Builder) Eval(id string) *Eval { return b.next.Eval(id) }

// Deployment finds a deployment as it stands now.
func (b *Builder) Deployment(id string) *Deployment { return b.next.Deployment(id) }

// Service finds a registration as it stands now.
func (b *Builder) Service(id string) *Service { return b.next.Service(id) }

// PutAlloc adds or replaces an allocation.
func (b *Builder) PutAlloc(a *Alloc) {
	if old := b.Alloc(a.ID); old != nil && (old.Job() != a.Job() || old.NodeID != a.NodeID) {
		b.RemoveAlloc(a.ID)
	}
	b.next.allocs.put(a.ID, a)
	b.allocsByJob.note(a.Job(), a.ID, a)
	b.allocsByNode.note(a.NodeID, a.ID, a)
	b.changed = true
}

// RemoveAlloc drops an allocation.
func (b *Builder) RemoveAlloc(id string) {
	if old := b.Alloc(id); old != nil {
		b.allocsByNode.note(old.NodeID, id, nil)
		setOwned(b, &b.next.allocs, &b.allocsByJob, id, nil)
	}
}

// PutEval adds or replaces an evaluation.
func (b *Builder) PutEval(e *Eval) { setOwned(b, &b.next.evals, &b.evalsByJob, e.ID, e) }

// RemoveEval drops an evaluation.
func (b *Builder) RemoveEval(id string) { setOwned(b, &b.next.evals, &b.evalsByJob, id, nil) }

// PutDeployment adds or replaces a deployment.
func (b *Builder) PutDeployment(d *Deployment) {
	setOwned(b, &b.next.deployments, &b.deploymentsByJob, d.ID, d)
}

// RemoveDeployment drops a deployment.
func (b *Builder) RemoveDeployment(id string) {
	setOwned(b, &b.next.deployments, &b.deploymentsByJob, id, nil)
}

// PutService adds or replaces a registration.
func (b *Builder) PutService(s *Service) { setOwned(b, &b.next.services, &b.servicesByJob, s.ID, s) }

// RemoveService drops a registration.
func (b *Builder) RemoveService(id string) { setOwned(b, &b.next.services, &b.servicesByJob, id, nil) }

// owned is a record that belongs to a job.
type owned[V any] interface {
	*V
	Job() JobKey
}

// setOwned stores a record, or with nil removes it.
func setOwned[V any, P owned[V]](b *Builder, t *table[string, P], byJob *changes[JobKey, V], id string, record P) {
	if old := t.get(id); old != nil {
		byJob.note(old.Job(), id, nil)
		t.remove(id)
		b.changed = true
	}
	if record != nil {
		byJob.note(record.Job(), id, record)
		t.put(id, record)
		b.changed = true
	}
}

// PutNode adds or replaces a node.
func (b *Builder) PutNode(n *Node) {
	b.next.nodes.put(n.ID, n)
	b.nodes[n.ID], b.changed = n, true
}

// RemoveNode drops a node.
func (b *Builder) RemoveNode(id string) {
	b.next.nodes.remove(id)
	b.nodes[id], b.changed = nil, true
}

// PutJob adds or replaces a job.
func (b *Builder) PutJob(j *Job) {
	b.next.jobs.put(j.Key(), j)
	b.jobs[j.Key().Path()], b.changed = j, true
}

// RemoveJob drops a job, and nothing that belongs to it.
func (b *Builder) RemoveJob(key JobKey) {
	b.next.jobs.remove(key)
	b.jobs[key.Path()], b.changed = nil, true
}

// AddGhost remembers an allocation that vanished alive.
func (b *Builder) AddGhost(g Ghost) {
	b.next.ghosts, b.changed = appendBounded(b.next.ghosts, g, maxGhosts), true
}

// ForgetGhosts drops the ghosts that forget picks.
func (b *Builder) ForgetGhosts(forget func(Ghost) bool) {
	if slices.ContainsFunc(b.next.ghosts, forget) {
		b.next.ghosts, b.changed = slices.DeleteFunc(slices.Clone(b.next.ghosts), forget), true
	}
}

// AddEvent numbers an event and appends it.
func (b *Builder) AddEvent(e Event) {
	b.seq++
	e.Seq = b.seq
	b.next.events, b.changed = appendBounded(b.next.events, &e, MaxEvents), true
}

// appendBounded writes only past the end of what earlier snapshots hold.
func appendBounded[T any](list []T, item T, limit int) []T {
	list = append(list, item)
	return list[max(0, len(list)-limit):]
}

// Snapshot returns the cluster as it stands now.
func (b *Builder) Snapshot() *Snapshot {
	if b.changed {
		b.reindex()
		b.next.Revision++
		b.changed = false
	}
	s := b.next
	s.Status = b.Status
	s.events, s.ghosts = slices.Clip(s.events), slices.Clip(s.ghosts)
	return &s
}

func (b *Builder) reindex() {
	s := &b.next
	allocID := func(a *Alloc) string { return a.ID }
	b.allocsByJob.applyTo(&s.allocsByJob, allocID, compareAllocs, JobKey.Compare)
	b.allocsByNode.applyTo(&s.allocsByNode, allocID, compareAllocs, cmp.Compare)
	b.evalsByJob.applyTo(&s.evalsByJob, func(e *Eval) string { return e.ID }, func(x, y *Eval) int {
		return cmp.Or(cmp.Compare(y.CreateIndex, x.CreateIndex), cmp.Compare(x.ID, y.ID))
	}, JobKey.Compare)
	b.deploymentsByJob.applyTo(&s.deploymentsByJob, func(d *Deployment) string { return d.ID }, func(x, y *Deployment) int {
		return cmp.Or(cmp.Compare(y.CreateIndex, x.CreateIndex), cmp.Compare(x.ID, y.ID))
	}, JobKey.Compare)
	b.servicesByJob.applyTo(&s.servicesByJob, func(v *Service) string { return v.ID }, func(x, y *Service) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.ID, y.ID))
	}, JobKey.Compare)
	if len(b.nodes) > 0 {
		s.nodeList = merge(s.nodeList, b.nodes, func(n *Node) string { return n.ID }, func(x, y *Node) int {
			return cmp.Or(human.CompareNames(x.Name, y.Name), cmp.Compare(x.ID, y.ID))
		})
		b.nodes, s.draining = map[string]*Node{}, nil
		for _, n := range s.nodeList {
			if n.Draining {
				s.draining = append(s.draining, n.ID)
			}
		}
		slices.Sort(s.draining)
	}
	if len(b.jobs) > 0 {
		s.jobList = merge(s.jobList, b.jobs, func(j *Job) string { return j.Key().Path() }, func(x, y *Job) int {
			return x.Key().Compare(y.Key())
		})
		b.jobs = map[string]*Job{}
	}
	s.allocs.freeze()
	s.nodes.freeze()
	s.jobs.freeze()
	s.evals.freeze()
	s.deployments.freeze()
	s.services.freeze()
}

func compareAllocs(x, y *Alloc) int {
	if c := x.Job().Compare(y.Job()); c != 0 {
		return c
	}
	// Within a group the shorter name has the lower index.
	return cmp.Or(cmp.Compare(x.Group, y.Group), cmp.Compare(len(x.Name), len(y.Name)), cmp.Compare(x.Name, y.Name),
		cmp.Compare(y.CreateIndex, x.CreateIndex), cmp.Compare(x.ID, y.ID))
}
