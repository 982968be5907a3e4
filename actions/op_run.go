package actions

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

// The operations that begin a run of batch work, and wait for it.
var (
	OpDispatch = declareOp(operation{
		name: "dispatch-job", permission: permission{capability: "dispatch-job", isNamespaced: true}, run: (*stepRun).dispatch,
	})
	OpLaunch        = declareOp(operation{name: "launch-periodic", permission: submitJobOr("dispatch-job"), run: (*stepRun).launch})
	OpAwaitRun      = declareOp(operation{name: "await-run", onlyWaits: true, run: (*stepRun).awaitRunEnd})
	OpAwaitRunStart = declareOp(operation{name: "await-run-start", onlyWaits: true, run: (*stepRun).awaitRunStart})
)

func (s *stepRun) dispatch(ctx context.Context) error {
	var body map[string]any
	var earlier []*cluster.Job
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		earlier, err = s.client.JobChildren(ctx, s.jobKey())
		if err != nil {
			return err
		}
		body, err = s.client.DispatchRequest(ctx, s.jobKey(), s.Args.Job)
		if err != nil {
			return err
		}
		_, err = s.readUnchangedJob(ctx)
		return err
	})
	if err != nil {
		return err
	}
	token := "drover-" + s.run.id
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   nomad.JobPath(s.Target.ID) + "/dispatch",
		query:  url.Values{"idempotency_token": {token}},
		body:   body,
		tookEffect: s.newRunProbe(earlier, func(ctx context.Context, run *cluster.Job) (bool, error) {
			found, err := s.client.DispatchToken(ctx, run.Key())
			return found == token, err
		}),
	})
}

func (s *stepRun) launch(ctx context.Context) error {
	var earlier []*cluster.Job
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		earlier, err = s.client.JobChildren(ctx, s.jobKey())
		if err != nil {
			return err
		}
		// A launch is named after its second, and a second one would overwrite it.
		isRecent := func(run *cluster.Job) bool { return s.client.ServerTime().Sub(run.Submitted) < 3*time.Second }
		if slices.ContainsFunc(earlier, isRecent) {
			if err := clock.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
		return s.recheckOverlap(ctx, earlier)
	})
	if err != nil {
		return err
	}
	var reply evalReply
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   nomad.JobPath(s.Target.ID) + "/periodic/force",
		reply:  &reply,
		tookEffect: s.newRunProbe(earlier, func(ctx context.Context, run *cluster.Job) (bool, error) {
			if reply.EvalID == "" {
				return true, nil
			}
			e, err := s.client.Eval(ctx, reply.EvalID)
			return err == nil && e.JobID == run.ID, err
		}),
	})
}

func (s *stepRun) recheckOverlap(ctx context.Context, runs []*cluster.Job) error {
	job, err := s.readUnchangedJob(ctx)
	if err != nil || job.Spec.Schedule == nil || !job.Spec.Schedule.ProhibitOverlap {
		return err
	}
	for _, run := range runsUnderWay(runs, job.Key()) {
		if !s.wasOverridden(overlapRisk(run)) {
			return targetChanged("%s", overlapRisk(run))
		}
	}
	return nil
}

// newRunProbe looks for the run that the step has begun, and remembers it.
func (s *stepRun) newRunProbe(earlier []*cluster.Job, isOurs func(context.Context, *cluster.Job) (bool, error)) probe {
	var newestIndex uint64
	for _, run := range earlier {
		newestIndex = max(newestIndex, run.CreateIndex)
	}
	return func(ctx context.Context) (bool, error) {
		runs, err := s.client.JobChildren(ctx, s.jobKey())
		if err != nil {
			return false, err
		}
		for _, run := range filter(runs, func(run *cluster.Job) bool { return run.CreateIndex > newestIndex }) {
			found, err := isOurs(ctx, run)
			if err != nil {
				return false, err
			}
			if found {
				s.memory.newRunID = run.ID
				s.setDetail("the run is %s", run.Key())
				return true, nil
			}
		}
		return false, nil
	}
}

func (s *stepRun) awaitRunEnd(ctx context.Context) error { return s.awaitRun(ctx, false) }

