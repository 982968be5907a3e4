package actions

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// lastChance is how long a task that has not had its stop signal yet gets to
// exit by itself before a kill sends SIGKILL.
const lastChance = 5 * time.Second

func (k Kill) draft(p *planner) {
	allocs := p.allocs(k.Allocs)
	p.title("kill", "Kill %s", nameAllocs(allocs))
	refused := false
	for _, a := range allocs {
		p.wants.allocs = append(p.wants.allocs, a.ID)
		why := unkillable(p.snap, a)
		if why == "" && p.spec(a) == nil {
			why = "drover has not read its tasks"
		}
		if why != "" {
			p.leaveOut(Target(a.Subject()), "%s", why)
			refused = refused || !a.Gone()
			continue
		}
		planKill(p, a)
	}
	if len(p.Steps) == 0 && refused {
		p.refuseLeftOut("kill", "")
	}
}

func unkillable(snap *cluster.Snapshot, a *cluster.Alloc) string {
	switch node := snap.Node(a.NodeID); {
	case a.Gone():
		return "it has ended already"
	case !a.MeantToStop() && !a.Ended():
		return "it is meant to run; restart it, or stop its job"
	case !winding(a):
		return "it is " + string(a.Client) + ", so Nomad cannot reach it; end its processes on " + a.NodeName
	case node != nil && node.Status != cluster.NodeReady:
		return "its node " + node.Name + " is " + string(node.Status) + ", so Nomad cannot reach it; end its processes there"
	}
	return ""
}

// winding reports whether an allocation is on its way out: stopping, or failed
// with a poststop task left.
func winding(a *cluster.Alloc) bool { return a.Stopping() || a.Ended() && !a.Gone() }

// mayRun reports whether a task may have a process. One reads pending during
// its shutdown_delay.
func mayRun(t cluster.Task) bool { return t.Started() && t.State != cluster.TaskDead }

// hadSignal reports whether a task has been sent its stop signal.
func hadSignal(a *cluster.Alloc, t cluster.Task, spec cluster.TaskSpec, now time.Time) bool {
	told, ok := t.Last(cluster.TaskKilling)
	return ok && told.Time.After(t.StartedAt) && (a.NoShutdownDelay || now.Sub(told.Time) >= spec.ShutdownDelay)
}

func planKill(p *planner, a *cluster.Alloc) {
	t, spec := p.target(Target(a.Subject())), p.spec(a)
	args := Args{Job: a.JobID, Node: a.NodeID}
	var kills []Step
	begun, delayAhead, poststop := false, false, false
	for i, stage := range stages(spec) {
		waited := false
		for _, task := range stage {
			state, _ := a.Task(task.Name)
			_, told := state.Last(cluster.TaskKilling)
			begun = begun || told
			if !mayRun(state) {
				poststop = poststop || i == stagePoststop && state.State != cluster.TaskDead
				continue
			}
			step := Step{
				Op: OpKillTask, Target: t, Args: args, Summary: sentence("send SIGKILL to task %s of %s", labelled(task), t),
				Command: rules.Command("alloc signal -s SIGKILL -task "+cluster.ShellQuote(task.Name), a.Namespace, a.ID),
			}
			step.Args.Task = task.Name
			if i != stagePoststop && !hadSignal(a, state, task, p.now) {
				delayAhead = delayAhead || task.ShutdownDelay > 0
				step.Summary += ", unless it exits within " + human.Duration(lastChance) + " of its stop signal"
				if !waited {
					step.Args.Settle, waited = Duration(lastChance), true
				}
			}
			kills = append(kills, step)
		}
	}
	// SIGKILL during a delay would leave the allocation pending until it ends.
	if (delayAhead || spec.ShutdownDelay > 0 && !begun) && !a.NoShutdownDelay && a.Stopping() {
		p.add(Step{
			Op: OpSkipDelay, Target: t, Args: args, Summary: sentence("cut the shutdown_delay of %s short", t),
			Command: rules.SkipDelayCommand(a),
		})
		p.warn("Without the rest of its shutdown_delay, requests may still reach %s as it stops.", a.Name)
	}
	each(kills, p.add)
	args.Limit = Duration(slack)
	p.add(Step{Op: OpAwaitEnd, Target: t, Args: args, Summary: sentence("wait for %s to report that it has ended", a.NodeName)})
	p.expect("%s is %s.", t, stopWords(p.snap, a, p.now))
	if len(kills) > 0 {
		p.warn("A task that gets SIGKILL cannot finish its work or save its state.")
	}
	if poststop {
		p.expect("Its poststop tasks still run.")
	}
}

