package actions

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// forcedDeadline is the deadline by which Nomad knows a forced drain.
const forcedDeadline = -time.Second

func (d Drain) plan(p *planner) {
	nodes := p.chooseNodes(d.Nodes, d.Selector)
	if d.Cancel {
		d.planCancel(p, nodes)
		return
	}
	p.setTitle("%s %s", d.titleVerb(nodes, p.now), listNodes(nodes))
	p.refuseOnError(d.validateNodeCount(len(nodes)))
	for i, n := range nodes {
		if n.Status != cluster.NodeReady {
			p.refuseUnlessAnyway("%s is %s, so it cannot stop its work or report on it", n.Name, n.Status)
		}
		d.addSteps(p, n, i == len(nodes)-1)
		d.describeEffects(p, n)
		p.nextBatch()
	}
	if len(nodes) > 1 {
		p.addConsequence("The nodes drain one after another, and a stall leaves the rest untouched. " +
			"Work may move to a later one, and then move again.")
	}
	if !p.snap.Access.AllNamespaces {
		p.warn("This token cannot read every namespace. Work that it cannot see is drained too, " +
			"and drover cannot say that a node is safe to power off.")
	}
	if len(nodes) > 0 {
		d.checkFit(p, nodes)
	}
	p.addConsequence("A drained node stays ineligible.")
	if d.Force && len(nodes) == 1 {
		p.requireTyping(nodes[0].Name, "A forced drain stops everything on %s at once.", nodes[0].Name)
	} else if d.Force {
		const caution = "A forced drain stops everything on these %d nodes, one node at a time."
		p.requireTyping(strconv.Itoa(len(nodes)), caution, len(nodes))
	}
}

// nomadDeadline is the deadline as Nomad takes it: 0 for none, negative to force.
func (d Drain) nomadDeadline() time.Duration {
	switch {
	case d.Force:
		return forcedDeadline
	case d.NoDeadline:
		return 0
	}
	return cmp.Or(d.Deadline, DefaultDeadline)
}

// sendsDrainTo reports whether the request starts or changes a node's drain, as
// opposed to only watching it.
func (d Drain) sendsDrainTo(n *cluster.Node) bool {
	return !d.keepsDeadlineOf(n) || d.IgnoreSystem && !drainIgnoresSystem(n)
}

// keepsDeadlineOf reports whether a node is draining, and the request names no deadline.
func (d Drain) keepsDeadlineOf(n *cluster.Node) bool {
	return n.Draining && !d.Force && !d.NoDeadline && d.Deadline == 0
}

// stopsWorkSooner reports whether the request makes a node lose its work sooner.
// Extending a drain that does not fit is the cure, and must not be refused.
func (d Drain) stopsWorkSooner(n *cluster.Node, now time.Time) bool {
	switch {
	case !n.Draining || d.Force:
		return true
	case d.keepsDeadlineOf(n) || d.NoDeadline:
		return false
	}
	return n.Drain == nil || n.Drain.ForceAt.IsZero() || now.Add(d.nomadDeadline()).Before(n.Drain.ForceAt)
}

func (d Drain) titleVerb(nodes []*cluster.Node, now time.Time) string {
	switch {
	case d.Force:
		return "Force the drain of"
	case len(nodes) != 1 || !nodes[0].Draining:
		return "Drain"
	case !d.sendsDrainTo(nodes[0]):
		return "Follow the drain of"
	case d.keepsDeadlineOf(nodes[0]):
		return "Change the drain of"
	case d.stopsWorkSooner(nodes[0], now):
		return "Shorten the drain of"
	}
	return "Extend the drain of"
}

