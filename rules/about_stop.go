package rules

import (
	"cmp"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// poststopLimit is how long a poststop task may run before it is overdue. Nomad
	// sets no limit.
	poststopLimit      = 10 * time.Minute
	defaultKillTimeout = 5 * time.Second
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
	StopPulling              // Task has not started, and its driver is still pulling its image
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
	EndsBy        time.Time
	KillTimeout   time.Duration // of the task that KillAt is about
	ShutdownDelay time.Duration // the shutdown_delay that is running
	// IsOverdue means that PhaseEnds has passed. It is never set on a guess.
	IsOverdue bool

	image string // of Task, in the phase StopPulling
}

// StatusText says in a few words how the stop stands: "Nomad kills it in 59m".
func (s Stop) StatusText(now time.Time) string {
	switch {
	case s.Phase == NotStopping:
		return ""
	case s.Phase == StopPoststop:
		return "its poststop task still runs"
	case s.Phase == StopPulling:
		return "waiting for its image pull to end"
	case s.IsOverdue && s.Phase == StopUnreported:
		return "no word from its client for " + human.Duration(now.Sub(s.PhaseEnds))
	case s.IsOverdue:
		return human.Duration(now.Sub(s.PhaseEnds)) + " past its kill_timeout"
	case s.KillAt.IsZero():
		return "waiting for it to exit"
	case s.KillAt.Sub(now) < time.Second:
		return "Nomad is killing it"
	}
	return "Nomad kills it in " + human.Duration(s.KillAt.Sub(now))
}

// StopOf works out where an allocation's stop stands. The order in Nomad is: the
// group's shutdown_delay; then for each killStage in turn a Killing event, the
// task's shutdown_delay, the signal and kill_timeout.
func StopOf(snap *cluster.Snapshot, a *cluster.Alloc, now time.Time) Stop {
	if !a.IsStopping() {
		return Stop{}
	}
	stop := Stop{Phase: StopUnreported, Since: firstNonZero(a.StoppedAt, a.Modified)}
	if !a.TasksKnown {
		return stop
	}
	spec, isExactSpec := snap.SpecOf(a)
	stop.setFromKills(a, spec, now)
	if stop.Phase == StopUnreported {
		stop.setFromPoststop(a, spec)
	}
	if stop.Phase == StopUnreported && spec != nil {
		stop.setFromSpec(a, spec, now)
	}
	stop.setFromPull(a, spec)
	stop.IsOverdue = isExactSpec && !stop.PhaseEnds.IsZero() && now.Sub(stop.PhaseEnds) > reportLag
	return stop
}

// setSignalled makes the stop wait for a task that has had its kill signal.
func (s *Stop) setSignalled(task string, killAt time.Time, killTimeout time.Duration) {
	s.Phase = StopSignalled
	s.Task = task
	s.PhaseEnds = killAt
	s.KillAt = killAt
	s.KillTimeout = killTimeout
	s.ShutdownDelay = 0
}

// setFromKills makes the stop wait for the task whose kill ends last. It changes
// nothing if no kill has begun.
func (s *Stop) setFromKills(a *cluster.Alloc, spec *cluster.Group, now time.Time) {
	var stage killStage
	for _, t := range a.Tasks {
		killing, ok := killingEventOf(t, s.Since)
		if !ok {
			continue
		}
		task, inSpec := spec.Task(t.Name)
		if inSpec && task.Role == cluster.RolePoststop {
			continue
		}
		killTimeout := cmp.Or(killing.Delay, task.KillTimeout, defaultKillTimeout)
		signalAt := shutdownDelayEnd(a, killing.Time, task.ShutdownDelay)
		killAt := signalAt.Add(killTimeout)
		if !killAt.After(s.KillAt) {
			continue
		}
		stage = killStageOf(task)
		s.setSignalled(t.Name, killAt, killTimeout)
		if now.Before(signalAt) {
			s.Phase = StopTaskDelay
			s.PhaseEnds = signalAt
			s.ShutdownDelay = task.ShutdownDelay
		}
	}
	if !s.KillAt.IsZero() {
		s.addStagesAfter(stage, a, spec, now)
	}
}

// addStagesAfter sets EndsBy. Once a leader or the last main task has died, its
// client reports nothing, often not even that, until the other tasks have died
// too. So when a task has exited, or its time is up, the next stage is awaited.
func (s *Stop) addStagesAfter(stage killStage, a *cluster.Alloc, spec *cluster.Group, now time.Time) {
	s.EndsBy = s.KillAt
	awaited, _ := a.Task(s.Task)
	exit, hasExited := awaited.LastEvent(cluster.TaskTerminated)
	if hasExited && exit.Time.After(awaited.StartedAt) && exit.Time.Before(s.KillAt) {
		s.EndsBy = exit.Time
	}
	slowest := slowestTaskByStage(spec, a)
	for _, task := range slowest[stage+1:] {
		hasBegun := task.Name != "" && now.After(s.EndsBy)
		s.EndsBy = s.EndsBy.Add(longestTaskStop(task))
		if hasBegun {
			s.setSignalled(task.Name, s.EndsBy, task.KillTimeout)
		}
	}
}

