package fit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"drover/bench/rig"
	"drover/cluster"
	"drover/fit"
	"drover/sandbox"
)

// maxAdded bounds the copies that a question about headroom adds.
const maxAdded = 20

type groupKey struct{ job, group string }

// A question is something that drover has answered, and that Nomad is then made to do.
type question struct {
	kind, text string
	packing    fit.Packing
	// wanted is how many copies of each group run if Nomad places everything.
	wanted map[groupKey]int
	// leaving are the allocations that Nomad must stop first.
	leaving  []string
	lost     []*cluster.Node
	carryOut func(context.Context, *rig.Rig) error
}

// ask picks a question about a case's own nodes and jobs.
func (c *testCase) ask(snap *cluster.Snapshot) *question {
	asks := []func(*cluster.Snapshot) *question{c.askAdd, c.askHeadroom, c.askReplace, c.askDrain, c.askDrain, c.askLose, c.askLose, c.askHeadroomAfterLoss}
	if q := pick(c.generator, asks...)(snap); q != nil {
		return q
	}
	return c.askAdd(snap) // there was nothing to move
}

func (c *testCase) firstGroup(snap *cluster.Snapshot) (*cluster.Job, *cluster.Group) {
	job := snap.Job(cluster.JobKey{Namespace: "default", ID: *c.jobs[0].ID})
	return job, job.Spec.Groups[0]
}

func (c *testCase) askAdd(snap *cluster.Snapshot) *question {
	job, group := c.firstGroup(snap)
	count := 1 + c.IntN(4)
	return scaleUp("add", job, group, count, fit.NewSimulator(snap).Add(job, group, count))
}

// askHeadroom tries the most copies that are said to fit, or the fewest that are said not to.
func (c *testCase) askHeadroom(snap *cluster.Snapshot) *question {
	job, group := c.firstGroup(snap)
	room := fit.NewSimulator(snap).Headroom(job, group, nil)
	switch {
	case snap.Settings.Preemption.Service && room.Sure == 0:
		return nil // headroom leaves out what evictions would free
	case room.Sure > 0 && (c.chance(60) || snap.Settings.Preemption.Service || room.Possible >= maxAdded):
		return scaleUp("headroom", job, group, min(room.Sure, maxAdded), fit.Packing{Fits: cluster.Yes})
	case room.Possible > room.Sure:
		return scaleUp("headroom", job, group, min(room.Possible, maxAdded), fit.Packing{Fits: cluster.CannotTell})
	}
	return scaleUp("headroom", job, group, room.Possible+1, fit.Packing{Fits: cluster.No})
}

func scaleUp(kind string, job *cluster.Job, group *cluster.Group, count int, packing fit.Packing) *question {
	return &question{
		kind:    kind,
		text:    fmt.Sprintf("%d more of %s.%s", count, job.ID, group.Name),
		packing: packing,
		wanted:  map[groupKey]int{{job.ID, group.Name}: group.Count + count},
		carryOut: func(ctx context.Context, r *rig.Rig) error {
			return scale(ctx, r, groupKey{job.ID, group.Name}, group.Count+count)
		},
	}
}

func scale(ctx context.Context, r *rig.Rig, key groupKey, count int) error {
	_, _, err := r.API.Jobs().Scale(key.job, key.group, &count, "", false, nil, sandbox.WriteOptions(ctx, ""))
	return err
}

// newMove is a question in which some allocations of services must be replaced.
func newMove(kind, text string, snap *cluster.Snapshot, allocs []*cluster.Alloc) *question {
	q := &question{kind: kind, text: text, wanted: map[groupKey]int{}}
	for _, a := range allocs {
		q.wanted[groupKey{a.JobID, a.Group}] = snap.Job(a.JobKey()).Group(a.Group).Count
		q.leaving = append(q.leaving, a.ID)
	}
	return q
}

func servicesOn(snap *cluster.Snapshot, nodes ...*rig.Node) []*cluster.Alloc {
	var allocs []*cluster.Alloc
	for _, n := range nodes {
		allocs = append(allocs, snap.NodeAllocs(n.ID)...)
	}
	return slices.DeleteFunc(allocs, func(a *cluster.Alloc) bool { return a.JobType != cluster.ServiceJob || a.IsTerminal() })
}

func (c *testCase) askReplace(snap *cluster.Snapshot) *question {
	allocs := servicesOn(snap, c.nodes...)
	if len(allocs) == 0 {
		return nil
	}
	a := pick(c.generator, allocs...)
	q := newMove("replace", a.Name+" on "+a.NodeName, snap, []*cluster.Alloc{a})
	q.packing = fit.NewSimulator(snap).Replace(a)
	q.carryOut = func(ctx context.Context, r *rig.Rig) error {
		_, err := r.API.Allocations().Stop(&api.Allocation{ID: a.ID}, sandbox.QueryOptions(ctx, ""))
		return err
	}
	return q
}

