package actions

import (
	"context"
	"errors"
	"net/http"
	"time"

	"drover/cluster"
	"drover/human"
)

// The operations of a restart in place.
var (
	OpRestartTask = declareOp(operation{
		name: "restart-task", permission: allocLifecycle, run: (*stepRun).restartTask, stops: restartStops,
	})
	OpAwaitSettled = declareOp(operation{name: "await-settled", onlyWaits: true, run: (*stepRun).awaitSettled})
)

func (s *stepRun) restartTask(ctx context.Context) error {
	a, err := s.recheckRestartable(ctx, InPlace)
	if err != nil {
		return err
	}
	s.memory.taskEvents.skipEarlier(a)
	if problem := s.restartedTaskProblem(a); problem != "" {
		return targetChanged("%s", problem)
	}
	before, _ := a.Task(s.Args.Task)
	lastSignal, _ := before.LastEvent(cluster.TaskRestartSignaled)
	switch {
	case before.State != cluster.TaskRunning:
		return targetChanged("task %s is not running", s.Args.Task)
	case before.Restarts != s.Args.Restarts || lastSignal.Time.After(before.StartedAt):
		return targetChanged("task %s has been restarted", s.Args.Task)
	}
	err = s.send(ctx, writeCall{
		detail:           "waiting for it to exit",
		method:           http.MethodPut,
		path:             "/v1/client/allocation/" + a.ID + "/restart",
		body:             map[string]any{"TaskName": s.Args.Task},
		answersAfterExit: true,
		tookEffect: func(ctx context.Context) (bool, error) {
			task, _, err := s.readTask(ctx)
			signal, _ := task.LastEvent(cluster.TaskRestartSignaled)
			return signal.Time.After(lastSignal.Time), err
		},
	})
	if err != nil {
		return err
	}
	s.memory.restartedTasks = append(s.memory.restartedTasks, s.Args)
	return s.awaitTaskRunningAgain(ctx, before.StartedAt)
}

func (s *stepRun) awaitTaskRunningAgain(ctx context.Context, previousStart time.Time) error {
	err := s.pollUntil(ctx, s.timeout(), func(ctx context.Context) (bool, error) {
		task, a, err := s.readTask(ctx)
		// Until about a second after the answer, the server shows the old run.
		hasStartedAgain := task.StartedAt.After(previousStart)
		switch {
		case err != nil:
			return false, err
		case hasStartedAgain && isUpAfterOneRestart(a, task, s.Args.Restarts):
			s.setDetail("it is running again")
			return true, nil
		case task.State == cluster.TaskDead || task.Restarts > s.Args.Restarts+1:
			return false, stepFailed("it did not stay up%s", troubleSuffix(a))
		case task.State == cluster.TaskPending:
			s.setDetail("it has exited, and is starting")
		}
		return false, checkStillMeantToRun(a)
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("it was not back within %s", human.Duration(s.timeout()))
	}
	return err
}

// readTask reads the step's task and its allocation, and records their events.
func (s *stepRun) readTask(ctx context.Context) (cluster.Task, *cluster.Alloc, error) {
	a, err := s.client.Alloc(ctx, s.Target.ID)
	if err != nil {
		return cluster.Task{}, nil, err
	}
	s.recordTaskEvents(a)
	task, _ := a.Task(s.Args.Task)
	return task, a, nil
}

// isUpAfterOneRestart reports whether a task has restarted exactly once, and
// runs or has finished its batch work. Nomad's own verdict on health stays true
// through a restart.
func isUpAfterOneRestart(a *cluster.Alloc, task cluster.Task, restartsBefore int) bool {
	hasFinishedWell := a.JobType.IsBatch() && task.State == cluster.TaskDead && !task.Failed
	return task.Restarts == restartsBefore+1 && (task.State == cluster.TaskRunning || hasFinishedWell)
}

func checkStillMeantToRun(a *cluster.Alloc) error {
	switch {
	case a.IsMeantToStop():
		return stepFailed("the allocation has been stopped: %s", a.DesiredDescription)
	case a.ClientStatus == cluster.ClientFailed || isLostOrUnknown(a):
		return stepFailed("the allocation is %s%s", a.ClientStatus, troubleSuffix(a))
	}
	return nil
}

// restartedTaskProblem names a task that an earlier step restarted and that did
// not stay up. It is empty if there is none.
func (s *stepRun) restartedTaskProblem(a *cluster.Alloc) string {
	for _, restarted := range s.memory.restartedTasks {
		task, _ := a.Task(restarted.Task)
		if !isUpAfterOneRestart(a, task, restarted.Restarts) {
			return "task " + task.Name + " did not stay up" + troubleSuffix(a)
		}
	}
	return ""
}

func (s *stepRun) awaitSettled(ctx context.Context) error {
	began := time.Now()
	s.setDetail("watching it")
	err := s.pollUntil(ctx, s.timeout(), func(ctx context.Context) (bool, error) {
		hasSettled := time.Since(began) >= time.Duration(s.Args.Settle)
		_, a, err := s.readTask(ctx)
		if err != nil {
			return false, err
		}
		if problem := s.restartedTaskProblem(a); problem != "" {
			return false, stepFailed("%s", problem)
		}
		if err := checkStillMeantToRun(a); err != nil || !hasSettled {
			return false, err
		}
		if a.HasEnded() {
			s.setDetail("it has run to its end")
			return true, nil
		}
		return s.doChecksPass(ctx, a, began)
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not healthy within %s: %s", human.Duration(s.timeout()), s.status().Detail)
	}
	if err != nil {
		return err
	}
	return s.verifyStopOrder(mapSlice(s.memory.restartedTasks, func(args Args) []string { return []string{args.Task} }))
}

// doChecksPass reports whether a restarted copy serves, on results newer than its restart.
func (s *stepRun) doChecksPass(ctx context.Context, a *cluster.Alloc, restartedBy time.Time) (bool, error) {
	missing, err := s.readNotServing(ctx, []*cluster.Alloc{a}, restartedBy)
	switch {
	case err != nil:
		return false, err
	case len(missing) > 0:
		s.setDetail("%s", missing[0].problem())
		return false, nil
	case s.run.unseenHealthOf(a.ID) != "":
		s.setDetail("it stayed up; drover cannot see its health: %s", s.run.unseenHealthOf(a.ID))
	case a.Spec != nil && a.Spec.HasChecks():
		s.setDetail("it stayed up, and its checks pass")
	default:
		s.setDetail("it stayed up; it has no checks")
	}
	return true, nil
}