// killingEventOf finds the event with which the client began to kill a task that
// has yet to die. Its Delay is the kill_timeout, or zero if that is unknown.
func killingEventOf(t cluster.Task, stoppedAt time.Time) (cluster.TaskEvent, bool) {
	if t.State == cluster.TaskDead {
		return cluster.TaskEvent{}, false
	}
	if killing, ok := t.LastEvent(cluster.TaskKilling); ok && !killing.Time.Before(t.StartedAt) {
		return killing, true
	}
	// Later events may have pushed the Killing event out. It was then no later than
	// the oldest that is left.
	if len(t.Events) >= maxTaskEvents && t.Events[0].Time.After(stoppedAt) {
		return cluster.TaskEvent{Type: cluster.TaskKilling, Time: t.Events[0].Time}, true
	}
	return cluster.TaskEvent{}, false
}

// setFromPoststop makes the stop wait for a poststop task. It changes nothing
// unless only such tasks are left.
func (s *Stop) setFromPoststop(a *cluster.Alloc, spec *cluster.Group) {
	awaited := ""
	began := s.Since
	for _, t := range a.Tasks {
		task, _ := spec.Task(t.Name)
		switch {
		case t.State == cluster.TaskDead:
			began = later(began, t.FinishedAt)
		case task.Role == cluster.RolePoststop:
			awaited = t.Name
		default:
			return
		}
	}
	if awaited != "" {
		s.Phase = StopPoststop
		s.Task = awaited
		s.PhaseEnds = began.Add(poststopLimit)
	}
}

// setFromSpec covers the time before a Killing event. The group's delay leaves
// no event, so only the spec shows that it is running.
func (s *Stop) setFromSpec(a *cluster.Alloc, spec *cluster.Group, now time.Time) {
	s.PhaseEnds = shutdownDelayEnd(a, s.Since, spec.ShutdownDelay)
	for _, t := range a.Tasks {
		if killing, ok := t.LastEvent(cluster.TaskKilling); ok && !killing.Time.Before(s.Since) {
			s.PhaseEnds = later(killing.Time, t.FinishedAt)
		}
	}
	if now.Before(s.PhaseEnds) && spec.ShutdownDelay > 0 {
		s.Phase = StopGroupDelay
		s.ShutdownDelay = spec.ShutdownDelay
	}
	s.EndsBy = s.PhaseEnds
	for _, task := range slowestTaskByStage(spec, a) {
		s.EndsBy = s.EndsBy.Add(longestTaskStop(task))
		if s.KillAt.IsZero() && task.Name != "" {
			s.KillAt = s.EndsBy
			s.KillTimeout = task.KillTimeout
		}
	}
}

// shutdownDelayEnd is when a shutdown_delay ends. Nomad does not record when one
// was cut short, but it was no later than the allocation's last change.
func shutdownDelayEnd(a *cluster.Alloc, began time.Time, delay time.Duration) time.Time {
	end := began.Add(delay)
	if !a.NoShutdownDelay || end.Before(a.Modified) {
		return end
	}
	return later(began, a.Modified)
}

// killStage is a set of tasks that a client kills together.
type killStage int

// The stages, in order.
const (
	killLeader killStage = iota
	killMainTasks
	killSidecars
	killStageCount
)

func killStageOf(task cluster.TaskSpec) killStage {
	switch {
	case task.Leader:
		return killLeader
	case task.Role.IsSidecar():
		return killSidecars
	}
	return killMainTasks
}

func longestTaskStop(task cluster.TaskSpec) time.Duration {
	return task.ShutdownDelay + task.KillTimeout
}

// slowestTaskByStage has a zero TaskSpec for a stage without tasks. Given an
// allocation, it leaves out the tasks that are dead there; given nil, the prestart ones.
func slowestTaskByStage(spec *cluster.Group, a *cluster.Alloc) [killStageCount]cluster.TaskSpec {
	var slowest [killStageCount]cluster.TaskSpec
	if spec == nil {
		return slowest
	}
	for _, task := range spec.Tasks {
		hasEnded := task.Role == cluster.RolePrestart
		if a != nil {
			state, _ := a.Task(task.Name)
			hasEnded = state.State == cluster.TaskDead
			if a.NoShutdownDelay {
				task.ShutdownDelay = 0
			}
		}
		if hasEnded || task.Role == cluster.RolePoststop {
			continue
		}
		stage := killStageOf(task)
		if longestTaskStop(task) >= longestTaskStop(slowest[stage]) {
			slowest[stage] = task
		}
	}
	return slowest
}

// LongestStop is the most that stopping one allocation of a group may take, not
// counting poststop tasks, which have no limit. A node's max_kill_timeout may
// make it shorter. It is zero for a nil group.
func LongestStop(spec *cluster.Group) time.Duration {
	if spec == nil {
		return 0
	}
	total := spec.ShutdownDelay
	for _, task := range slowestTaskByStage(spec, nil) {
		total += longestTaskStop(task)
	}
	return total
}
