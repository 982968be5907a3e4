package actions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// noFit begins the refusal of a drain whose work has nowhere to go.
const noFit = "the work will not fit elsewhere"

// trial is the scheduler's view of one job without the nodes to be drained.
type trial struct {
	unchecked string            // why there is none
	failures  map[string]string // why a group cannot be placed, by group
}

// checkFit adds up all the work that must move, which sees jobs compete for the
// same room, and asks the scheduler about each job, which sees everything else.
func checkFit(p *planner, nodes []*cluster.Node, refuse bool) {
	var ids []string
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	moving := mustMove(p.snap, ids)
	if refuse && len(moving) > 0 {
		checkScheduler(p)
	}
	p.wants.avoid = ids
	misfits := localMisfits(p.snap, ids)
	var refused, unchecked []string
	for _, a := range moving {
		p.wants.moves = appendNew(p.wants.moves, a.Job())
		switch t := p.facts.moves[a.Job()]; {
		case t.failures[a.Group] != "":
			refused = appendNew(refused, groupName(a)+": "+t.failures[a.Group])
		case t.unchecked != "":
			unchecked = appendNew(unchecked, t.unchecked)
		}
	}
	if len(misfits) == 0 {
		misfits = refused
	}
	switch {
	case len(misfits) > 0:
		p.Fit = WillNotFit
		if reason := noFit + ": " + strings.Join(misfits, "; "); refuse {
			p.object("%s", reason)
		} else {
			p.warn("As things stand, %s.", reason)
		}
		p.warn("Work with nowhere to go is stopped all the same. If room appears while it is stopping, two copies may run at once.")
	case len(p.snap.Incomplete()) > 0 || !p.snap.Access.AllNamespaces:
		p.Fit = NotChecked
		p.warn("Whether the work fits elsewhere is not checked in full: drover cannot see all that uses the nodes.")
	default:
		p.Fit = NoObstacle
		if len(moving) > 0 {
			p.expect("Room elsewhere: no obstacle found.")
		}
	}
	if len(unchecked) > 0 && p.Fit != WillNotFit {
		p.warn("The scheduler's own view is not checked: %s.", listOf(unchecked))
	}
}

// mustMove lists the work that needs room elsewhere. Batch work is awaited and
// system work stays behind.
func mustMove(snap *cluster.Snapshot, nodeIDs []string) []*cluster.Alloc {
	var moving []*cluster.Alloc
	for _, id := range nodeIDs {
		moving = append(moving, where(snap.NodeAllocs(id), func(a *cluster.Alloc) bool {
			job := snap.Job(a.Job())
			return a.JobType == cluster.ServiceJob && !a.Terminal() && !a.MeantToStop() && job != nil && !job.Stop
		})...)
	}
	return moving
}

// localMisfits packs the work of some nodes onto the others, largest first, and
// explains each group that is left over.
func localMisfits(snap *cluster.Snapshot, nodeIDs []string) []string {
	room := rules.NewRoom(snap)
	each(nodeIDs, room.Close)
	// What other drains are about to move wants the same room.
	var others []string
	for _, n := range snap.Nodes() {
		if n.Draining && !slices.Contains(nodeIDs, n.ID) {
			others = append(others, n.ID)
		}
	}
	var groups, misfits []string
	placed := map[string]bool{}
	for _, ids := range [][]string{others, nodeIDs} {
		moving := mustMove(snap, ids)
		slices.SortStableFunc(moving, func(x, y *cluster.Alloc) int {
			return cmp.Or(cmp.Compare(y.Resources.MemoryMB, x.Resources.MemoryMB), cmp.Compare(y.Resources.CPU, x.Resources.CPU))
		})
		each(moving, room.Release)
		for _, a := range moving {
			job := snap.Job(a.Job())
			group := job.Group(a.Group)
			node, fit := room.Choose(job, group)
			if node != nil {
				room.Place(job, group, node)
				placed[groupName(a)] = true
			} else if fit.Fits == cluster.No && slices.Contains(nodeIDs, a.NodeID) && !slices.Contains(groups, groupName(a)) {
				groups = append(groups, groupName(a))
				misfits = append(misfits, explainMisfit(room, job, group, a, slices.Sorted(maps.Keys(placed))))
			}
		}
	}
	const most = 3
	if len(misfits) > most+1 {
		return append(misfits[:most], "nor is there room for "+listOf(groups[most:]))
	}
	return misfits
}