func (s *stepRun) awaitRunStart(ctx context.Context) error { return s.awaitRun(ctx, true) }

// awaitRun has no time limit, since nothing says how long batch work takes.
func (s *stepRun) awaitRun(ctx context.Context, endsOnStart bool) error {
	key := s.jobKey()
	if s.memory.newRunID != "" {
		key.ID = s.memory.newRunID
	}
	var jobIndex uint64
	lastFailure := ""
	return s.pollUntil(ctx, noTimeout, func(ctx context.Context) (bool, error) {
		snap, err := s.readWholeJob(ctx, key)
		if err != nil {
			return false, err
		}
		job := snap.Job(key)
		if jobIndex == 0 {
			jobIndex = job.JobModifyIndex
		}
		if job.Stop || job.JobModifyIndex != jobIndex {
			return false, stepFailed("%s has been stopped or changed meanwhile", key)
		}
		state := judgeRun(snap, job, endsOnStart)
		// The reads are not one view, so a reschedule may fall between them. It would not twice.
		if state.hasFailed && state.detail == lastFailure {
			return false, stepFailed("%s", state.detail)
		}
		if state.hasFailed {
			lastFailure = state.detail
			return false, nil
		}
		s.setDetail("%s", state.detail)
		return state.isDone, nil
	})
}

// runState is how a run of batch work stands.
type runState struct {
	isDone, hasFailed bool
	detail            string
}

func judgeRun(snap *cluster.Snapshot, job *cluster.Job, endsOnStart bool) runState {
	key := job.Key()
	if job.IsParent() {
		return runState{isDone: true, detail: cleanf("%s launches on its schedule", key)}
	}
	allocs := filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool { return a.CreateIndex >= job.JobModifyIndex })
	completed := filter(allocs, hasCompleted)
	live := filter(allocs, isNotTerminal)
	wanted := len(allocs)
	if !job.Type.RunsOnEveryNode() {
		wanted = 0
		for _, g := range job.Spec.Groups {
			wanted += g.Count
		}
	}
	started := len(completed) + len(filter(live, (*cluster.Alloc).IsLive))
	unplaced := whyUnplaced(snap, job)
	isScheduled := !slices.ContainsFunc(snap.JobEvals(key), awaitsScheduler)
	switch {
	case !isScheduled:
		return runState{detail: "waiting for the scheduler"}
	case unplaced != "" && (hasOpenEval(snap, key) || len(live) > 0):
		return runState{detail: "waiting for room: " + unplaced}
	case unplaced != "":
		return runState{hasFailed: true, detail: unplaced}
	case len(allocs) == 0:
		return runState{hasFailed: true, detail: cleanf("Nomad placed no copy of %s", key)}
	case len(completed) >= wanted && len(live) == 0:
		return runState{isDone: true, detail: cleanf("%s completed", key)}
	case endsOnStart && started >= wanted:
		return runState{isDone: true, detail: cleanf("%s has started", key)}
	}
	trouble := ""
	if unfinished := filter(allocs, func(a *cluster.Alloc) bool { return a.IsTerminal() && !hasCompleted(a) }); len(unfinished) > 0 {
		last := slices.MaxFunc(unfinished, func(x, y *cluster.Alloc) int { return x.Created.Compare(y.Created) })
		trouble = "; " + describeEnd(last)
	}
	detail := cleanf("%d of %d completed, %d running%s", len(completed), wanted, len(live), trouble)
	return runState{hasFailed: len(live) == 0 && !hasOpenEval(snap, key), detail: detail}
}

// hasCompleted is false for batch work that was cut short, which reads complete too.
func hasCompleted(a *cluster.Alloc) bool {
	wasKilled := func(t cluster.Task) bool {
		return slices.ContainsFunc(t.Events, func(e cluster.TaskEvent) bool { return e.Type == cluster.TaskKilling })
	}
	wasCutShort := a.HasTimedOut() || a.IsMeantToStop() && slices.ContainsFunc(a.Tasks, wasKilled)
	return a.ClientStatus == cluster.ClientComplete && !wasCutShort
}
