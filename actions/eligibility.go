package actions

import (
	"context"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/rules"
)

func eligibility(eligible bool) string {
	if eligible {
		return "eligible"
	}
	return "ineligible"
}

func (e Eligibility) draft(p *planner) {
	nodes, word := p.nodes(e.Nodes...), eligibility(e.Eligible)
	p.title("eligibility", "Make %s %s", nameNodes(nodes), word)
	refused := false
	for _, n := range nodes {
		switch t := Target(n.Subject()); {
		case n.Eligible == e.Eligible:
			p.leaveOut(t, "it is %s already", word)
		case n.Draining:
			p.leaveOut(t, "it is draining; cancel the drain instead")
			refused = true
		default:
			planEligibility(p, n, e.Eligible)
		}
	}
	if len(p.Steps) == 0 && refused {
		p.refuseLeftOut("change the eligibility of", "")
	}
}

func planEligibility(p *planner, n *cluster.Node, eligible bool) {
	t, flag := Target(n.Subject()), "-disable"
	if eligible {
		flag = "-enable"
	}
	p.add(Step{
		Op: OpEligibility, Target: p.target(t), Args: Args{Eligible: eligible},
		Summary: sentence("make %s %s", t, eligibility(eligible)), Command: rules.Command("node eligibility "+flag, "", cluster.ShortID(n.ID)),
	})
	p.nextBatch()
	if eligible {
		describeOpening(p, n)
	} else {
		p.expect("Nothing new is placed on %s, not even a replacement for what fails there. What runs there stays.", n.Name)
	}
}

// describeOpening says what making a node eligible sets off.
func describeOpening(p *planner, n *cluster.Node) {
	p.expect("Nomad may place work on %s at once, and system jobs start there.", n.Name)
	if n.Status != cluster.NodeReady {
		p.warn("%s is %s: it takes work only once it is ready again.", n.Name, n.Status)
	}
	var waiting, unhelped []string
	room := rules.NewRoom(p.snap)
	for e := range p.snap.Evals() {
		if e.Status != cluster.EvalBlocked || e.Type.PerNode() {
			continue
		}
		if mayFit(room, p.snap.Job(e.Job()), e, n) {
			waiting = appendNew(waiting, e.Job().String())
		} else {
			unhelped = appendNew(unhelped, e.Job().String())
		}
		// A copy placed from a blocked evaluation has no link to the one it
		// replaces, so it does not wait for it.
		for _, a := range p.snap.JobAllocs(e.Job()) {
			if _, short := e.FailureOf(a.Group); (short || len(e.Failures) == 0) && a.Stopping() && a.Next == "" {
				p.warn("This may start a second copy of %s: the first is still stopping on %s, and a copy that was blocked does not wait for it. Wait for %s to end, or kill it first.",
					a.QualifiedName(), a.NodeName, cluster.ShortID(a.ID))
			}
		}
	}
	if len(waiting) > 0 {
		p.expect("Waiting for room: %s.", listOf(waiting))
	}
	if len(unhelped) > 0 {
		p.expect("Will not fit on %s either: %s.", n.Name, listOf(unhelped))
	}
}

// mayFit reports whether some work of a blocked evaluation could go on a node
// once it is open.
func mayFit(room *rules.Room, job *cluster.Job, e *cluster.Eval, n *cluster.Node) bool {
	if job == nil || job.Spec == nil {
		return true
	}
	return slices.ContainsFunc(job.Spec.Groups, func(g *cluster.Group) bool {
		_, short := e.FailureOf(g.Name)
		fit := room.Fit(job, g, n)
		return (short || len(e.Failures) == 0) && (fit.Fits != cluster.No || fit.Obstacle == rules.NodeClosed)
	})
}

// checkNode reads the step's node again just before a change.
func (s *step) checkNode(ctx context.Context, hold func(*cluster.Node) error) error {
	return s.check(ctx, func(ctx context.Context) error {
		n, err := s.client.Node(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		return hold(n)
	})
}

// nodeIs probes the step's node.
func (s *step) nodeIs(holds func(*cluster.Node) bool) probe {
	return func(ctx context.Context) (bool, error) {
		n, err := s.client.Node(ctx, s.Target.ID)
		return err == nil && holds(n), err
	}
}

func (s *step) setEligibility(ctx context.Context) error {
	want := s.Args.Eligible
	err := s.checkNode(ctx, func(n *cluster.Node) error {
		switch {
		case n.Eligible == want:
			return skipped("it is %s already", eligibility(want))
		case n.Draining:
			return changed("it is draining")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: "/v1/node/" + s.Target.ID + "/eligibility",
		body: struct{ NodeID, Eligibility string }{s.Target.ID, eligibility(want)},
		took: s.nodeIs(func(n *cluster.Node) bool { return n.Eligible == want }),
	})
}
