package actions

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// nodeWork is what runs on a node, sorted by how a drain treats it.
type nodeWork struct {
	services []*cluster.Alloc // which move
	batch    []*cluster.Alloc // which is waited for
	system   []*cluster.Alloc // which stops last
	stopping []*cluster.Alloc // already

	slowestToStop *cluster.Alloc
	longestStop   time.Duration
}

func sortNodeWork(p *planner, n *cluster.Node, ignoreSystem bool) nodeWork {
	var work nodeWork
	for _, a := range filter(p.snap.NodeAllocs(n.ID), isNotTerminal) {
		switch {
		case a.IsMeantToStop():
			work.stopping = append(work.stopping, a)
		case a.JobType == cluster.SystemJob:
			work.system = append(work.system, a)
			if ignoreSystem {
				continue
			}
		case a.JobType.IsBatch():
			work.batch = append(work.batch, a)
		default:
			work.services = append(work.services, a)
		}
		if spec := p.groupSpec(a); spec != nil && rules.LongestStop(spec) > work.longestStop {
			work.slowestToStop = a
			work.longestStop = rules.LongestStop(spec)
		}
	}
	return work
}

// describeEffects says what a drain does to each kind of work on a node.
func (d Drain) describeEffects(p *planner, n *cluster.Node) {
	ignoreSystem := d.IgnoreSystem || drainIgnoresSystem(n)
	work := sortNodeWork(p, n, ignoreSystem)
	for _, a := range work.services {
		if group := p.snap.Job(a.JobKey()).Group(a.Group); group != nil {
			d.warnOfMigration(p, a, group, len(filter(work.services, groupOf(a).holds)))
		}
	}
	if !ignoreSystem {
		warnOfLastSystemCopies(p, work.system)
	}
	describe := func(allocs []*cluster.Alloc, format string) {
		if len(allocs) > 0 {
			p.addConsequence(format, n.Name, listAllocs(allocs))
		}
	}
	if d.Force {
		describe(work.services, "Stops at once on %s, whatever its migrate block says, and moves: %s.")
		if len(work.batch) > 0 {
			p.warn("Batch work on %s is stopped unfinished, and may not run again: %s.", n.Name, listAllocs(work.batch))
		}
	} else {
		describe(work.services, "Moves off %s: %s.")
		describe(work.batch, "Waited for on %s, and stopped unfinished at any deadline: %s.")
	}
	describe(work.stopping, "Already stopping on %s: %s.")
	if ignoreSystem {
		describe(work.system, "Left running on %s: %s.")
	} else {
		describe(work.system, "Stops last on %s: %s.")
	}
	if len(work.services)+len(work.batch)+len(work.system)+len(work.stopping) == 0 {
		p.addConsequence("Nothing runs on %s.", n.Name)
	}
	warnOfDataLeft(p, n, slices.Concat(work.services, work.batch))
	if work.slowestToStop != nil {
		d.addSlowestStopNotes(p, n, work)
	}
	if d.NoDeadline {
		p.warn("Without a deadline, a drain that stalls lasts for ever.")
	}
}

// warnOfMigration says where a group, with that many copies on the node, will not move one copy after another.
func (d Drain) warnOfMigration(p *planner, a *cluster.Alloc, group *cluster.Group, copiesHere int) {
	name := groupName(a)
	if group.Count == 1 {
		p.warnOfGap(a, "%s has only one copy, so there is a gap: it is down until its replacement has started.", name)
	}
	switch {
	case d.Force:
	case migratesOnlyAtDeadline(group):
		p.warn("The migrate block of %s has max_parallel = 0, so Nomad moves no copy before a deadline, and then all at once.", name)
	case migratesWithoutChecks(group) && copiesHere > group.Migrate.MaxParallel:
		p.warn("The migrate block of %s goes by task_states, so Nomad takes the next copy without waiting for any check.", name)
	}
}

// maxSystemCopiesAsked bounds the reads of a plan: a system job may have a copy on thousands of nodes.
const maxSystemCopiesAsked = 8

// warnOfLastSystemCopies announces the system jobs that will serve on no node. A drain
// promises nothing of them, and is not refused for them.
func warnOfLastSystemCopies(p *planner, stopped []*cluster.Alloc) {
	isClosed := p.nodesLeftClosed()
	for _, a := range stopped {
		group := groupOf(a)
		others := filter(p.snap.JobAllocs(group.job), func(other *cluster.Alloc) bool {
			return group.holds(other) && isMeantToRun(other) && !isClosed[other.NodeID] && other.ID != a.ID
		})
		mayServe := func(other *cluster.Alloc) bool { return p.snap.Serving(other).Answer != cluster.No }
		spec := p.groupSpec(a)
		if spec != nil && hasChecks(spec) && len(others) <= maxSystemCopiesAsked {
			mayServe = func(other *cluster.Alloc) bool { return p.serving(other).mayBeServing() }
		}
		if mayServe(a) && !slices.ContainsFunc(others, mayServe) {
			p.warn("There is a gap: %s is a system job, and no copy of it serves on another node.", group)
		}
	}
}

// nodesLeftClosed gives the IDs of the nodes that the plan so far drains, and does not open again.
func (p *planner) nodesLeftClosed() map[string]bool {
	isClosed := map[string]bool{}
	for _, s := range p.Steps {
		if s.Op == OpDrain {
			isClosed[s.Target.ID] = true
		} else if s.Op == OpReopenNode && s.Args.Eligible {
			delete(isClosed, s.Target.ID)
		}
	}
	return isClosed
}

func (d Drain) addSlowestStopNotes(p *planner, n *cluster.Node, work nodeWork) {
	p.addConsequence("The slowest stop on %s may take %s (%s).",
		n.Name, human.Duration(work.longestStop), allocName(work.slowestToStop))
	deadline := d.nomadDeadline()
	if d.Force {
		p.addConsequence("Forcing kills nothing sooner: shutdown_delay and kill_timeout still apply.")
	} else if !d.keepsDeadlineOf(n) && deadline > 0 && deadline < work.longestStop {
		p.warn("That stop may outlast the deadline, so Nomad may call the drain of %s complete while it still runs.", n.Name)
	}
}

func warnOfDataLeft(p *planner, n *cluster.Node, leaving []*cluster.Alloc) {
	var data []string
	for _, a := range leaving {
		for _, name := range p.snap.DataTiedToNode(p.freshest(a)) {
			data = appendUnique(data, name)
		}
	}
	if len(data) > 0 {
		p.warn("This data stays on %s, and does not follow the work that uses it: %s.", n.Name, shortList(data))
	}
}