func (d Drain) addSteps(p *planner, n *cluster.Node, isLast bool) {
	t := p.addTarget(Target(n.Subject()))
	// Nomad replaces a drain's spec whole, so what it ignored must be named again.
	ignoreSystem := d.IgnoreSystem || drainIgnoresSystem(n)
	if d.sendsDrainTo(n) {
		p.addStep(d.drainStep(n, ignoreSystem, p.now))
	} else {
		p.addConsequence("%s is draining already. Its deadline stays as it is.", n.Name)
	}
	if d.Detach {
		p.warn("drover does not wait. Before you power %s off, run: drover wait %s", n.Name, cluster.ShortID(n.ID))
		return
	}
	args := Args{IgnoreSystem: ignoreSystem}
	work := allocsToDrain(p.snap, n.ID)
	nomadMayMissTheEnd := slices.ContainsFunc(work, (*cluster.Alloc).IsStopping) || n.Draining && len(work) == 0
	if !d.Force && nomadMayMissTheEnd {
		p.addStep(Step{Op: OpAwaitEmpty, Target: t, Args: args, Summary: cleanf("wait for the work to leave %s", n.Name)})
		p.addStep(Step{
			Op: OpNudgeDrain, Target: t,
			Summary: cleanf("send the deadline again, should Nomad miss that %s is empty", n.Name),
		})
	}
	p.addStep(powerOffStep(n, ignoreSystem))
	var longest time.Duration
	for _, a := range filter(p.snap.NodeAllocs(n.ID), isNotTerminal) {
		longest = max(longest, healthyDeadline(p.snap.Job(a.JobKey()).Group(a.Group)))
	}
	args.Timeout = Duration(longest + waitMargin)
	if isLast {
		args.Nodes = filter(p.Targets, func(earlier Target) bool { return earlier != t })
	}
	p.addStep(Step{Op: OpAwaitMoved, Target: t, Args: args, Summary: "wait until all its work runs elsewhere"})
}

func (d Drain) drainStep(n *cluster.Node, ignoreSystem bool, now time.Time) Step {
	t := Target(n.Subject())
	verb := "drain"
	if n.Draining {
		verb = "change the drain of"
	}
	deadline := d.nomadDeadline()
	change := describeDeadline(deadline)
	if d.keepsDeadlineOf(n) {
		deadline = deadlineInForce(n, now)
		change = "to leave system jobs running; its deadline stays"
	}
	return Step{
		Op: OpDrain, Target: t,
		Args: Args{
			Deadline: Duration(deadline), KeepsDeadline: d.keepsDeadlineOf(n),
			IgnoreSystem: ignoreSystem, DrainStarted: drainStartTime(n), Extends: !d.stopsWorkSooner(n, now),
		},
		Summary: cleanf("%s %s, %s", verb, t, change),
		Command: drainCommand(n, drainSpec{Deadline: deadline, IgnoreSystemJobs: ignoreSystem}),
	}
}

func (d Drain) planCancel(p *planner, nodes []*cluster.Node) {
	p.Action = "cancel-drain"
	p.setTitle("Cancel the drain of %s", listNodes(nodes))
	command := "node drain -disable"
	if d.KeepIneligible {
		command += " -keep-ineligible"
	}
	makeEligible := !d.KeepIneligible
	for _, n := range nodes {
		t := Target(n.Subject())
		if !n.Draining && (n.Eligible || !makeEligible) {
			p.leaveOut(t, "it is not draining; it is %s", eligibilityName(n.Eligible))
			continue
		}
		if !n.Draining {
			p.addConsequence("%s is not draining, so only its eligibility changes.", n.Name)
			Eligibility{Eligible: true}.addStep(p, n)
			continue
		}
		p.addStep(Step{
			Op: OpCancelDrain, Target: p.addTarget(t), Args: Args{Eligible: makeEligible, DrainStarted: drainStartTime(n)},
			Summary: cleanf("cancel the drain of %s, and leave it %s", t, eligibilityName(makeEligible)),
			Command: rules.NomadCommand(command, "", cluster.ShortID(n.ID)),
		})
		p.nextBatch()
		p.addConsequence("What has moved does not come back, and what is stopping still stops.")
		if makeEligible {
			describeBecomingEligible(p, n)
		}
	}
	// These come last, so that a dead node does not leave the others draining.
	for _, n := range nodes {
		if makeEligible || n.Draining {
			p.addStep(awaitAgentStep(n, Args{Eligible: makeEligible}))
		}
	}
}

func describeDeadline(deadline time.Duration) string {
	switch {
	case deadline < 0:
		return "stopping everything now"
	case deadline == 0:
		return "with no deadline"
	}
	return "with a deadline of " + human.ExactDuration(deadline) + " from now"
}

// drainCommand is the nomad command that sets a drain.
func drainCommand(n *cluster.Node, spec drainSpec) string {
	flags := "-deadline " + human.ExactDuration(spec.Deadline)
	if spec.Deadline < 0 {
		flags = "-force"
	} else if spec.Deadline == 0 {
		flags = "-no-deadline"
	}
	if spec.IgnoreSystemJobs {
		flags += " -ignore-system"
	}
	return rules.NomadCommand("node drain -enable "+flags, "", cluster.ShortID(n.ID))
}
