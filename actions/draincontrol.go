package actions

import (
	"time"

	"drover/cluster"
	"drover/rules"
)

func (c CancelDrain) draft(p *planner) {
	nodes := p.nodes(c.Nodes...)
	p.title("cancel-drain", "Cancel the drain of %s", nameNodes(nodes))
	flags := "node drain -disable"
	if c.KeepIneligible {
		flags += " -keep-ineligible"
	}
	for _, n := range nodes {
		t := Target(n.Subject())
		if !n.Draining && (n.Eligible || c.KeepIneligible) {
			p.leaveOut(t, "it is not draining; it is %s", eligibility(n.Eligible))
			continue
		}
		if !n.Draining {
			p.expect("%s is not draining, so only its eligibility changes.", n.Name)
			planEligibility(p, n, true)
			continue
		}
		p.add(Step{
			Op: OpCancelDrain, Target: p.target(t), Args: Args{Eligible: !c.KeepIneligible, DrainStarted: drainStarted(n)},
			Summary: sentence("cancel the drain of %s, and leave it %s", t, eligibility(!c.KeepIneligible)),
			Command: rules.Command(flags, "", cluster.ShortID(n.ID)),
		})
		p.nextBatch()
		p.expect("What has moved does not come back, and what is stopping still stops.")
		if !c.KeepIneligible {
			describeOpening(p, n)
		}
	}
}

func (d NudgeDrain) draft(p *planner) {
	nodes := p.nodes(d.Nodes...)
	p.title("nudge-drain", "Complete the drain of %s", nameNodes(nodes))
	for _, n := range nodes {
		t, work := Target(n.Subject()), movable(p.snap.NodeAllocs(n.ID))
		switch {
		case !n.Draining:
			p.leaveOut(t, "it is not draining")
		case len(work) > 0:
			p.leaveOut(t, "its drain still waits for %s", allocNames(work))
		default:
			args := Args{Deadline: Duration(nudgedDeadline(n, p.now)), IgnoreSystem: sparesSystem(n)}
			p.add(Step{
				Op: OpNudgeDrain, Target: p.target(t), Args: Args{DrainStarted: drainStarted(n)},
				Summary: sentence("send the deadline of %s again", t), Command: drainCommand(n, args),
			})
			p.nextBatch()
			p.expect("Nomad missed the end of the last allocation. A new deadline makes it look again, and complete the drain.")
			if !sparesSystem(n) {
				p.expect("Any system jobs then stop.")
			}
		}
	}
	if len(p.Steps) == 0 {
		p.refuseLeftOut("complete the drain of", "")
	}
}

// nudgedDeadline differs from the one in force, and never falls sooner.
func nudgedDeadline(n *cluster.Node, now time.Time) time.Duration {
	if n.Drain == nil || n.Drain.ForceAt.IsZero() {
		return DefaultDeadline
	}
	return max(n.Drain.ForceAt.Sub(now), 0).Truncate(time.Minute) + time.Minute + time.Second
}
