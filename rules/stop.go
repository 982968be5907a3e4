package rules

import (
	"cmp"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// reportLag is how long a healthy client or scheduler may take to act and to
	// say so.
	reportLag = 3 * time.Second
	// poststopPatience is how long a poststop task may run. Nomad sets no limit.
	poststopPatience   = 10 * time.Minute
	defaultKillTimeout = 5 * time.Second
	keptTaskEvents     = 10
)

// StopPhase is how far an allocation's stop has come.
type StopPhase uint8

// The phases, in order.
const (
	NotStopping    StopPhase = iota
	StopUnreported           // the client has not said that it has begun the next step
	StopGroupDelay           // the group's shutdown_delay runs; no task has been touched
	StopTaskDelay            // Task's own shutdown_delay runs; its process is alive
	StopSignalled            // Task has had its kill signal and has not exited
	StopPoststop             // only the poststop task Task is left
)

// Stop is the state of an allocation that is meant to stop and has not.
type Stop struct {
	Phase StopPhase
	Task  string // the task that is awaited, where there is one
	// Since is when the stop was asked for, or a little later.
	Since time.Time
	// PhaseEnds is when the client must have moved on. It is zero if unknown.
	PhaseEnds time.Time
	// KillAt is when Nomad kills the task that is awaited or next in turn. It is
	// zero if unknown, and for a poststop task.
	KillAt time.Time
	// EndsBy is when the last task is killed if all use their full time. It leaves
	// out poststop tasks, and is zero if unknown.
	EndsBy      time.Time
	KillTimeout time.Duration // of the task that KillAt is about
	Delay       time.Duration // the shutdown_delay that is running
	// Overdue means that PhaseEnds has passed. It is never set on a guess.
	Overdue bool
}

// Countdown says in a few words how the stop stands: "Nomad kills it in 59m".
func (s Stop) Countdown(now time.Time) string {
	switch {
	case s.Phase == NotStopping:
		return ""
	case s.Phase == StopPoststop:
		return "its poststop task still runs"
	case s.Overdue && s.Phase == StopUnreported:
		return "no word from its client for " + human.Duration(now.Sub(s.PhaseEnds))
	case s.Overdue:
		return human.Duration(now.Sub(s.PhaseEnds)) + " past its kill_timeout"
	case s.KillAt.IsZero():
		return "waiting for it to exit"
	case s.KillAt.Sub(now) < time.Second:
		return "Nomad is killing it"
	}
	return "Nomad kills it in " + human.Duration(s.KillAt.Sub(now))
}

// StopOf works out where an allocation's stop stands. The order in Nomad is: the
// group's shutdown_delay; then for the leader, the main tasks and the sidecars in
// turn a Killing event, the task's shutdown_delay, the signal and kill_timeout.
func StopOf(snap *cluster.Snapshot, a *cluster.Alloc, now time.Time) Stop {
	if !a.Stopping() {
		return Stop{}
	}
	spec, exact := snap.SpecOf(a)
	stop := Stop{Phase: StopUnreported, Since: firstSet(a.StoppedAt, a.Modified)}
	if !a.TasksKnown {
		return stop
	}
	if !stop.followKill(a, spec, now) && !stop.followPoststop(a, spec) {
		stop.awaitClient(a, spec, now)
	}
	stop.Overdue = exact && !stop.PhaseEnds.IsZero() && now.Sub(stop.PhaseEnds) > reportLag
	return stop
}

// followKill follows the task whose kill ends last, if any has begun.
func (s *Stop) followKill(a *cluster.Alloc, spec *cluster.Group, now time.Time) bool {
	turn := 0
	for _, t := range a.Tasks {
		began, timeout, ok := killOf(t, s.Since)
		if !ok {
			continue
		}
		task, known := spec.Task(t.Name)
		if known && task.Role == cluster.RolePoststop {
			continue
		}
		timeout = cmp.Or(timeout, task.KillTimeout, defaultKillTimeout)
		signal := delayEnd(a, began, task.ShutdownDelay)
		if killAt := signal.Add(timeout); killAt.After(s.KillAt) {
			s.Phase, s.Task, s.KillAt, s.KillTimeout, s.Delay = StopSignalled, t.Name, killAt, timeout, 0
			s.PhaseEnds, turn = killAt, stopTurn(task)
			if now.Before(signal) {
				s.Phase, s.PhaseEnds, s.Delay = StopTaskDelay, signal, task.ShutdownDelay
			}
		}
	}
	if s.KillAt.IsZero() {
		return false
	}
	s.EndsBy = s.KillAt
	// Once a leader or the last main task has died, its client reports nothing,
	// often not even that, until the other tasks have died too. So a task that
	// has exited, or whose time is up, hands on to the next in turn.
	awaited, _ := a.Task(s.Task)
	if exit, ok := awaited.Last(cluster.TaskTerminated); ok && exit.Time.After(awaited.StartedAt) && exit.Time.Before(s.KillAt) {
		s.EndsBy = exit.Time
	}
	for _, longest := range turnLengths(spec, a)[turn+1:] {
		handsOn := longest.Name != "" && now.After(s.EndsBy)
		s.EndsBy = s.EndsBy.Add(longest.ShutdownDelay + longest.KillTimeout)
		if handsOn {
			s.Phase, s.Task, s.KillAt, s.PhaseEnds, s.KillTimeout, s.Delay = StopSignalled, longest.Name, s.EndsBy, s.EndsBy, longest.KillTimeout, 0
		}
	}
	return true
}

