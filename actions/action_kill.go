package actions

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// sigkillDelay is how long a task that has not had its stop signal yet gets to
// exit by itself before a kill sends SIGKILL.
const sigkillDelay = 5 * time.Second

// Kill ends allocations that are already meant to stop, by the remedy that
// suits the phase each is in.
type Kill struct{ Allocs []string }

var killAction = declare(declaration[Kill]{
	name:    "kill",
	targets: Targets{kinds: []cluster.Kind{cluster.KindAlloc}, prefersAlloc: (*cluster.Alloc).IsStopping},
	command: &Command{Summary: "End an allocation that is already meant to stop", helpRank: 4},
	key:     &Key{Name: "K", Label: "kill", Help: "Kill allocations that are already meant to stop"},
	setTargets: func(k *Kill, targets []namedTarget) error {
		k.Allocs = targetIDs(targets)
		return nil
	},
	fromSelection: killFromSelection,
})

func killFromSelection(s Selection) (k Kill, whyOff string) {
	if s.Finding != nil && s.Finding.Fix.Remedy.Kind == rules.KillAlloc {
		return Kill{Allocs: []string{s.Finding.Fix.Remedy.AllocID}}, ""
	}
	allocIDs := s.ids(cluster.KindAlloc)
	if len(allocIDs) == 0 {
		allocIDs = s.childAllocIDs((*cluster.Alloc).IsStopping)
	}
	isAnyStopping := slices.ContainsFunc(allocIDs, func(id string) bool {
		a := s.Snapshot.Alloc(id)
		return a != nil && a.IsStopping()
	})
	if !isAnyStopping {
		return k, "K only ends an allocation that is already meant to stop, and there is none here. " +
			"R restarts one that is meant to run."
	}
	return Kill{Allocs: allocIDs}, ""
}

func (k Kill) plan(p *planner) {
	allocs := p.findAllocs(k.Allocs...)
	p.setTitle("Kill %s", nameOrCountAllocs(allocs))
	isAnyRefused := false
	for _, a := range allocs {
		p.toRead.allocs = append(p.toRead.allocs, a.ID)
		why := whyNotKillable(p.snap, a)
		if why == "" && p.groupSpec(a) == nil {
			why = "drover has not read its tasks"
		}
		if why != "" {
			p.leaveOut(Target(a.Subject()), "%s", why)
			isAnyRefused = isAnyRefused || !a.HasNoProcesses()
			continue
		}
		addKillSteps(p, a)
		warnIfNoOtherServes(p, a)
	}
	if len(p.Steps) == 0 && isAnyRefused {
		p.refuseAllLeftOut("kill", "")
	}
}

// warnIfNoOtherServes does not refuse: the replacement may be waiting for this very copy to end.
func warnIfNoOtherServes(p *planner, a *cluster.Alloc) {
	job := p.snap.Job(a.JobKey())
	group := job.Group(a.Group)
	isWanted := group != nil && group.Count > 0 && !job.Stop && job.Type == cluster.ServiceJob
	if isWanted && !a.HasEnded() && !slices.ContainsFunc(p.forecast(groupOf(a)).copies, copyState.mayBeServing) {
		p.warn("No other copy of %s is serving, and %s may still be answering requests.", groupName(a), allocName(a))
	}
}

func whyNotKillable(snap *cluster.Snapshot, a *cluster.Alloc) string {
	node := snap.Node(a.NodeID)
	switch {
	case a.HasNoProcesses():
		return "it has ended already"
	case !a.IsMeantToStop() && !a.HasEnded():
		return "it is meant to run; restart it, or stop its job"
	case !isShuttingDown(a):
		return "it is " + string(a.ClientStatus) + ", so Nomad cannot reach it; end its processes on " + a.NodeName
	case node != nil && node.Status != cluster.NodeReady:
		return "its node " + node.Name + " is " + string(node.Status) + ", so Nomad cannot reach it; end its processes there"
	}
	return ""
}

