package actions

import (
	"context"
	"sync"
	"time"

	"drover/cluster"
	"drover/rules"
)

// nodeMemory is what a run has seen on a node. Garbage collection and job purges
// remove allocations whose processes still run, so a list alone proves nothing.
type nodeMemory struct {
	access    *cluster.Access
	seen      map[string]*cluster.Alloc // each that was seen before its end, as last seen
	seenOrder []string
	// untracedPurges came before the first read, and may have taken work of this node.
	untracedPurges []cluster.Purge
	// drainedEarlier were moved off by the latest drain before the run began.
	drainedEarlier []*cluster.Alloc
	// movesRereadAt is when the moves that were done were last read again.
	movesRereadAt time.Time

	// vanishedAt is when this run first missed each allocation that vanished alive.
	vanishedAt map[string]time.Time
	notes      cluster.NodeNotes
	// startedSuccessors are the replacements that need no disk from here, by the ID that they replace.
	startedSuccessors map[string]*cluster.Alloc

	moves map[string]move // by the ID of the allocation that left

	judgedAt     time.Time
	blocker      cluster.PowerOffBlocker
	blockedSince time.Time
	emptySince   time.Time // while it is still draining
	wasNudged    bool      // since then

	stallFinding   *rules.Finding
	stallCheckedAt time.Time
}

// nodeMemories are a run's, by node ID. Only one step at a time works on a node.
type nodeMemories struct {
	mu   sync.Mutex
	byID map[string]*nodeMemory
}

// nodeMemory is what the run has seen on the step's node.
func (s *stepRun) nodeMemory() *nodeMemory {
	nodes := &s.run.nodes
	nodes.mu.Lock()
	defer nodes.mu.Unlock()
	if nodes.byID == nil {
		nodes.byID = map[string]*nodeMemory{}
	}
	if nodes.byID[s.Target.ID] == nil {
		nodes.byID[s.Target.ID] = &nodeMemory{
			vanishedAt: map[string]time.Time{}, startedSuccessors: map[string]*cluster.Alloc{}, moves: map[string]move{},
		}
	}
	return nodes.byID[s.Target.ID]
}

// remember notes a node's allocations, and returns those that vanished alive.
func (m *nodeMemory) remember(allocs []*cluster.Alloc) (vanished []*cluster.Alloc) {
	if m.seen == nil {
		m.seen = map[string]*cluster.Alloc{}
	}
	isListed := map[string]bool{}
	for _, a := range allocs {
		isListed[a.ID] = true
		if m.seen[a.ID] == nil && a.HasNoProcesses() {
			continue
		}
		if m.seen[a.ID] == nil {
			m.seenOrder = append(m.seenOrder, a.ID)
		}
		m.seen[a.ID] = a
	}
	return filter(m.seenAllocs(), func(a *cluster.Alloc) bool { return !isListed[a.ID] && !a.HasNoProcesses() })
}

func (m *nodeMemory) seenAllocs() []*cluster.Alloc {
	return mapSlice(m.seenOrder, func(id string) *cluster.Alloc { return m.seen[id] })
}

// allocsDrainedEarlier finds what a drain has already taken off a node that is not
// back in service. A run that takes over from another must verify those too.
func allocsDrainedEarlier(n *cluster.Node, allocs []*cluster.Alloc) []*cluster.Alloc {
	if n.Eligible || n.LastDrain.Status == "" {
		return nil
	}
	return filter(allocs, func(a *cluster.Alloc) bool {
		return a.HasNoProcesses() && a.ShouldMigrate && !a.Modified.Before(n.LastDrain.StartedAt)
	})
}

// readNodeAndAllocs reads the step's node and then its allocations. In that
// order, a node that takes no work cannot have received any that the list lacks.
func (s *stepRun) readNodeAndAllocs(ctx context.Context) (*cluster.Snapshot, error) {
	return s.readNodeInto(ctx, newFreshSnapshot(s.client))
}

func (s *stepRun) readNodeInto(ctx context.Context, fresh freshSnapshot) (*cluster.Snapshot, error) {
	memory := s.nodeMemory()
	nodeID := s.Target.ID
	if memory.access == nil {
		access, err := s.client.Access(ctx)
		if err != nil {
			return nil, err
		}
		memory.access = &access
	}
	fresh.Access = *memory.access
	if err := fresh.readNode(ctx, nodeID); err != nil {
		return nil, err
	}
	if err := fresh.readNodeAllocs(ctx, nodeID); err != nil {
		return nil, err
	}
	allocs := fresh.Snapshot().NodeAllocs(nodeID)
	if memory.seen == nil {
		s.traceEarlierPurges(ctx)
		memory.drainedEarlier = allocsDrainedEarlier(fresh.Node(nodeID), allocs)
	}
	for _, a := range memory.remember(allocs) {
		if memory.vanishedAt[a.ID].IsZero() {
			memory.vanishedAt[a.ID] = s.client.ServerTime()
		}
		fresh.AddGhostAlloc(cluster.GhostAlloc{Alloc: a, VanishedAt: memory.vanishedAt[a.ID]})
	}
	if mirrored := s.run.executor.latestSnapshot(); mirrored != nil {
		for _, vanished := range mirrored.GhostAllocs() {
			if vanished.Alloc.NodeID == nodeID {
				fresh.AddGhostAlloc(vanished)
			}
		}
	}
	s.keepNotes(fresh.Snapshot())
	for _, a := range filter(allocs, s.isIgnoredSystemAlloc) {
		fresh.RemoveAlloc(a.ID)
	}
	return fresh.Snapshot(), nil
}

// isIgnoredSystemAlloc reports whether an allocation was left running on purpose.
func (s *stepRun) isIgnoredSystemAlloc(a *cluster.Alloc) bool {
	isUnderWay := a.ClientStatus == cluster.ClientRunning || a.ClientStatus == cluster.ClientPending
	isRunningOn := isUnderWay && !a.IsMeantToStop() && !a.ShouldMigrate
	return s.Args.IgnoreSystem && a.JobType == cluster.SystemJob && isRunningOn
}
