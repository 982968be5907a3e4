package actions

import (
	"flag"

	"drover/cluster"
)

// Wait changes nothing, and is verified once a node is safe to power off.
type Wait struct {
	Node         string
	IgnoreSystem bool // system jobs that are meant to run do not count
}

var waitAction = declare(declaration[Wait]{
	name:    "wait",
	targets: Targets{kinds: []cluster.Kind{cluster.KindNode}},
	command: &Command{
		Summary:   "Change nothing, and exit 0 only once the node is safe to power off",
		OnlyWaits: true,
		helpRank:  2,
	},
	options: []option[Wait]{{
		flag: "ignore-system", help: "do not count system jobs that are meant to run",
		value: func(w *Wait) flag.Value { return boolField(&w.IgnoreSystem) },
	}},
	setTargets: func(w *Wait, targets []namedTarget) error {
		w.Node = targets[0].ID
		return nil
	},
})

func (w Wait) plan(p *planner) {
	nodes := p.findNodes(w.Node)
	p.setTitle("Wait for %s", listNodes(nodes))
	for _, n := range nodes {
		p.addTarget(Target(n.Subject()))
		p.addStep(powerOffStep(n, w.IgnoreSystem))
	}
}

func powerOffStep(n *cluster.Node, ignoreSystem bool) Step {
	return Step{
		Op: OpAwaitPowerOff, Target: Target(n.Subject()), Args: Args{IgnoreSystem: ignoreSystem},
		Summary: cleanf("wait until %s is safe to power off", n.Name),
	}
}