func addKillSteps(p *planner, a *cluster.Alloc) {
	t := p.addTarget(Target(a.Subject()))
	spec := p.groupSpec(a)
	args := Args{Job: a.JobID, Node: a.NodeID}
	// SIGKILL during a delay would leave the allocation pending until it ends.
	if hasShutdownDelayLeft(a, spec, p.now) {
		p.addStep(Step{
			Op: OpSkipDelay, Target: t, Args: args,
			Summary: cleanf("cut the shutdown_delay of %s short", t),
			Command: rules.SkipShutdownDelayCommand(a),
		})
		p.warn("Without the rest of its shutdown_delay, requests may still reach %s as it stops.", a.ShownName())
	}
	stages := tasksByStopStage(spec)
	for _, tasks := range stages {
		addSIGKILLSteps(p, a, tasks)
	}
	args.Timeout = Duration(waitMargin)
	p.addStep(Step{
		Op: OpAwaitEnd, Target: t, Args: args,
		Summary: cleanf("wait for %s to report that it has ended", a.NodeName),
	})
	p.addConsequence("%s is %s.", t, describeStop(p.snap, a, p.now))
	hasYetToRun := func(task cluster.TaskSpec) bool {
		state, _ := a.Task(task.Name)
		return !state.HasStarted() && state.State != cluster.TaskDead
	}
	if slices.ContainsFunc(stages[stagePoststop], hasYetToRun) {
		p.addConsequence("Its poststop tasks still run.")
	}
}

// addSIGKILLSteps kills the tasks of one stage. They get their stop signal
// together, so only the first that still awaits it is given time to exit.
func addSIGKILLSteps(p *planner, a *cluster.Alloc, stage []cluster.TaskSpec) {
	t := Target(a.Subject())
	isDelayPlanned := false
	for _, task := range stage {
		if state, _ := a.Task(task.Name); !mayHaveProcess(state) {
			continue
		}
		step := Step{
			Op: OpKillTask, Target: t, Args: Args{Job: a.JobID, Node: a.NodeID, Task: task.Name},
			Summary: cleanf("send SIGKILL to task %s of %s", nameWithRole(task), t),
			Command: rules.NomadCommand("alloc signal -s SIGKILL -task "+cluster.ShellQuote(task.Name), a.Namespace, a.ID),
		}
		if awaitsStopSignal(a, task, p.now) {
			step.Summary += ", unless it exits within " + human.Duration(sigkillDelay) + " of its stop signal"
			if !isDelayPlanned {
				step.Args.Settle = Duration(sigkillDelay)
				isDelayPlanned = true
			}
		}
		p.addStep(step)
		p.warn("A task that gets SIGKILL cannot finish its work or save its state.")
	}
}

// awaitsStopSignal reports whether a task runs and is still to be sent its stop
// signal. A poststop task is never sent one.
func awaitsStopSignal(a *cluster.Alloc, task cluster.TaskSpec, now time.Time) bool {
	state, _ := a.Task(task.Name)
	if !mayHaveProcess(state) || stopStageOf(task) == stagePoststop {
		return false
	}
	killing, ok := state.LastEvent(cluster.TaskKilling)
	isDelayOver := a.NoShutdownDelay || now.Sub(killing.Time) >= task.ShutdownDelay
	wasSignalled := ok && killing.Time.After(state.StartedAt) && isDelayOver
	return !wasSignalled
}

// hasShutdownDelayLeft reports whether the group's delay, or a task's, is under way or to come.
func hasShutdownDelayLeft(a *cluster.Alloc, spec *cluster.Group, now time.Time) bool {
	if a.NoShutdownDelay || !a.IsStopping() {
		return false
	}
	isGroupDelayOver := false
	for _, task := range spec.Tasks {
		if task.ShutdownDelay > 0 && awaitsStopSignal(a, task, now) {
			return true
		}
		state, _ := a.Task(task.Name)
		if _, ok := state.LastEvent(cluster.TaskKilling); ok {
			isGroupDelayOver = true
		}
	}
	return spec.ShutdownDelay > 0 && !isGroupDelayOver
}
