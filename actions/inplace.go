package actions

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

func (s *step) restartTask(ctx context.Context) error {
	a, err := s.restartable(ctx, InPlace)
	if err != nil {
		return err
	}
	s.lane.story.begin(a)
	if err := s.earlierTasksHold(a); err != nil {
		return err
	}
	before, _ := a.Task(s.Args.Task)
	signalled, _ := before.Last(cluster.TaskRestartSignaled)
	switch {
	case before.State != cluster.TaskRunning:
		return changed("task %s is not running", s.Args.Task)
	case before.Restarts != s.Args.Restarts || signalled.Time.After(before.StartedAt):
		return changed("task %s has been restarted", s.Args.Task)
	}
	s.say("waiting for it to exit")
	// Until about a second after the answer, the server shows the old run.
	back := func(t cluster.Task) bool { return t.StartedAt.After(before.StartedAt) }
	err = s.send(ctx, call{
		method: http.MethodPut, path: "/v1/client/allocation/" + a.ID + "/restart", blocks: true,
		body: struct{ TaskName string }{s.Args.Task},
		took: func(ctx context.Context) (bool, error) {
			t, _, err := s.readTask(ctx)
			now, _ := t.Last(cluster.TaskRestartSignaled)
			return now.Time.After(signalled.Time), err
		},
	})
	if err != nil {
		return err
	}
	err = s.until(ctx, time.Duration(s.Args.Limit), func(ctx context.Context) (bool, error) {
		t, a, err := s.readTask(ctx)
		switch {
		case err != nil:
			return false, err
		case back(t) && t.Restarts == s.Args.Restarts+1 && (t.State == cluster.TaskRunning || t.State == cluster.TaskDead && finishedWell(a, t)):
			s.say("it is running again")
			return true, nil
		case t.State == cluster.TaskDead || t.Restarts > s.Args.Restarts+1:
			return false, failed("it did not stay up%s", troubleIn(a))
		case t.State == cluster.TaskPending:
			s.say("it has exited, and is starting")
		}
		return false, stillMeantToRun(a)
	})
	if errors.Is(err, errOverdue) {
		return failed("it was not back within %s", human.Duration(time.Duration(s.Args.Limit)))
	}
	return err
}

func (s *step) readTask(ctx context.Context) (cluster.Task, *cluster.Alloc, error) {
	a, err := s.client.Alloc(ctx, s.Target.ID)
	if err != nil {
		return cluster.Task{}, nil, err
	}
	s.record(a)
	t, _ := a.Task(s.Args.Task)
	return t, a, nil
}

func finishedWell(a *cluster.Alloc, t cluster.Task) bool {
	return a.JobType.Finite() && t.State == cluster.TaskDead && !t.Failed
}

func stillMeantToRun(a *cluster.Alloc) error {
	switch {
	case a.MeantToStop():
		return failed("the allocation has been stopped: %s", a.DesiredDescription)
	case a.Client == cluster.ClientFailed || a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		return failed("the allocation is %s%s", a.Client, troubleIn(a))
	}
	return nil
}

// restarted lists the task restarts of this target that came before this step.
func (s *step) restarted() []Args {
	var done []Args
	for i := range s.run.plan.Steps[:s.index] {
		if earlier := &s.run.plan.Steps[i]; earlier.Op == OpRestartTask && earlier.Target == s.Target {
			done = append(done, earlier.Args)
		}
	}
	return done
}

// earlierTasksHold checks that each task restarted so far has restarted exactly
// once. Nomad's own verdict on health stays true through a restart.
func (s *step) earlierTasksHold(a *cluster.Alloc) error {
	for _, args := range s.restarted() {
		t, _ := a.Task(args.Task)
		if t.Restarts == args.Restarts+1 && (t.State == cluster.TaskRunning || finishedWell(a, t)) {
			continue
		}
		if s.Op == OpRestartTask {
			return changed("task %s did not stay up%s", t.Name, troubleIn(a))
		}
		return failed("task %s did not stay up%s", t.Name, troubleIn(a))
	}
	return nil
}

func (s *step) awaitSettled(ctx context.Context) error {
	began, settle := time.Now(), time.Duration(s.Args.Settle)
	s.say("watching it")
	err := s.until(ctx, time.Duration(s.Args.Limit), func(ctx context.Context) (bool, error) {
		settled := time.Since(began) >= settle
		_, a, err := s.readTask(ctx)
		if err != nil {
			return false, err
		}
		if err := s.earlierTasksHold(a); err != nil {
			return false, err
		}
		if err := stillMeantToRun(a); err != nil || !settled {
			return false, err
		}
		if a.Ended() {
			s.say("it has run to its end")
			return true, nil
		}
		return s.checksPass(ctx)
	})
	if errors.Is(err, errOverdue) {
		return failed("not healthy within %s: %s", human.Duration(time.Duration(s.Args.Limit)), s.status().Detail)
	}
	if err != nil {
		return err
	}
	var order [][]string
	for _, args := range s.restarted() {
		order = append(order, []string{args.Task})
	}
	return s.judgeOrder(order)
}

// checksPass asks the node about Nomad's own checks. Consul's are not visible.
func (s *step) checksPass(ctx context.Context) (bool, error) {
	var checks map[string]struct{ Check, Mode, Status, Output string }
	err := s.client.Get(ctx, "/v1/client/allocation/"+s.Target.ID+"/checks", nomad.InNamespace(s.Target.Namespace), &checks)
	if err != nil && !nomad.IsNotFound(err) {
		return false, err
	}
	for _, id := range slices.Sorted(maps.Keys(checks)) {
		if c := checks[id]; c.Mode != "readiness" && c.Status != "success" {
			s.say("check %s reports %s: %.200s", c.Check, c.Status, c.Output)
			return false, nil
		}
	}
	if len(checks) == 0 {
		s.say("it stayed up; it has no checks that Nomad runs")
	} else {
		s.say("it stayed up, and its checks pass")
	}
	return true, nil
}