// pickBusyNodes picks one or two that run a service, or none if none does.
func (c *testCase) pickBusyNodes(snap *cluster.Snapshot) (picked []*rig.Node, names string) {
	busy := slices.DeleteFunc(slices.Clone(c.nodes), func(n *rig.Node) bool { return len(servicesOn(snap, n)) == 0 })
	picked = busy[:min(len(busy), pick(c.generator, 1, 1, 1, 2))]
	for _, n := range picked {
		names += " " + n.Name
	}
	return picked, names
}

func (c *testCase) askDrain(snap *cluster.Snapshot) *question {
	nodes, names := c.pickBusyNodes(snap)
	if len(nodes) == 0 {
		return nil
	}
	var ids []string
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	q := newMove("drain", names, snap, servicesOn(snap, nodes...))
	q.packing = fit.NewSimulator(snap).Drain(ids)
	q.carryOut = func(ctx context.Context, r *rig.Rig) error {
		err := closeNodes(ctx, r, nodes)
		for _, id := range ids {
			_, drainErr := r.API.Nodes().UpdateDrain(id, &api.DrainSpec{IgnoreSystemJobs: true}, false, sandbox.WriteOptions(ctx, ""))
			err = errors.Join(err, drainErr)
		}
		return err
	}
	return q
}

func (c *testCase) askLose(snap *cluster.Snapshot) *question {
	nodes, names := c.pickBusyNodes(snap)
	if len(nodes) == 0 {
		return nil
	}
	var lost []*cluster.Node
	for _, n := range nodes {
		lost = append(lost, snap.Node(n.ID))
	}
	q := newMove("lose", names, snap, servicesOn(snap, nodes...))
	q.lost = lost
	q.packing = fit.NewSimulator(snap).Lose(lost).Packing
	// A loss is absorbed only if the services that it evicts find room too.
	q.wanted = newMove("", "", snap, servicesOn(snap, c.nodes...)).wanted
	q.carryOut = func(ctx context.Context, r *rig.Rig) error {
		err := closeNodes(ctx, r, nodes)
		for _, n := range nodes {
			err = errors.Join(err, r.SetStatus(ctx, n, api.NodeStatusDown))
		}
		return err
	}
	return q
}

// askHeadroomAfterLoss adds the copies that are said to fit without some nodes, once those have failed.
func (c *testCase) askHeadroomAfterLoss(snap *cluster.Snapshot) *question {
	loss := c.askLose(snap)
	if loss == nil || loss.packing.Fits != cluster.Yes {
		return loss
	}
	job, group := c.firstGroup(snap)
	room := fit.NewSimulator(snap).Headroom(job, group, loss.lost)
	if room.Sure == 0 {
		return loss
	}
	q := scaleUp("headroom after a loss", job, group, min(room.Sure, maxAdded), loss.packing)
	q.text += " without" + loss.text
	q.leaving = loss.leaving
	addCopies := q.carryOut
	q.carryOut = func(ctx context.Context, r *rig.Rig) error {
		if err := loss.carryOut(ctx, r); err != nil {
			return err
		}
		if err := awaitEvals(ctx, r, c.name); err != nil {
			return err
		}
		return addCopies(ctx, r)
	}
	return q
}

// awaitEvals waits until the scheduler has been through the jobs of one case.
func awaitEvals(ctx context.Context, r *rig.Rig, caseName string) error {
	query := sandbox.QueryOptions(ctx, "")
	query.Filter = fmt.Sprintf(`Status == "pending" and JobID matches "^%s-"`, caseName)
	return sandbox.Await(ctx, "the evaluations of "+caseName, func() (bool, error) {
		pending, _, err := r.API.Evaluations().List(query)
		return err == nil && len(pending) == 0, err
	})
}

// closeNodes keeps the work of one node from moving to the next that is to go.
func closeNodes(ctx context.Context, r *rig.Rig, nodes []*rig.Node) error {
	for _, n := range nodes[1:] {
		if _, err := r.API.Nodes().ToggleEligibility(n.ID, false, sandbox.WriteOptions(ctx, "")); err != nil {
			return err
		}
	}
	return nil
}

// hasBegun reports whether Nomad has stopped all that must move.
func (q *question) hasBegun(allocs sandbox.Allocs) bool {
	return !slices.ContainsFunc(allocs.Running(), func(a *api.AllocationListStub) bool { return slices.Contains(q.leaving, a.ID) })
}

func (q *question) isPlaced(allocs sandbox.Allocs) bool {
	running := countRunning(allocs)
	for key, count := range q.wanted {
		if running[key] < count {
			return false
		}
	}
	return q.hasBegun(allocs)
}

func countRunning(allocs sandbox.Allocs) map[groupKey]int {
	counts := map[groupKey]int{}
	for _, a := range allocs.Running() {
		counts[groupKey{a.JobID, a.TaskGroup}]++
	}
	return counts
}
