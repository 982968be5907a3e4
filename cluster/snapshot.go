// Package cluster holds drover's picture of a Nomad cluster: small records, and
// the Snapshot that indexes them.
//
// Nothing that a snapshot returns may be changed: records and slices are shared
// between snapshots and goroutines. A record that has not changed keeps its
// address, so comparing pointers finds what is new. Text is kept as Nomad sent
// it; pass it through Clean before it reaches a terminal.
package cluster

import (
	"iter"
	"slices"
)

// Snapshot is the cluster at one moment. Look-ups return nil for what it lacks.
type Snapshot struct {
	Status
	// Revision rises whenever a record changes, and only then.
	Revision uint64
	Usage    UsageReadings

	// One field for each Table.
	allocs      tableData[string, Alloc]
	nodes       tableData[string, Node]
	jobs        tableData[JobKey, Job]
	evals       tableData[string, Eval]
	deployments tableData[string, Deployment]
	services    tableData[string, Service]
	storage     storageTables
	readings    readingTables
	evidence    evidenceTables

	earlierEvents      tableData[string, EarlierEvents]
	earlierReschedules tableData[string, EarlierReschedules]
	collectedLaunches  tableData[JobKey, CollectedLaunches]

	allocsByNode    groupIndex[string, string, Alloc]
	drainingNodeIDs []string
	ghostAllocs     []GhostAlloc
	events          []*Event
}

// WithScope returns the same records narrowed to a namespace, or to none if it is empty.
func (s *Snapshot) WithScope(namespace string) *Snapshot {
	if s.Scope == namespace {
		return s
	}
	narrowed := *s
	narrowed.Scope = namespace
	return &narrowed
}

// Alloc finds an allocation by its full ID.
func (s *Snapshot) Alloc(id string) *Alloc { return s.allocs.byKey.get(id) }

// Node finds a node by its full ID.
func (s *Snapshot) Node(id string) *Node { return s.nodes.byKey.get(id) }

// Job finds a job.
func (s *Snapshot) Job(key JobKey) *Job { return s.jobs.byKey.get(key) }

// Eval finds an evaluation by its full ID.
func (s *Snapshot) Eval(id string) *Eval { return s.evals.byKey.get(id) }

// Deployment finds a deployment by its full ID.
func (s *Snapshot) Deployment(id string) *Deployment { return s.deployments.byKey.get(id) }

// Service finds a registration by its ID.
func (s *Snapshot) Service(id string) *Service { return s.services.byKey.get(id) }

// Allocs yields every allocation, job by job, in the order of JobAllocs. It
// includes those whose job is gone.
func (s *Snapshot) Allocs() iter.Seq[*Alloc] { return s.allocs.byJob.all() }

// ScopedAllocs is the part of Allocs that is in scope.
func (s *Snapshot) ScopedAllocs() iter.Seq[*Alloc] {
	return s.allocs.byJob.inGroups(func(key JobKey) bool { return s.InScope(key.Namespace) })
}

// AllocCount is the number of allocations, finished ones included.
func (s *Snapshot) AllocCount() int { return s.allocs.byKey.size }

// JobAllocs lists a job's allocations by group and index, newest first among
// those of one name.
func (s *Snapshot) JobAllocs(key JobKey) []*Alloc { return s.allocs.ofJob(key) }

// NodeAllocs lists a node's allocations in the order of Allocs.
func (s *Snapshot) NodeAllocs(id string) []*Alloc { return s.allocsByNode.groups.get(id) }

// Nodes lists the nodes by name.
func (s *Snapshot) Nodes() []*Node { return s.nodes.sorted() }

// DrainingNodeIDs lists the IDs of the nodes that drain, in order.
func (s *Snapshot) DrainingNodeIDs() []string { return s.drainingNodeIDs }

// Jobs lists the jobs by ID and namespace, so children follow their parent.
func (s *Snapshot) Jobs() []*Job { return s.jobs.sorted() }

// Evals yields every evaluation, job by job.
func (s *Snapshot) Evals() iter.Seq[*Eval] { return s.evals.byJob.all() }

// EvalCount is the number of evaluations.
func (s *Snapshot) EvalCount() int { return s.evals.byKey.size }

// JobEvals lists a job's evaluations, newest first.
func (s *Snapshot) JobEvals(key JobKey) []*Eval { return s.evals.ofJob(key) }

// Deployments yields every deployment, job by job.
func (s *Snapshot) Deployments() iter.Seq[*Deployment] { return s.deployments.byJob.all() }

// JobDeployments lists a job's deployments, newest first.
func (s *Snapshot) JobDeployments(key JobKey) []*Deployment {
	return s.deployments.ofJob(key)
}

// LatestDeployment finds a job's newest deployment, leaving out those of a
// purged job of the same name.
func (s *Snapshot) LatestDeployment(key JobKey) *Deployment {
	job := s.Job(key)
	for _, d := range s.JobDeployments(key) {
		if job == nil || d.BelongsTo(job) {
			return d
		}
	}
	return nil
}

// Services yields every registration, job by job.
func (s *Snapshot) Services() iter.Seq[*Service] { return s.services.byJob.all() }

// JobServices lists a job's registrations by name.
func (s *Snapshot) JobServices(key JobKey) []*Service { return s.services.ofJob(key) }

// GhostAllocs lists the allocations that vanished alive, oldest first.
func (s *Snapshot) GhostAllocs() []GhostAlloc { return s.ghostAllocs }

// Events lists the latest changes in the order they were seen.
func (s *Snapshot) Events() []*Event { return s.events }

// Predecessor finds the allocation that a replaces.
func (s *Snapshot) Predecessor(a *Alloc) *Alloc {
	if a.PreviousID != "" {
		return s.Alloc(a.PreviousID)
	}
	siblings := s.JobAllocs(a.JobKey())
	if i := slices.IndexFunc(siblings, func(o *Alloc) bool { return o.NextID == a.ID }); i >= 0 {
		return siblings[i]
	}
	return nil
}

// Successor finds the allocation that replaces a. It also looks for the link
// from the other end, because of Alloc.NextUnknown.
func (s *Snapshot) Successor(a *Alloc) *Alloc {
	if a.NextID != "" {
		return s.Alloc(a.NextID)
	}
	siblings := s.JobAllocs(a.JobKey())
	if i := slices.IndexFunc(siblings, func(o *Alloc) bool { return o.PreviousID == a.ID }); i >= 0 {
		return siblings[i]
	}
	return nil
}

// SpecOf finds the group that an allocation runs, or nil. Unless exact, it is
// from another version of the job and its limits may differ. The mirror reads
// the exact one for every allocation that is stopping or on an old version.
func (s *Snapshot) SpecOf(a *Alloc) (spec *Group, exact bool) {
	if a.Spec != nil {
		return a.Spec, true
	}
	job := s.Job(a.JobKey())
	spec = job.Group(a.Group)
	return spec, spec != nil && job.Spec.Version == a.JobVersion
}

// ReservedOnNode adds up the amounts that the allocations on a node hold. As in Nomad's
// scheduler, one that is stopping still counts.
func (s *Snapshot) ReservedOnNode(nodeID string) Resources {
	var sum Resources
	for _, a := range s.NodeAllocs(nodeID) {
		if !a.IsTerminal() {
			r := &a.Resources
			sum.CPU += r.CPU
			sum.MemoryMB += r.MemoryMB
			sum.DiskMB += r.DiskMB
			sum.Cores += r.Cores
		}
	}
	return sum
}
