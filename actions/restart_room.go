package actions

import (
	"strings"

	"drover/cluster"
	"drover/rules"
)

// checkReturn objects to replacing a copy that could not be placed again. Nomad
// leaves work running when its node stops meeting a constraint or loses a driver
// or a volume, so that it runs now proves nothing.
func checkReturn(p *planner, allocs []*cluster.Alloc) {
	room := rules.NewRoom(p.snap)
	stuck := map[string]bool{}
	for _, a := range allocs {
		job, node := p.snap.Job(a.Job()), p.snap.Node(a.NodeID)
		group := job.Group(a.Group)
		if node == nil || group == nil || stuck[groupName(a)] {
			continue
		}
		room.Release(a)
		fit := room.Fit(job, group, node)
		why := node.Name + " " + fit.String()
		if fit.Fits == cluster.No && !job.Type.PerNode() {
			if node, fit = room.Choose(job, group); fit.Fits == cluster.No {
				why = strings.Join(room.Explain(job, group), "; ")
			}
		}
		if fit.Fits == cluster.No {
			stuck[groupName(a)] = true
			p.object("%s would not come back: %s", cluster.Qualify(a.Name, a.Namespace), why)
		} else if node != nil {
			room.Place(job, group, node)
		}
	}
}

// checkScheduler objects to whatever needs a scheduler while none runs. Nomad
// would take the request, and carry it out whenever the broker is resumed.
func checkScheduler(p *planner) {
	if p.snap.Settings.BrokerPaused {
		p.object("the evaluation broker is paused, so nothing is stopped or placed until it is resumed")
	}
}
