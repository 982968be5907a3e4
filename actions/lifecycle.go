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

// The stages in which Nomad stops the tasks of a group.
const (
	stageLeader = iota
	stageMain
	stageSidecars
	stagePoststop
)

func stageOf(t cluster.TaskSpec) int {
	switch {
	case t.Leader:
		return stageLeader
	case t.Role == cluster.RolePoststop:
		return stagePoststop
	case t.Role.Sidecar():
		return stageSidecars
	}
	return stageMain
}

// stages sorts a group's tasks by the stage in which they stop.
func stages(g *cluster.Group) [][]cluster.TaskSpec {
	sorted := make([][]cluster.TaskSpec, stagePoststop+1)
	for _, t := range g.Tasks {
		sorted[stageOf(t)] = append(sorted[stageOf(t)], t)
	}
	return sorted
}

// finishesEarly marks the tasks that are over before a stop begins.
func finishesEarly(t cluster.TaskSpec) bool {
	return t.Role == cluster.RolePrestart || t.Role == cluster.RolePoststart
}

// stopWords says how a stop stands, to follow "it is".
func stopWords(snap *cluster.Snapshot, a *cluster.Alloc, now time.Time) string {
	stop := rules.StopOf(snap, a, now)
	switch left := human.Duration(max(stop.PhaseEnds.Sub(now), time.Second)); stop.Phase {
	case rules.NotStopping:
		if a.Ended() {
			return "failed, and a poststop task has yet to finish"
		}
		return "about to stop"
	case rules.StopGroupDelay:
		return "in its group's shutdown_delay for another " + left
	case rules.StopTaskDelay:
		return "in the shutdown_delay of task " + stop.Task + " for another " + left
	case rules.StopSignalled:
		return "waiting for task " + stop.Task + " to exit; " + stop.Countdown(now)
	default:
		return "stopping; " + stop.Countdown(now)
	}
}

// stopWords is for an allocation that was read by ID, and so has its own spec.
func (s *step) stopWords(a *cluster.Alloc) string {
	return stopWords(&cluster.Snapshot{}, a, s.client.Now())
}

func roleOf(t cluster.TaskSpec) string {
	if t.Leader {
		return "leader"
	}
	return t.Role.String()
}

// labelled is a task's name, with its role where the name does not give it.
func labelled(t cluster.TaskSpec) string {
	if role := roleOf(t); role != "main" && role != t.Name {
		return t.Name + " (" + role + ")"
	}
	return t.Name
}

func stopOrder(g *cluster.Group) string {
	var order []string
	if g.ShutdownDelay > 0 {
		order = append(order, "a shutdown_delay of "+human.Duration(g.ShutdownDelay))
	}
	for _, stage := range stages(g) {
		var names []string
		for _, t := range slices.DeleteFunc(stage, finishesEarly) {
			name := labelled(t)
			if t.ShutdownDelay > 0 {
				name += " after its shutdown_delay of " + human.Duration(t.ShutdownDelay)
			}
			names = append(names, name)
		}
		if len(names) > 0 {
			order = append(order, strings.Join(names, " and "))
		}
	}
	return strings.Join(order, ", then ")
}

func startOrder(g *cluster.Group) string {
	var order []string
	for _, roles := range [][]cluster.Role{
		{cluster.RolePrestart, cluster.RoleSidecar}, {cluster.RoleMain}, {cluster.RolePoststart, cluster.RolePoststartSidecar},
	} {
		var names []string
		for _, t := range g.Tasks {
			if slices.Contains(roles, t.Role) {
				names = append(names, t.Name)
			}
		}
		if len(names) > 0 {
			order = append(order, strings.Join(names, " and "))
		}
	}
	return strings.Join(order, ", then ")
}

// What a Moment records.
const (
	toldToStop = "told to stop"
	exited     = "exited"
	started    = "started"
)

var momentOf = map[cluster.TaskEventType]string{
	cluster.TaskKilling: toldToStop, cluster.TaskRestartSignaled: toldToStop,
	cluster.TaskTerminated: exited, cluster.TaskStarted: started,
}

// story gathers task events as they come, because Nomad keeps only ten.
type story struct {
	told    map[[2]string]time.Time // by allocation and task: the newest event dealt with
	last    map[[2]string]string
	moments []Moment
}

// take returns what has happened in an allocation since it was last taken.
func (st *story) take(a *cluster.Alloc) []Moment {
	if st.told == nil {
		st.told, st.last = map[[2]string]time.Time{}, map[[2]string]string{}
	}
	var fresh []Moment
	for _, task := range a.Tasks {
		key := [2]string{a.ID, task.Name}
		spec, _ := a.Spec.Task(task.Name)
		since := st.told[key]
		for _, e := range task.Events {
			if !e.Time.After(since) {
				continue
			}
			st.told[key] = e.Time
			// Older clients also tell tasks to stop that finished long ago.
			late := e.Type == cluster.TaskKilling && !task.FinishedAt.IsZero() && task.FinishedAt.Before(e.Time)
			if what := momentOf[e.Type]; what != "" && !late && what != st.last[key] {
				st.last[key] = what // a task is told twice when its leader has died
				fresh = append(fresh, Moment{
					Time: e.Time, Alloc: Target(a.Subject()), Task: cluster.Clean(task.Name), Role: roleOf(spec), Event: what,
				})
			}
		}
	}
	return fresh
}

// begin sets aside what happened before the run first touched an allocation.
func (st *story) begin(a *cluster.Alloc) {
	if st.told == nil {
		st.take(a)
	}
}

// record adds what is new in an allocation to the run's account of the order.
func (s *step) record(a *cluster.Alloc) {
	fresh := s.lane.story.take(a)
	if len(fresh) == 0 {
		return
	}
	s.lane.story.moments = append(s.lane.story.moments, fresh...)
	s.run.update(func(p *Progress) {
		p.Order = append(p.Order, fresh...)
		slices.SortStableFunc(p.Order, func(x, y Moment) int { return x.Time.Compare(y.Time) })
	})
}

// judgeOrder checks that each stage had exited before the next was told to stop.
func (s *step) judgeOrder(stages [][]string) error {
	if stages = slices.DeleteFunc(stages, func(tasks []string) bool { return len(tasks) == 0 }); len(stages) < 2 {
		return nil
	}
	answer, reason := s.lane.story.orderKept(s.Target.ID, stages)
	s.judge(OrderKept, answer, reason)
	if answer == cluster.No {
		return failed("the order was not kept: %s", reason)
	}
	return nil
}

func (st *story) orderKept(allocID string, stages [][]string) (cluster.Answer, string) {
	when := func(task, event string) time.Time {
		for _, m := range st.moments {
			if m.Alloc.ID == allocID && m.Task == cluster.Clean(task) && m.Event == event {
				return m.Time
			}
		}
		return time.Time{}
	}
	var names []string
	unrecorded := ""
	for i, stage := range stages {
		names = append(names, strings.Join(stage, " and "))
		for _, earlier := range stage {
			for _, later := range slices.Concat(stages[i+1:]...) {
				switch gone, told := when(earlier, exited), when(later, toldToStop); {
				case gone.IsZero():
					unrecorded = cmp.Or(unrecorded, "Nomad has no record of the exit of "+earlier)
				case told.IsZero():
					unrecorded = cmp.Or(unrecorded, "Nomad has no record of telling "+later+" to stop")
				case told.Before(gone):
					return cluster.No, later + " was told to stop before " + earlier + " had exited"
				}
			}
		}
	}
	if unrecorded != "" {
		return cluster.CannotTell, unrecorded
	}
	return cluster.Yes, strings.Join(names, ", then ")
}
