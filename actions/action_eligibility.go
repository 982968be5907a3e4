package actions

import (
	"flag"
	"slices"

	"drover/cluster"
	"drover/fit"
	"drover/rules"
)

// Eligibility lets Nomad place work on nodes, or stops it from doing so.
type Eligibility struct {
	Nodes    []string
	Eligible bool
}

var eligibilityAction = declare(declaration[Eligibility]{
	name:    "eligibility",
	targets: Targets{kinds: []cluster.Kind{cluster.KindNode}, count: oneOrMore},
	key:     &Key{Name: "E", Label: "eligibility", Help: "Make nodes eligible or ineligible"},
	options: []option[Eligibility]{{
		value: func(e *Eligibility) flag.Value { return boolField(&e.Eligible) },
		editor: &editor[Eligibility]{
			key: "e", label: "set to", help: "Eligibility: eligible or ineligible",
			show: func(e Eligibility, _ origin[Eligibility]) SettingValue {
				return SettingValue{Text: eligibilityName(e.Eligible)}
			},
		},
	}},
	fromSelection: eligibilityFromSelection,
})

// eligibilityFromSelection makes the nodes ineligible, unless they all are.
func eligibilityFromSelection(s Selection) (e Eligibility, whyOff string) {
	nodeIDs := s.ids(cluster.KindNode)
	if len(nodeIDs) == 0 {
		return e, s.askToSelect("E sets a node's eligibility.", cluster.KindNode)
	}
	isAnyEligible := slices.ContainsFunc(nodeIDs, func(id string) bool {
		node := s.Snapshot.Node(id)
		return node != nil && node.Eligible
	})
	return Eligibility{Nodes: nodeIDs, Eligible: !isAnyEligible}, ""
}

// eligibilityName is Nomad's word, in its API too.
func eligibilityName(isEligible bool) string {
	if isEligible {
		return "eligible"
	}
	return "ineligible"
}

func (e Eligibility) plan(p *planner) {
	nodes := p.findNodes(e.Nodes...)
	p.setTitle("Make %s %s", listNodes(nodes), eligibilityName(e.Eligible))
	isAnyRefused := false
	for _, n := range nodes {
		switch {
		case n.Eligible == e.Eligible:
			p.leaveOut(Target(n.Subject()), "it is %s already", eligibilityName(e.Eligible))
		case n.Draining:
			p.leaveOut(Target(n.Subject()), "it is draining; cancel the drain instead")
			isAnyRefused = true
		default:
			e.addStep(p, n)
		}
	}
	if len(p.Steps) == 0 && isAnyRefused {
		p.refuseAllLeftOut("change the eligibility of", "")
	}
}

func (e Eligibility) addStep(p *planner, n *cluster.Node) {
	t := p.addTarget(Target(n.Subject()))
	command := "node eligibility -disable"
	if e.Eligible {
		command = "node eligibility -enable"
	}
	p.addStep(Step{
		Op: OpEligibility, Target: t, Args: Args{Eligible: e.Eligible},
		Summary: cleanf("make %s %s", t, eligibilityName(e.Eligible)),
		Command: rules.NomadCommand(command, "", cluster.ShortID(n.ID)),
	})
	p.nextBatch()
	if e.Eligible {
		describeBecomingEligible(p, n)
	} else {
		p.addConsequence("Nothing new is placed on %s, not even a replacement for what fails there. "+
			"What runs there stays.", n.Name)
	}
}

// describeBecomingEligible says what making a node eligible sets off.
func describeBecomingEligible(p *planner, n *cluster.Node) {
	p.addConsequence("Nomad may place work on %s at once, and system jobs start there.", n.Name)
	if n.Status != cluster.NodeReady {
		p.warn("%s is %s: it takes work only once it is ready again.", n.Name, n.Status)
	}
	var mayFit, willNotFit []string
	sim := fit.NewSimulator(p.snap)
	for e := range p.snap.Evals() {
		if e.Status != cluster.EvalBlocked || e.Type.RunsOnEveryNode() {
			continue
		}
		if mayFitOnceEligible(sim, p.snap.Job(e.JobKey()), e, n) {
			mayFit = appendUnique(mayFit, e.JobKey().String())
		} else {
			willNotFit = appendUnique(willNotFit, e.JobKey().String())
		}
		warnOfSecondCopies(p, e)
	}
	if len(mayFit) > 0 {
		p.addConsequence("Waiting for room: %s.", shortList(mayFit))
	}
	if len(willNotFit) > 0 {
		p.addConsequence("Will not fit on %s either: %s.", n.Name, shortList(willNotFit))
	}
}

// warnOfSecondCopies covers a copy placed from a blocked evaluation. It has no
// link to the one it replaces, so it does not wait for it.
func warnOfSecondCopies(p *planner, blocked *cluster.Eval) {
	for _, a := range p.snap.JobAllocs(blocked.JobKey()) {
		if mayPlaceGroup(blocked, a.Group) && a.IsStopping() && a.NextID == "" {
			p.warn("This may start a second copy of %s: the first is still stopping on %s, "+
				"and a copy that was blocked does not wait for it. Wait for %s to end, or kill it first.",
				a.QualifiedName(), a.NodeName, cluster.ShortID(a.ID))
		}
	}
}

// mayPlaceGroup reports whether a blocked evaluation names a group, or names none.
func mayPlaceGroup(blocked *cluster.Eval, group string) bool {
	_, isNamed := blocked.FailureOf(group)
	return isNamed || len(blocked.Failures) == 0
}

// mayFitOnceEligible reports whether some work of a blocked evaluation could go on a node.
func mayFitOnceEligible(sim *fit.Simulator, job *cluster.Job, blocked *cluster.Eval, n *cluster.Node) bool {
	if job == nil || job.Spec == nil {
		return true
	}
	return slices.ContainsFunc(job.Spec.Groups, func(g *cluster.Group) bool {
		result := sim.Check(job, g, n)
		return mayPlaceGroup(blocked, g.Name) && (result.Fits != cluster.No || result.Obstacle == fit.NodeClosed)
	})
}
