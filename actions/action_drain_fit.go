package actions

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/fit"
	"drover/nomad"
)

// noFitReason begins the refusal of a drain whose work has nowhere to go.
const noFitReason = "the work will not fit elsewhere"

// checkFit adds up all the work that must move, which sees jobs compete for the
// same room, and asks the scheduler about each job, which sees everything else.
func (d Drain) checkFit(p *planner, nodes []*cluster.Node) {
	stopsWorkSooner := slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return d.stopsWorkSooner(n, p.now) })
	nodeIDs := mapSlice(nodes, func(n *cluster.Node) string { return n.ID })
	moving := allocsToMove(p.snap, nodeIDs)
	if stopsWorkSooner && len(moving) > 0 {
		p.refuseIfBrokerPaused()
	}
	schedulerFailures, whyUnchecked := askScheduler(p, moving, nodeIDs)
	packing := packDrain(p.snap, nodeIDs)
	failures := describeStranded(packing)
	if len(failures) == 0 {
		failures = schedulerFailures
	}
	// The scheduler plans each job as if no other moved.
	wasPlanned := func(job cluster.JobKey) bool {
		isPlannedWhole := !slices.ContainsFunc(moving, func(a *cluster.Alloc) bool {
			return a.JobKey() != job || fit.KeepsOldVersion(p.snap, a)
		})
		return isPlannedWhole && p.facts.moves[job].failures != nil
	}
	doubts := describeDoubts(packing, wasPlanned)
	switch {
	case len(failures) > 0:
		p.Fit = WillNotFit
		reason := noFitReason + ": " + strings.Join(failures, "; ")
		if stopsWorkSooner {
			p.refuseUnlessAnyway("%s", reason)
		} else {
			p.warn("As things stand, %s.", reason)
		}
		p.warn("Work with nowhere to go is stopped all the same. " +
			"If room appears while it is stopping, two copies may run at once.")
	case len(p.snap.Incomplete()) > 0 || !p.snap.Access.AllNamespaces:
		p.Fit = NotChecked
		p.warn("Whether the work fits elsewhere is not checked in full: drover cannot see all that uses the nodes.")
	case len(doubts) > 0:
		p.Fit = NotChecked
		p.warn("Cannot tell whether all the work fits elsewhere: %s.", strings.Join(doubts, "; "))
	default:
		p.Fit = NoObstacle
		if len(moving) > 0 && len(packing.Evictions) == 0 {
			p.addConsequence("Room elsewhere: no obstacle found.")
		}
	}
	warnOfEvictions(p, packing)
	if len(whyUnchecked) > 0 && p.Fit != WillNotFit {
		p.warn("The scheduler's own view is not checked: %s.", shortList(whyUnchecked))
	}
}

// askScheduler has Prepare plan each moving job without the nodes, and returns
// what it has learned so far.
func askScheduler(p *planner, moving []*cluster.Alloc, nodeIDs []string) (failures, whyUnchecked []string) {
	p.toRead.drainedNodes = nodeIDs
	for _, a := range moving {
		if fit.KeepsOldVersion(p.snap, a) {
			continue // the scheduler would plan the current version
		}
		p.toRead.movingJobs = appendUnique(p.toRead.movingJobs, a.JobKey())
		dryRun := p.facts.moves[a.JobKey()]
		if failure := dryRun.failures[a.Group]; failure != "" {
			failures = appendUnique(failures, groupName(a)+": "+failure)
		} else if dryRun.whyUnchecked != "" {
			whyUnchecked = appendUnique(whyUnchecked, dryRun.whyUnchecked)
		}
	}
	return failures, whyUnchecked
}

// allocsToMove lists the work that needs room elsewhere. Batch work is awaited
// and system work stays behind.
func allocsToMove(snap *cluster.Snapshot, nodeIDs []string) []*cluster.Alloc {
	var moving []*cluster.Alloc
	for _, id := range nodeIDs {
		for _, a := range snap.NodeAllocs(id) {
			job := snap.Job(a.JobKey())
			if a.JobType == cluster.ServiceJob && isMeantToRun(a) && job != nil && !job.Stop {
				moving = append(moving, a)
			}
		}
	}
	return moving
}

// maxStrandedExplained is how many groups with nowhere to go a plan explains.
const maxStrandedExplained = 4

func packDrain(snap *cluster.Snapshot, nodeIDs []string) fit.Packing {
	sim := fit.NewSimulator(snap)
	sim.MaxExplained = maxStrandedExplained
	return sim.Drain(nodeIDs)
}

// simulateDrain packs the work of some nodes onto the others, and explains each
// group that is left over.
func simulateDrain(snap *cluster.Snapshot, nodeIDs []string) (failures []string) {
	return describeStranded(packDrain(snap, nodeIDs))
}

func describeStranded(packing fit.Packing) []string {
	explained := packing.Stranded
	if len(explained) > maxStrandedExplained {
		explained = explained[:maxStrandedExplained-1]
	}
	failures := mapSlice(explained, describeNoRoom)
	if others := packing.Stranded[len(explained):]; len(others) > 0 {
		failures = append(failures, "nor is there room for "+shortList(mapSlice(others, fit.Stranded.GroupName)))
	}
	return failures
}

