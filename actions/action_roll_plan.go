package actions

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
	"drover/rules"
)

// maxRolledNodesDescribed is the number of nodes whose work a plan lists. It warns of all.
const maxRolledNodesDescribed = 4

// RollPlan is what the steps of a roll share.
type RollPlan struct {
	Command    string      `json:"command"`
	Expect     Expectation `json:"expect"`
	DownWithin Duration    `json:"down_within"`
	BackWithin Duration    `json:"back_within"`
	Total      int         `json:"total"` // nodes, with those that are done
	// KnownFindings are the IDs of the critical findings that do not hold the roll up.
	KnownFindings []string `json:"known_findings,omitempty"`
	// Resumes is the latest record of the roll that this plan goes on with.
	Resumes *cluster.RollRecord `json:"resumes,omitempty"`

	request string
	ignore  rules.Ignores
	// latestRecordAt is the time of the latest record of any roll. A later one is another drover's.
	latestRecordAt time.Time
	// earlierCommandDueAt is until when the command of the run that this one resumes is left to take effect.
	earlierCommandDueAt time.Time
	// eligibleNodeIDs are the nodes yet to be rolled that were eligible when it was planned.
	eligibleNodeIDs []string
}

// wasClosedMeanwhile reports whether somebody has closed a node that awaits its turn. The
// node's own record cannot tell, since that may be from a roll that ended long ago.
func (r *RollPlan) wasClosedMeanwhile(n *cluster.Node) bool {
	return !n.Eligible && slices.Contains(r.eligibleNodeIDs, n.ID)
}

func (r Roll) plan(p *planner) {
	p.Roll = &RollPlan{
		Command: r.Command, Expect: r.expectation(), request: r.hash(), ignore: r.Ignore,
		DownWithin: Duration(cmp.Or(r.DownWithin, defaultDownWithin)),
		BackWithin: Duration(cmp.Or(r.BackWithin, defaultBackWithin)),
	}
	if !p.snap.Access.AllNamespaces {
		p.refuse("this token cannot read every namespace, so drover could not tell that a node is safe to power off")
	}
	var nodes []*cluster.Node
	if current := r.findRollToResume(p); current != nil {
		nodes = r.planResume(p, current)
	} else {
		nodes = p.chooseNodes(r.Nodes, r.Selector)
		p.setTitle("Roll %s", listNodes(nodes))
		p.Roll.Total = len(nodes)
		r.acceptOpenFindings(p)
	}
	for i, n := range nodes {
		r.addNode(p, n, p.Roll.Total-len(nodes)+i+1)
	}
	if len(p.Targets) == 0 {
		return
	}
	p.addStep(Step{Op: OpFinishRoll, Target: clusterTarget, Summary: "see that every node of the roll still answers"})
	r.checkFit(p, nodes)
	r.describe(p)
}

// acceptOpenFindings keeps the trouble that is older than the roll from holding it up.
func (r Roll) acceptOpenFindings(p *planner) {
	rows := unscopedFindings(p.snap, p.now, rules.Options{Grace: p.facts.grace, Ignore: r.Ignore})
	open := filter(rows, func(f *rules.Finding) bool { return f.Severity == rules.Critical })
	for _, row := range open {
		for f := range row.All() {
			p.Roll.KnownFindings = append(p.Roll.KnownFindings, f.ID)
		}
	}
	if len(open) > 0 {
		p.warn("Critical already, and no reason for the roll to wait: %s.", shortList(mapSlice(open, describeFinding)))
	}
}

// addNode adds the steps of a node that the roll has not touched.
func (r Roll) addNode(p *planner, n *cluster.Node, position int) {
	switch {
	case n.Status != cluster.NodeReady:
		p.refuse("%s is %s, so it cannot stop its work or report on it", n.Name, n.Status)
	case n.Draining && !n.IsHeldByRoll():
		p.refuse("%s is draining already; wait for that drain, or cancel it", n.Name)
	}
	wasLeftByRoll := n.IsHeldByRoll() && !n.Roll.StaysIneligible && n.Roll.Stage != cluster.RollReturned
	args := Args{Position: position, Eligible: n.Eligible || wasLeftByRoll, IgnoreSystem: r.IgnoreSystem}
	switch {
	case n.Eligible:
		p.Roll.eligibleNodeIDs = append(p.Roll.eligibleNodeIDs, n.ID)
	case wasLeftByRoll:
		p.addConsequence("%s was left closed by an earlier roll. This one makes it eligible again.", n.Name)
	default:
		p.warn("%s is ineligible now, and stays so.", n.Name)
	}
	t := p.addTarget(Target(n.Subject()))
	p.addStep(Step{Op: OpBeginRollNode, Target: t, Args: args, Summary: cleanf("see that the cluster can spare %s", n.Name)})
	drain := r.drain()
	drain.Deadline = cmp.Or(drain.Deadline, DefaultDeadline) // so that a drain under way is sent again, with this roll's record
	p.addStep(drain.drainStep(n, r.IgnoreSystem, p.now))
	r.addStepsFromDrain(p, n, args)
	described := len(p.Consequences)
	drain.describeEffects(p, n)
	if len(p.Targets) > maxRolledNodesDescribed {
		p.Consequences = p.Consequences[:described]
	}
	p.nextBatch()
}

