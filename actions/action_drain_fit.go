package actions

import (
	"cmp"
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
	failures := simulateDrain(p.snap, nodeIDs)
	if len(failures) == 0 {
		failures = schedulerFailures
	}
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
	default:
		p.Fit = NoObstacle
		if len(moving) > 0 {
			p.addConsequence("Room elsewhere: no obstacle found.")
		}
	}
	if len(whyUnchecked) > 0 && p.Fit != WillNotFit {
		p.warn("The scheduler's own view is not checked: %s.", shortList(whyUnchecked))
	}
}

// askScheduler has Prepare plan each moving job without the nodes, and returns
// what it has learned so far.
func askScheduler(p *planner, moving []*cluster.Alloc, nodeIDs []string) (failures, whyUnchecked []string) {
	p.toRead.drainedNodes = nodeIDs
	for _, a := range moving {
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

func largestFirst(x, y *cluster.Alloc) int {
	return cmp.Or(cmp.Compare(y.Resources.MemoryMB, x.Resources.MemoryMB), cmp.Compare(y.Resources.CPU, x.Resources.CPU))
}

// simulateDrain packs the work of some nodes onto the others, largest first, and
// explains each group that is left over.
func simulateDrain(snap *cluster.Snapshot, nodeIDs []string) (failures []string) {
	sim := fit.NewSimulator(snap)
	for _, id := range nodeIDs {
		sim.MarkDraining(id)
	}
	// What other drains are about to move wants the same room.
	var otherDraining []string
	for _, n := range snap.Nodes() {
		if n.Draining && !slices.Contains(nodeIDs, n.ID) {
			otherDraining = append(otherDraining, n.ID)
		}
	}
	var failedGroups []string
	placedGroups := map[string]bool{}
	for _, ids := range [][]string{otherDraining, nodeIDs} {
		moving := allocsToMove(snap, ids)
		slices.SortStableFunc(moving, largestFirst)
		for _, a := range moving {
			sim.Release(a)
		}
		for _, a := range moving {
			job := snap.Job(a.JobKey())
			group := job.Group(a.Group)
			node, result := sim.BestNode(job, group)
			if node != nil {
				sim.Place(job, group, node)
				placedGroups[groupName(a)] = true
				continue
			}
			isOfThisDrain := slices.Contains(nodeIDs, a.NodeID)
			if result.Fits == cluster.No && isOfThisDrain && !slices.Contains(failedGroups, groupName(a)) {
				failedGroups = append(failedGroups, groupName(a))
				failures = append(failures, describeNoRoom(a, placedGroups, sim.Explain(job, group)))
			}
		}
	}
	const maxExplained = 3
	if len(failures) > maxExplained+1 {
		return append(failures[:maxExplained], "nor is there room for "+shortList(failedGroups[maxExplained:]))
	}
	return failures
}

func describeNoRoom(a *cluster.Alloc, placedGroups map[string]bool, reasons []string) string {
	text := allocName(a) + " has nowhere to go"
	if len(placedGroups) > 0 {
		text += " after what moves of " + shortList(slices.Sorted(maps.Keys(placedGroups)))
	}
	return text + " (" + strings.Join(reasons, "; ") + ")"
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
