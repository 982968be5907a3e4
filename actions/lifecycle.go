package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// stopStage is one of the stages in which Nomad stops the tasks of a group.
type stopStage int

const (
	stageLeader stopStage = iota
	stageMain
	stageSidecars
	stagePoststop
)

// defaultHealthyDeadline is Nomad's, for a group that sets none.
const defaultHealthyDeadline = 5 * time.Minute

func healthyDeadline(g *cluster.Group) time.Duration {
	if g == nil {
		return defaultHealthyDeadline
	}
	return cmp.Or(max(g.Update.HealthyDeadline, g.Migrate.HealthyDeadline), defaultHealthyDeadline)
}

func stopStageOf(t cluster.TaskSpec) stopStage {
	switch {
	case t.Leader:
		return stageLeader
	case t.Role == cluster.RolePoststop:
		return stagePoststop
	case t.Role.IsSidecar():
		return stageSidecars
	}
	return stageMain
}

// tasksByStopStage sorts a group's tasks into a slice indexed by stopStage.
func tasksByStopStage(g *cluster.Group) [][]cluster.TaskSpec {
	stages := make([][]cluster.TaskSpec, stagePoststop+1)
	for _, t := range g.Tasks {
		stage := stopStageOf(t)
		stages[stage] = append(stages[stage], t)
	}
	return stages
}

func finishesBeforeStop(t cluster.TaskSpec) bool {
	return t.Role == cluster.RolePrestart || t.Role == cluster.RolePoststart
}

// describeStop says how a stop stands, to follow "it is".
func describeStop(snap *cluster.Snapshot, a *cluster.Alloc, now time.Time) string {
	stop := rules.StopOf(snap, a, now)
	left := human.ExactDuration(max(stop.PhaseEnds.Sub(now), time.Second))
	switch stop.Phase {
	case rules.NotStopping:
		if a.HasTimedOut() {
			return "past its max_run_duration, and being killed"
		}
		if a.HasEnded() {
			return "failed, and a poststop task has yet to finish"
		}
		return "about to stop"
	case rules.StopGroupDelay:
		return "in its group's shutdown_delay for another " + left
	case rules.StopTaskDelay:
		return "in the shutdown_delay of task " + stop.Task + " for another " + left
	case rules.StopSignalled:
		return "waiting for task " + stop.Task + " to exit; " + stop.StatusText(now)
	default:
		return "stopping; " + stop.StatusText(now)
	}
}

// describeStop is for an allocation that was read by ID, and so has its own spec.
func (s *stepRun) describeStop(a *cluster.Alloc) string {
	return describeStop(&cluster.Snapshot{}, a, s.client.ServerTime())
}

func taskName(t cluster.TaskSpec) string { return t.Name }

func roleName(t cluster.TaskSpec) string {
	if t.Leader {
		return "leader"
	}
	return t.Role.String()
}

// nameWithRole is a task's name, with its role where the name does not give it.
func nameWithRole(t cluster.TaskSpec) string {
	if role := roleName(t); role != "main" && role != t.Name {
		return t.Name + " (" + role + ")"
	}
	return t.Name
}

func describeStopOrder(g *cluster.Group) string {
	var order []string
	if g.ShutdownDelay > 0 {
		order = append(order, "a shutdown_delay of "+human.ExactDuration(g.ShutdownDelay))
	}
	for _, tasks := range tasksByStopStage(g) {
		var names []string
		for _, t := range slices.DeleteFunc(tasks, finishesBeforeStop) {
			name := nameWithRole(t)
			if t.ShutdownDelay > 0 {
				name += " after its shutdown_delay of " + human.ExactDuration(t.ShutdownDelay)
			}
			names = append(names, name)
		}
		if len(names) > 0 {
			order = append(order, strings.Join(names, " and "))
		}
	}
	return strings.Join(order, ", then ")
}

func describeStartOrder(g *cluster.Group) string {
	startStages := [][]cluster.Role{
		{cluster.RolePrestart, cluster.RoleSidecar},
		{cluster.RoleMain},
		{cluster.RolePoststart, cluster.RolePoststartSidecar},
	}
	var order []string
	for _, roles := range startStages {
		tasks := filter(g.Tasks, func(t cluster.TaskSpec) bool { return slices.Contains(roles, t.Role) })
		if len(tasks) > 0 {
			order = append(order, strings.Join(mapSlice(tasks, taskName), " and "))
		}
	}
	return strings.Join(order, ", then ")
}