// stillStopping reads the allocation again, and holds it to being meant to stop.
func (s *step) stillStopping(ctx context.Context) (*cluster.Alloc, error) {
	a, err := s.client.Alloc(ctx, s.Target.ID)
	if err != nil {
		return nil, err
	}
	s.lane.story.begin(a)
	s.record(a)
	if a.Gone() {
		return nil, skipped("the allocation has ended")
	}
	if !winding(a) {
		return nil, changed("it is %s/%s", a.Desired, a.Client)
	}
	return a, nil
}

func (s *step) skipDelay(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		_, err := s.stillStopping(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: "/v1/allocation/" + s.Target.ID + "/stop", query: url.Values{"no_shutdown_delay": {"true"}},
		took: func(ctx context.Context) (bool, error) {
			a, err := s.client.Alloc(ctx, s.Target.ID)
			return err == nil && a.NoShutdownDelay, err
		},
	})
}

// killTask always names the task: an unnamed signal kills every task at once,
// and is reported as a failure.
func (s *step) killTask(ctx context.Context) error {
	began := time.Now()
	err := s.until(ctx, 0, func(ctx context.Context) (bool, error) {
		due := time.Since(began) >= time.Duration(s.Args.Settle)
		a, err := s.stillStopping(ctx)
		if err != nil {
			return false, err
		}
		if t, _ := a.Task(s.Args.Task); !mayRun(t) {
			return false, skipped("it exited by itself")
		}
		if !due {
			s.say("giving it %s to exit by itself", human.Duration(time.Duration(s.Args.Settle)))
		}
		return due, nil
	})
	if err != nil {
		return err
	}
	s.say("sending SIGKILL")
	path, body := "/v1/client/allocation/"+s.Target.ID+"/signal", struct{ Task, Signal string }{s.Args.Task, "SIGKILL"}
	notRunning, asked := says("task not running"), time.Now()
	err = s.send(ctx, call{
		method: http.MethodPut, path: path, body: body, moot: notRunning,
		// A task's executor ends with it, sometimes before it has replied.
		arrived: says("error reading from server: eof", "transport is closing"),
		took: func(ctx context.Context) (bool, error) {
			t, _, err := s.readTask(ctx)
			if err != nil || !mayRun(t) || !s.answered || time.Since(asked) < s.timing.pollTo {
				return err == nil && !mayRun(t), err
			}
			// Once a leader or the last main task has died, its client reports
			// nothing until the other tasks have too. Only the answer to another
			// SIGKILL, which is safe to repeat, then shows that it is gone.
			asked = time.Now()
			return notRunning(s.client.Change(ctx, http.MethodPut, path, nomad.InNamespace(s.Target.Namespace), body, nil)), nil
		},
	})
	if err == nil {
		s.say("it has exited")
	}
	return err
}

// says recognises a refusal by its words, since Nomad gives nearly all a 500.
func says(phrases ...string) func(error) bool {
	return func(err error) bool {
		e, ok := errors.AsType[*nomad.Error](err)
		return ok && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(e.Body), p) })
	}
}

func (s *step) awaitEnd(ctx context.Context) error {
	err := s.until(ctx, time.Duration(s.Args.Limit), func(ctx context.Context) (bool, error) {
		a, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return false, err
		}
		s.record(a)
		var alive []string
		for _, t := range where(a.Tasks, mayRun) {
			alive = append(alive, t.Name)
		}
		switch {
		case a.Gone():
			s.say("it has ended")
		case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
			return false, failed("Nomad lost track of it, and it may still run")
		case len(alive) > 0:
			s.say("still running: %s", listOf(alive))
		default:
			s.say("no task runs, but its node still reports it %s", a.Client)
		}
		return a.Gone(), nil
	})
	if errors.Is(err, errOverdue) {
		return failed("it has not ended within %s; %s", human.Duration(time.Duration(s.Args.Limit)), s.status().Detail)
	}
	return err
}