func explainMisfit(room *rules.Room, job *cluster.Job, group *cluster.Group, a *cluster.Alloc, placed []string) string {
	text := cluster.Qualify(a.Name, a.Namespace) + " has nowhere to go"
	if len(placed) > 0 {
		text += " after what moves of " + listOf(placed)
	}
	return text + " (" + strings.Join(room.Explain(job, group), "; ") + ")"
}

// tryMove plans a job with a constraint against the nodes. The altered job goes
// to the plan endpoint alone, which stores nothing.
func tryMove(ctx context.Context, client *nomad.Client, key cluster.JobKey, avoid []string, may nomad.Permissions) trial {
	if (need{"submit-job", "plan-job", key.Namespace}).heldBy(may) == cluster.No {
		return trial{unchecked: "this token lacks submit-job in namespace " + key.Namespace}
	}
	var job api.Job
	if err := client.Get(ctx, nomad.JobPath(key.ID), nomad.InNamespace(key.Namespace), &job); err != nil || job.ID == nil || *job.ID != key.ID {
		return trial{unchecked: key.String() + " cannot be read whole"}
	}
	for _, id := range avoid {
		job.Constrain(api.NewConstraint("${node.unique.id}", "!=", id))
	}
	// Left as it is, a plan tries only the first batch of an update, or its canaries.
	for _, g := range job.TaskGroups {
		if g.Update != nil && g.Count != nil {
			g.Update.MaxParallel, g.Update.Canary, g.Update.AutoPromote = new(max(*g.Count, 1)), new(0), new(false)
		}
	}
	var reply struct {
		FailedTGAllocs map[string]*api.AllocationMetric
	}
	if err := client.Ask(ctx, nomad.JobPath(key.ID)+"/plan", nomad.InNamespace(key.Namespace), api.JobPlanRequest{Job: &job}, &reply); err != nil {
		return trial{unchecked: key.String() + " (" + err.Error() + ")"}
	}
	t := trial{failures: map[string]string{}}
	for group, m := range reply.FailedTGAllocs {
		maps.DeleteFunc(m.ConstraintFiltered, func(constraint string, _ int) bool {
			return slices.ContainsFunc(avoid, func(id string) bool { return strings.Contains(constraint, id) })
		})
		t.failures[group] = placementWords(cluster.PlacementFailure{
			Filtered: tallies(m.ConstraintFiltered), Exhausted: tallies(m.DimensionExhausted), Quotas: m.QuotaExhausted,
		})
	}
	return t
}

func tallies(counts map[string]int) []cluster.Tally {
	var list []cluster.Tally
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, cluster.Tally{Name: name, Nodes: counts[name]})
	}
	return list
}

// placementWords gives the scheduler's own reasons for placing nothing.
func placementWords(f cluster.PlacementFailure) string {
	var reasons []string
	for _, t := range f.Exhausted {
		reasons = append(reasons, "too little "+t.Name+" on "+human.Count(t.Nodes, "node"))
	}
	for _, t := range f.Filtered {
		reasons = append(reasons, t.Name+" rules out "+human.Count(t.Nodes, "node"))
	}
	for _, quota := range f.Quotas {
		reasons = append(reasons, "its quota is used up ("+quota+")")
	}
	if len(reasons) == 0 {
		return "no other node can take it"
	}
	return listOf(reasons)
}
