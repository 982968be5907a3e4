package actions

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

// The operations that end an allocation that is already meant to stop.
var (
	OpSkipDelay = declareOp(operation{name: "skip-delay", permission: allocLifecycle, run: (*stepRun).skipDelay})
	OpKillTask  = declareOp(operation{name: "kill-task", permission: allocLifecycle, run: (*stepRun).killTask})
	OpAwaitEnd  = declareOp(operation{name: "await-end", onlyWaits: true, run: (*stepRun).awaitEnd})
)

// readStoppingAlloc reads the allocation, and ends the step unless it is shutting down.
func (s *stepRun) readStoppingAlloc(ctx context.Context) (*cluster.Alloc, error) {
	a, err := s.client.Alloc(ctx, s.Target.ID)
	if err != nil {
		return nil, err
	}
	s.memory.taskEvents.skipEarlier(a)
	s.recordTaskEvents(a)
	if a.HasNoProcesses() {
		return nil, stepSkipped("the allocation has ended")
	}
	if !isShuttingDown(a) {
		return nil, targetChanged("it is %s/%s", a.DesiredStatus, a.ClientStatus)
	}
	return a, nil
}

func (s *stepRun) skipDelay(ctx context.Context) error {
	err := s.recheck(ctx, func(ctx context.Context) error {
		_, err := s.readStoppingAlloc(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       "/v1/allocation/" + s.Target.ID + "/stop",
		query:      url.Values{"no_shutdown_delay": {"true"}},
		tookEffect: s.allocProbe(func(a *cluster.Alloc) bool { return a.NoShutdownDelay }),
	})
}

func (s *stepRun) killTask(ctx context.Context) error {
	began := time.Now()
	delay := time.Duration(s.Args.Settle)
	err := s.pollUntil(ctx, noTimeout, func(ctx context.Context) (bool, error) {
		isDue := time.Since(began) >= delay
		a, err := s.readStoppingAlloc(ctx)
		if err != nil {
			return false, err
		}
		if task, _ := a.Task(s.Args.Task); !mayHaveProcess(task) {
			return false, stepSkipped("it exited by itself")
		}
		if !isDue {
			s.setDetail("giving it %s to exit by itself", human.Duration(delay))
		}
		return isDue, nil
	})
	if err != nil {
		return err
	}
	s.setDetail("sending SIGKILL")
	if err := s.sendSIGKILL(ctx); err != nil {
		return err
	}
	s.setDetail("it has exited")
	return nil
}

// sendSIGKILL always names the task: an unnamed signal kills every task at once,
// and is reported as a failure.
func (s *stepRun) sendSIGKILL(ctx context.Context) error {
	path := "/v1/client/allocation/" + s.Target.ID + "/signal"
	body := map[string]any{"Task": s.Args.Task, "Signal": "SIGKILL"}
	isNotRunning := errorContaining("task not running")
	lastSent := time.Now()
	hasExited := func(ctx context.Context) (bool, error) {
		task, _, err := s.readTask(ctx)
		switch {
		case err != nil:
			return false, err
		case !mayHaveProcess(task):
			return true, nil
		case !s.wasAnswered || time.Since(lastSent) < s.timing.maxPollInterval:
			return false, nil
		}
		// Once a leader or the last main task has died, its client reports
		// nothing until the other tasks have too. Only the answer to another
		// SIGKILL, which is safe to repeat, then shows that it is gone.
		lastSent = time.Now()
		err = s.client.Change(ctx, http.MethodPut, path, nomad.InNamespace(s.Target.Namespace), body, nil)
		return isNotRunning(err), nil
	}
	return s.send(ctx, writeCall{
		method: http.MethodPut, path: path, body: body,
		tookEffect:    hasExited,
		isAlreadyGone: isNotRunning,
		// A task's executor ends with it, sometimes before it has replied.
		wasDelivered: errorContaining("error reading from server: eof", "transport is closing"),
	})
}

func (s *stepRun) awaitEnd(ctx context.Context) error {
	err := s.pollUntil(ctx, s.timeout(), func(ctx context.Context) (bool, error) {
		a, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return false, err
		}
		s.recordTaskEvents(a)
		running := mapSlice(filter(a.Tasks, mayHaveProcess), func(t cluster.Task) string { return t.Name })
		switch {
		case a.HasNoProcesses():
			s.setDetail("it has ended")
		case isLostOrUnknown(a):
			return false, stepFailed("Nomad lost track of it, and it may still run")
		case len(running) > 0:
			s.setDetail("still running: %s", shortList(running))
		default:
			s.setDetail("no task runs, but its node still reports it %s", a.ClientStatus)
		}
		return a.HasNoProcesses(), nil
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("it has not ended within %s; %s", human.Duration(s.timeout()), s.status().Detail)
	}
	return err
}