func describeNoRoom(stranded fit.Stranded) string {
	name := stranded.GroupName()
	if stranded.Replaces != nil {
		name = allocName(stranded.Replaces)
	}
	text := name + " has nowhere to go"
	if len(stranded.After) > 0 && !stranded.IsPinned {
		text += " after what moves of " + shortList(stranded.After)
	}
	reasons := stranded.Explanation
	if len(reasons) == 0 {
		reasons = []string{stranded.Reason}
	}
	text += " (" + strings.Join(reasons, "; ") + ")"
	if stranded.MayPreempt {
		text += " unless preemption is on, which takes operator:read to see"
	}
	return text
}

// describeDoubts leaves out what the simulator could not check of a job that the scheduler has planned.
func describeDoubts(packing fit.Packing, wasPlanned func(cluster.JobKey) bool) []string {
	var doubts, tight []string
	for _, doubt := range packing.Doubts {
		if doubt.Unchecked == "" {
			tight = append(tight, doubt.Group)
		} else if !wasPlanned(doubt.Job) {
			doubts = append(doubts, doubt.String())
		}
	}
	doubts = doubts[:min(len(doubts), maxStrandedExplained)]
	if len(tight) > 0 {
		doubts = append(doubts, "room is tight, and whether "+shortList(tight)+" finds any depends on where Nomad puts the rest")
	}
	return doubts
}

// warnOfEvictions names the work that preemption would stop.
func warnOfEvictions(p *planner, packing fit.Packing) {
	var groups, victims, stranded []string
	for _, eviction := range packing.Evictions {
		groups = appendUnique(groups, eviction.For.GroupName())
		victims = append(victims, allocName(eviction.Alloc)+" on "+eviction.Alloc.NodeLabel())
		if eviction.HasRoom == cluster.No {
			stranded = append(stranded, allocName(eviction.Alloc))
		}
	}
	if len(victims) == 0 {
		return
	}
	p.warn("To make room for %s, Nomad will evict work of lower priority: probably %s.", shortList(groups), shortList(victims))
	if len(stranded) > 0 {
		p.warn("Once evicted, %s would have nowhere to go.", shortList(stranded))
	}
}

// schedulerDryRun is the scheduler's view of one job without the nodes to be drained.
type schedulerDryRun struct {
	whyUnchecked string            // why there is none
	failures     map[string]string // why a group cannot be placed, by group
}

func (f *serverFacts) readMove(ctx context.Context, client *nomad.Client, job cluster.JobKey, nodeIDs []string) error {
	dryRun := schedulerDryRun{whyUnchecked: "this token lacks submit-job in namespace " + job.Namespace}
	if submitJobOr("plan-job").isHeld(f.permissions, job.Namespace) != cluster.No {
		dryRun = planWithoutNodes(ctx, client, job, nodeIDs)
	}
	f.update(func() { f.moves[job] = dryRun })
	return ctx.Err()
}

// planWithoutNodes plans a job with a constraint against the nodes. The altered
// job goes to the plan endpoint alone, which stores nothing.
func planWithoutNodes(ctx context.Context, client *nomad.Client, key cluster.JobKey, nodeIDs []string) schedulerDryRun {
	path := nomad.JobPath(key.ID)
	var job api.Job
	err := client.Get(ctx, path, nomad.InNamespace(key.Namespace), &job)
	if err != nil || job.ID == nil || *job.ID != key.ID {
		return schedulerDryRun{whyUnchecked: key.String() + " cannot be read whole"}
	}
	for _, id := range nodeIDs {
		job.Constrain(api.NewConstraint("${node.unique.id}", "!=", id))
	}
	// Left as it is, a plan tries only the first batch of an update, or its canaries.
	for _, g := range job.TaskGroups {
		if g.Update != nil && g.Count != nil {
			g.Update.MaxParallel = new(max(*g.Count, 1))
			g.Update.Canary = new(0)
			g.Update.AutoPromote = new(false)
		}
	}
	var reply struct {
		FailedTGAllocs map[string]*api.AllocationMetric
	}
	err = client.DryRun(ctx, path+"/plan", nomad.InNamespace(key.Namespace), api.JobPlanRequest{Job: &job}, &reply)
	if err != nil {
		return schedulerDryRun{whyUnchecked: key.String() + " (" + err.Error() + ")"}
	}
	failures := map[string]string{}
	for group, metric := range reply.FailedTGAllocs {
		// The constraints that were added above are not the job's own reasons.
		maps.DeleteFunc(metric.ConstraintFiltered, func(constraint string, _ int) bool {
			return slices.ContainsFunc(nodeIDs, func(id string) bool { return strings.Contains(constraint, id) })
		})
		failures[group] = describePlacementFailure(cluster.PlacementFailure{
			Filtered:  sortedNodeCounts(metric.ConstraintFiltered),
			Exhausted: sortedNodeCounts(metric.DimensionExhausted),
			Quotas:    metric.QuotaExhausted,
		})
	}
	return schedulerDryRun{failures: failures}
}

func sortedNodeCounts(counts map[string]int) []cluster.NodeCount {
	return mapSlice(slices.Sorted(maps.Keys(counts)), func(name string) cluster.NodeCount {
		return cluster.NodeCount{Name: name, Nodes: counts[name]}
	})
}
