package actions

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// findRollToResume returns the node at which an earlier roll stopped, if this request
// goes on with that roll. It refuses the plan if another roll is in the way.
func (r Roll) findRollToResume(p *planner) *cluster.Node {
	current := p.snap.LatestRoll(p.now)
	if current != nil {
		p.Roll.latestRecordAt = current.Roll.Updated
		p.toRead.roll = current.Roll
	}
	if current == nil || isRollOver(p, current) {
		if r.Resume {
			p.refuse("there is no unfinished roll to resume; a roll is forgotten after %s", human.Duration(cluster.RollLifetime))
		}
		return nil
	}
	record := current.Roll
	owner := p.facts.roll.owner
	other := describeRoll(current, p.now)
	switch {
	case r.Resume || owner == ownerIsThisProcess && record.Request == p.Roll.request:
		return current
	case r.StartOver:
		p.warn("This replaces %s.", other)
		return nil
	case owner == ownerRuns:
		p.refuse("another drover, process %d on this machine, is running %s", record.Owner.PID, other)
	case record.Request == p.Roll.request:
		return current
	case current.IsHeldByRoll() || owner == ownerIsElsewhere && record.IsRecent(p.now):
		p.refuse("%s is unfinished, and its command or nodes are not these. Run its command again; "+
			"or add -resume to go on with this one, or -start-over to begin anew", other)
	default:
		p.warn("This replaces %s, which is unfinished.", other)
	}
	return nil
}

// isRollOver takes the node that a roll turned to last. Nothing can be written on a node
// once it is open again, so only the machine that ran a roll knows that it reached its end.
func isRollOver(p *planner, current *cluster.Node) bool {
	record := current.Roll
	switch {
	case p.facts.roll.isFinished:
		return true
	case record.HasNodesLeft() || current.IsHeldByRoll():
		return false
	}
	return record.Request != p.Roll.request && p.facts.roll.owner != ownerRuns || !record.IsRecent(p.now)
}

// describeRoll reads "the roll that root began on bastion 5m ago (at c2, node 2 of 4)".
func describeRoll(current *cluster.Node, now time.Time) string {
	record := current.Roll
	return fmt.Sprintf("the roll that %s began on %s %s ago (at %s, node %d of %d)",
		record.Owner.User, record.Owner.Host, human.Duration(now.Sub(record.Started)), current.Name, record.Position, record.Total)
}

// planResume adds what is left to do on the node at which the roll stopped, and returns
// the nodes that the roll has not touched.
func (r Roll) planResume(p *planner, current *cluster.Node) []*cluster.Node {
	record := current.Roll
	p.Roll.Resumes = record
	p.Roll.KnownFindings = record.KnownFindings
	isDone := func(n *cluster.Node) bool {
		return n.Roll != nil && n.Roll.ID == record.ID && n.Roll.Stage == cluster.RollReturned
	}
	done := filter(p.snap.Nodes(), func(n *cluster.Node) bool { return n != current && isDone(n) })
	chosen := r.Selector.matching(p.snap)
	if !r.Selector.isSet() {
		chosen = p.findNodes(r.Nodes...)
	} else if why := r.Selector.whyIncomplete(p.snap); why != "" {
		p.refuse("cannot tell which nodes match %s: %s", r.Selector, why)
	} else if why := r.Selector.whyNoMatch(p.snap); why != "" && record.Request != p.Roll.request {
		p.refuse("%s", why)
	}
	left := filter(chosen, func(n *cluster.Node) bool { return n != current && !isDone(n) })
	if r.Selector.isSet() {
		left = p.leaveOutDownNodes(left)
	}
	p.Roll.Total = len(done) + 1 + len(left)
	p.setTitle("Resume the roll at %s, node %d of %d", current.Name, len(done)+1, p.Roll.Total)
	p.addConsequence("This goes on with %s. To roll every node again, add -start-over.", describeRoll(current, p.now))
	for _, n := range done {
		p.leaveOut(Target(n.Subject()), "the roll did it %s ago", human.Duration(p.now.Sub(n.Roll.Updated)))
	}
	if p.facts.roll.owner == ownerIsElsewhere && record.HasNodesLeft() {
		p.warn("drover cannot see whether the roll still runs on %s. If it does, it stops at its next change.", record.Owner.Host)
	}
	// A node that somebody has opened may have work again.
	wasUndone := current.Eligible || current.LastDrain.Status == cluster.DrainCanceled
	if wasUndone && record.Stage != cluster.RollReturned {
		p.warn("Somebody made %s eligible, or cancelled its drain, before the roll was done with it. It is rolled again.", current.Name)
		return slices.Insert(left, 0, current)
	}
	r.addRemainingSteps(p, current, len(done)+1)
	return left
}

func (r Roll) addRemainingSteps(p *planner, n *cluster.Node, position int) {
	record := n.Roll
	args := Args{Position: position, Eligible: !record.StaysIneligible, IgnoreSystem: r.IgnoreSystem || drainIgnoresSystem(n)}
	t := p.addTarget(Target(n.Subject()))
	p.addStep(Step{Op: OpResumeRollNode, Target: t, Args: args, Summary: cleanf("take up the roll at %s", n.Name)})
	switch record.Stage {
	case cluster.RollDraining:
		r.addStepsFromDrain(p, n, args)
	case cluster.RollCommand:
		r.addStepsFromCommand(p, n, args)
		r.allowForEarlierCommand(p, n)
	default:
		p.addStep(reopenStep(n, args))
	}
	p.nextBatch()
	p.expectWorkBack(n)
}

// allowForEarlierCommand leaves time for a command that is still to reboot the node, and for
// a drover on another machine that is still running it.
func (r Roll) allowForEarlierCommand(p *planner, n *cluster.Node) {
	if r.expectation() != ExpectNone || p.facts.roll.owner == ownerIsElsewhere {
		p.Roll.earlierCommandDueAt = n.Roll.Updated.Add(min(time.Duration(p.Roll.DownWithin), maxWaitForEarlierCommand))
	}
	again := "It runs again"
	if wait := p.Roll.earlierCommandDueAt.Sub(p.now); wait >= time.Second {
		again += " in " + human.Duration(wait)
	}
	if r.expectation() != ExpectNone {
		again += ", unless " + n.Name + " " + r.expectation().describe() + " since"
	}
	p.warn("The command may have run for %s already, or may still be running. %s.", n.Name, again)
}

// expectWorkBack counts the work that left a node as serving, since the roll waits for
// that before it stops anything else. That work may by then be on a later node.
func (p *planner) expectWorkBack(n *cluster.Node) {
	for _, rolled := range n.Roll.Groups {
		group := groupKeyOf(rolled)
		wanted := copiesWantedBack(rolled, p.snap.Job(group.job))
		if rolled.IsSystem || wanted == 0 {
			continue
		}
		p.forecast(group).expectServing(wanted)
	}
	for _, a := range p.snap.NodeAllocs(n.ID) {
		if a.ShouldMigrate || isMeantToRun(a) {
			p.Affected = append(p.Affected, Target(a.Subject()))
		}
	}
}