func (r Roll) drain() Drain { return Drain{Deadline: r.Deadline, IgnoreSystem: r.IgnoreSystem} }

func (r Roll) addStepsFromDrain(p *planner, n *cluster.Node, args Args) {
	p.addStep(powerOffStep(n, args.IgnoreSystem))
	r.addStepsFromCommand(p, n, args)
}

func (r Roll) addStepsFromCommand(p *planner, n *cluster.Node, args Args) {
	t := Target(n.Subject())
	p.addStep(Step{Op: OpRunCommand, Target: t, Args: args, Summary: cleanf("run the command for %s", n.Name)})
	p.addStep(Step{Op: OpAwaitReturn, Target: t, Summary: cleanf("wait until %s %s", n.Name, r.expectation().describe())})
	p.addStep(reopenStep(n, args))
}

func reopenStep(n *cluster.Node, args Args) Step {
	step := Step{Op: OpReopenNode, Target: Target(n.Subject()), Args: args}
	step.Summary = cleanf("leave %s ineligible, and wait until the work that left it serves", n.Name)
	if args.Eligible {
		step.Summary = cleanf("make %s eligible, and wait until its system jobs and the work that left it serve", n.Name)
		step.Command = rules.NomadCommand("node eligibility -enable", "", cluster.ShortID(n.ID))
	}
	return step
}

// describe follows a node's name in a sentence.
func (e Expectation) describe() string {
	switch e {
	case ExpectReboot:
		return "has rebooted"
	case ExpectAgent:
		return "has a restarted agent"
	default:
		return "answers"
	}
}

// checkFit counts on each node coming back before the next one goes.
func (r Roll) checkFit(p *planner, nodes []*cluster.Node) {
	sim := fit.NewSimulator(p.snap)
	sim.MaxExplained = maxStrandedExplained
	var packings []fit.Packing
	for _, step := range filter(p.Steps, func(s Step) bool { return s.Op == OpReopenNode }) {
		if step.Args.Eligible {
			packings = append(packings, sim.Roll([]string{step.Target.ID})...)
		} else {
			packings = append(packings, sim.Drain([]string{step.Target.ID}))
		}
	}
	var failures, doubts []string
	// A node that an earlier run has begun is past the question.
	for i, packing := range packings[len(packings)-len(nodes):] {
		for _, failure := range describeStranded(packing) {
			failures = append(failures, "without "+nodes[i].Name+", "+failure)
		}
		for _, doubt := range describeDoubts(packing, func(cluster.JobKey) bool { return false }) {
			doubts = appendUnique(doubts, doubt)
		}
		warnOfEvictions(p, packing)
	}
	if len(nodes) > 0 {
		p.refuseIfBrokerPaused()
	}
	switch {
	case len(failures) > 0:
		p.Fit = WillNotFit
		p.refuseUnlessAnyway("%s: %s", noFitReason, shortList(failures))
		p.warn("Work with nowhere to go is stopped all the same, and waits until its node is back.")
	case len(doubts) > 0:
		p.Fit = NotChecked
		p.warn("Cannot tell whether all the work fits elsewhere: %s.", shortList(doubts))
	default:
		p.Fit = NoObstacle
		p.addConsequence("Room elsewhere, one node at a time: no obstacle found. It is checked again before each node.")
	}
}

func (r Roll) describe(p *planner) {
	general := []string{
		cleanf("The command runs on this machine, once for each node: %s", r.Command),
		cleanf("The first failure stops the roll, with that node still closed. A node has %s to come back.",
			human.ExactDuration(time.Duration(p.Roll.BackWithin))),
		"The next node waits while a new critical finding is open, or a system job fails on a node that is done.",
		"If drover is cut off, the same command goes on where it stopped, from any machine.",
	}
	if len(p.Targets) > 1 {
		general = append(general, "Work may move to a later node, and then move again.")
	}
	p.Consequences = slices.Concat(general, p.Consequences)
}