// killOf finds when the client began to kill a task that has yet to die.
func killOf(t cluster.Task, stopped time.Time) (began time.Time, timeout time.Duration, ok bool) {
	if t.State == cluster.TaskDead {
		return time.Time{}, 0, false
	}
	if killing, ok := t.Last(cluster.TaskKilling); ok && !killing.Time.Before(t.StartedAt) {
		return killing.Time, killing.Delay, true
	}
	// Later events may have pushed the Killing event out.
	if len(t.Events) >= keptTaskEvents && t.Events[0].Time.After(stopped) {
		return t.Events[0].Time, 0, true
	}
	return time.Time{}, 0, false
}

func (s *Stop) followPoststop(a *cluster.Alloc, spec *cluster.Group) bool {
	awaited := ""
	began := s.Since
	for _, t := range a.Tasks {
		task, _ := spec.Task(t.Name)
		switch {
		case t.State == cluster.TaskDead:
			began = later(began, t.FinishedAt)
		case task.Role != cluster.RolePoststop:
			return false
		default:
			awaited = t.Name
		}
	}
	if awaited != "" {
		s.Phase, s.Task, s.PhaseEnds = StopPoststop, awaited, began.Add(poststopPatience)
	}
	return awaited != ""
}

// awaitClient covers the time before a Killing event. The group's delay leaves
// no event, so only the spec shows that it is running.
func (s *Stop) awaitClient(a *cluster.Alloc, spec *cluster.Group, now time.Time) {
	if spec == nil {
		return
	}
	s.PhaseEnds = delayEnd(a, s.Since, spec.ShutdownDelay)
	for _, t := range a.Tasks {
		if killing, ok := t.Last(cluster.TaskKilling); ok && !killing.Time.Before(s.Since) {
			s.PhaseEnds = later(killing.Time, t.FinishedAt)
		}
	}
	if now.Before(s.PhaseEnds) && spec.ShutdownDelay > 0 {
		s.Phase, s.Delay = StopGroupDelay, spec.ShutdownDelay
	}
	s.EndsBy = s.PhaseEnds
	for _, longest := range turnLengths(spec, a) {
		s.EndsBy = s.EndsBy.Add(longest.ShutdownDelay + longest.KillTimeout)
		if s.KillAt.IsZero() && longest.Name != "" {
			s.KillAt, s.KillTimeout = s.EndsBy, longest.KillTimeout
		}
	}
}

// delayEnd is when a shutdown_delay ends. Nomad does not record when one was cut
// short, but it was no later than the allocation's last change.
func delayEnd(a *cluster.Alloc, began time.Time, delay time.Duration) time.Time {
	if end := began.Add(delay); !a.NoShutdownDelay || end.Before(a.Modified) {
		return end
	}
	return later(began, a.Modified)
}

// stopTurn is 0 for the leader, 1 for the tasks that follow it, 2 for sidecars.
func stopTurn(task cluster.TaskSpec) int {
	switch {
	case task.Leader:
		return 0
	case task.Role.Sidecar():
		return 2
	}
	return 1
}

// turnLengths finds the slowest task of each turn. Given an allocation, it
// leaves out the tasks that are dead there; otherwise the prestart ones.
func turnLengths(spec *cluster.Group, a *cluster.Alloc) []cluster.TaskSpec {
	turns := make([]cluster.TaskSpec, 3)
	if spec == nil {
		return turns
	}
	for _, task := range spec.Tasks {
		over := task.Role == cluster.RolePrestart
		if a != nil {
			state, _ := a.Task(task.Name)
			over = state.State == cluster.TaskDead
			if a.NoShutdownDelay {
				task.ShutdownDelay = 0
			}
		}
		slowest := &turns[stopTurn(task)]
		if !over && task.Role != cluster.RolePoststop && task.ShutdownDelay+task.KillTimeout >= slowest.ShutdownDelay+slowest.KillTimeout {
			*slowest = task
		}
	}
	return turns
}

// LongestStop is the most that stopping one allocation of a group may take, not
// counting poststop tasks, which have no limit. A node's max_kill_timeout may
// make it shorter. It is zero for a nil group.
func LongestStop(spec *cluster.Group) time.Duration {
	if spec == nil {
		return 0
	}
	total := spec.ShutdownDelay
	for _, longest := range turnLengths(spec, nil) {
		total += longest.ShutdownDelay + longest.KillTimeout
	}
	return total
}
