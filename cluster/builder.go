package cluster

import (
	"cmp"
	"slices"
)

// maxGhostAllocs bounds the memory of allocations that vanished alive.
const maxGhostAllocs = 5000

// Builder makes one snapshot after another, sharing what did not change. It
// belongs to one goroutine, and a record given to it must not change afterwards.
//
// A Table reads and writes the records of any kind. The methods here that name
// a kind are shorthand for that.
type Builder struct {
	Status
	next            Snapshot
	hasChanged      bool        // since the last snapshot
	hasUsageChanged bool        // since the last snapshot
	writtenTables   []reindexer // since the last snapshot
	lastEventSeq    uint64
}

// reindexer is a Table of any kind.
type reindexer interface{ reindex(*Snapshot) }

// NewBuilder starts an empty cluster that is live and wholly readable, with
// Nomad's default settings.
func NewBuilder() *Builder {
	return &Builder{Status: Status{
		Connection: Connection{State: Live},
		Access:     Access{Namespaces: []string{DefaultNamespace}, AllNamespaces: true, CanReadNodes: true},
		Settings:   DefaultSettings(),
	}}
}

// Alloc finds an allocation as it stands now.
func (b *Builder) Alloc(id string) *Alloc { return b.next.Alloc(id) }

// Node finds a node as it stands now.
func (b *Builder) Node(id string) *Node { return b.next.Node(id) }

// Job finds a job as it stands now.
func (b *Builder) Job(key JobKey) *Job { return b.next.Job(key) }

// Service finds a registration as it stands now.
func (b *Builder) Service(id string) *Service { return b.next.Service(id) }

// PutAlloc adds or replaces an allocation.
func (b *Builder) PutAlloc(a *Alloc) { AllocTable.Put(b, a) }

// PutNode adds or replaces a node.
func (b *Builder) PutNode(n *Node) { NodeTable.Put(b, n) }

// PutJob adds or replaces a job.
func (b *Builder) PutJob(j *Job) { JobTable.Put(b, j) }

// PutEval adds or replaces an evaluation.
func (b *Builder) PutEval(e *Eval) { EvalTable.Put(b, e) }

// PutDeployment adds or replaces a deployment.
func (b *Builder) PutDeployment(d *Deployment) { DeploymentTable.Put(b, d) }

// PutService adds or replaces a registration.
func (b *Builder) PutService(s *Service) { ServiceTable.Put(b, s) }

// RemoveAlloc drops an allocation.
func (b *Builder) RemoveAlloc(id string) { AllocTable.Remove(b, id) }

// RemoveNode drops a node.
func (b *Builder) RemoveNode(id string) { NodeTable.Remove(b, id) }

// RemoveJob drops a job, and nothing that belongs to it.
func (b *Builder) RemoveJob(key JobKey) { JobTable.Remove(b, key) }

// RemoveService drops a registration.
func (b *Builder) RemoveService(id string) { ServiceTable.Remove(b, id) }

// AddGhostAlloc remembers an allocation that vanished alive.
func (b *Builder) AddGhostAlloc(ghost GhostAlloc) {
	b.next.ghostAllocs = appendBounded(b.next.ghostAllocs, ghost, maxGhostAllocs)
	b.hasChanged = true
}

// ForgetGhostAllocs drops the ghost allocations that match.
func (b *Builder) ForgetGhostAllocs(matches func(GhostAlloc) bool) {
	if slices.ContainsFunc(b.next.ghostAllocs, matches) {
		b.next.ghostAllocs = slices.DeleteFunc(slices.Clone(b.next.ghostAllocs), matches)
		b.hasChanged = true
	}
}

// AddEvent numbers an event and appends it.
func (b *Builder) AddEvent(e Event) {
	b.lastEventSeq++
	e.Seq = b.lastEventSeq
	b.next.events = appendBounded(b.next.events, &e, MaxEvents)
	b.hasChanged = true
}

// Restore replaces the events and the ghost allocations with those of another moment.
func (b *Builder) Restore(events []*Event, ghostAllocs []GhostAlloc) {
	b.next.events = slices.Clip(events)
	b.next.ghostAllocs = slices.Clip(ghostAllocs)
	b.hasChanged = true
}

// appendBounded appends an item and keeps the last limit items. It writes only
// past the end of what earlier snapshots hold.
func appendBounded[T any](list []T, item T, limit int) []T {
	list = append(list, item)
	return list[max(0, len(list)-limit):]
}

// Snapshot returns the cluster as it stands now.
func (b *Builder) Snapshot() *Snapshot {
	if b.hasChanged {
		b.reindex()
		b.next.Revision++
		b.hasChanged = false
	}
	if b.hasUsageChanged {
		b.next.Usage.Revision++
		b.hasUsageChanged = false
	}
	s := b.next
	s.Status = b.Status
	s.events = slices.Clip(s.events)
	s.ghostAllocs = slices.Clip(s.ghostAllocs)
	return &s
}

func (b *Builder) reindex() {
	s := &b.next
	nodesChanged := s.nodes.byJob.pending != nil
	for _, table := range b.writtenTables {
		table.reindex(s)
	}
	b.writtenTables = b.writtenTables[:0]
	s.allocsByNode.applyPending(s.Revision, AllocTable, cmp.Compare)
	if nodesChanged {
		s.drainingNodeIDs = drainingNodeIDs(s.Nodes())
	}
}

func drainingNodeIDs(nodes []*Node) []string {
	var ids []string
	for _, n := range nodes {
		if n.Draining {
			ids = append(ids, n.ID)
		}
	}
	slices.Sort(ids)
	return ids
}
