package actions

import (
	"testing"

	"drover/cluster"
)

func TestReplacingWhatCannotComeBackIsRefused(t *testing.T) {
	stage := func(kind cluster.JobType, roles ...string) *scene {
		s := newScene()
		job := s.job(inDefault("db"), 1, func(j *cluster.Job) {
			j.Type, j.Spec.Constraints = kind, []cluster.Constraint{{Left: "${meta.role}", Operand: "=", Right: "db"}}
		})
		for i, role := range roles {
			name := "c" + string(rune('1'+i))
			// Each node has room for exactly one copy.
			node := s.node(name, name, func(n *cluster.Node) { n.Meta, n.Capacity.MemoryMB = cluster.Labels{"role": role}, 100 })
			if i == 0 {
				s.alloc(job, 0, node)
			}
		}
		return s
	}
	restart := Restart{Job: inDefault("db")}
	same(t, "in its own room", refusal(stage(cluster.ServiceJob, "db").draft(restart)), "")
	same(t, "on another node", refusal(stage(cluster.ServiceJob, "web", "db").draft(restart)), "")
	same(t, "in place", refusal(stage(cluster.ServiceJob, "web").draft(Restart{Job: restart.Job, Mode: InPlace})), "")
	holds(t, "a system job", refusal(stage(cluster.SystemJob, "web", "db").draft(restart)), "db.app[0] would not come back: c1")

	plan := stage(cluster.ServiceJob, "web", "web").draft(restart)
	holds(t, "nowhere", refusal(plan), "db.app[0] would not come back: the constraint ${meta.role} = db excludes")
	same(t, "refused with -anyway", plan.IsRefused(true), false)
}

func TestAPausedBrokerRefusesWhatNeedsAScheduler(t *testing.T) {
	s := newScene()
	s.alloc(s.job(inDefault("web"), 1), 0, s.node("c1", "c1"))
	s.node("c2", "c2")
	s.Settings.BrokerPaused = true
	holds(t, "replace", refusal(s.draft(Restart{Job: inDefault("web")})), "broker is paused")
	holds(t, "drain", refusal(s.draft(Drain{Nodes: []string{"c1"}})), "broker is paused")
	same(t, "an empty node", refusal(s.draft(Drain{Nodes: []string{"c2"}})), "")
	same(t, "in place", refusal(s.draft(Restart{Job: inDefault("web"), Mode: InPlace})), "")
}
