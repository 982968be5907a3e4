package actions

// NudgeDrain completes the drain of nodes that are empty, but that Nomad still
// calls draining.
type NudgeDrain struct{ Nodes []string }

var nudgeDrainAction = declare(declaration[NudgeDrain]{name: "nudge-drain"})

func (d NudgeDrain) plan(p *planner) {
	nodes := p.findNodes(d.Nodes...)
	p.setTitle("Complete the drain of %s", listNodes(nodes))
	for _, n := range nodes {
		t := Target(n.Subject())
		if !n.Draining {
			p.leaveOut(t, "it is not draining")
			continue
		}
		if work := allocsToDrain(p.snap, n.ID); len(work) > 0 {
			p.leaveOut(t, "its drain still waits for %s", listAllocs(work))
			continue
		}
		p.addTarget(t)
		p.addStep(nudgeStep(n, p.now))
		p.nextBatch()
		p.addConsequence("Nomad missed the end of the last allocation. " +
			"A new deadline makes it look again, and complete the drain.")
		if !drainIgnoresSystem(n) {
			p.addConsequence("Any system jobs then stop.")
		}
	}
	if len(p.Steps) == 0 {
		p.refuseAllLeftOut("complete the drain of", "")
	}
}
