package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// OpAwaitReplacement waits until the replacement of a stopped allocation is healthy.
var OpAwaitReplacement = declareOp(operation{name: "await-replacement", onlyWaits: true, run: (*stepRun).awaitReplacement})

// replacementWait follows a stopped allocation to its replacement.
type replacementWait struct {
	*stepRun
	old           *cluster.Alloc
	replacementID string
	runningSince  time.Time
}

func (s *stepRun) awaitReplacement(ctx context.Context) error {
	w := &replacementWait{stepRun: s}
	err := s.pollUntil(ctx, s.timeout(), w.probe)
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not healthy within %s: %s", human.Duration(s.timeout()), s.status().Detail)
	}
	if err != nil || w.old.Spec == nil {
		return err
	}
	var stages [][]string
	for _, tasks := range tasksByStopStage(w.old.Spec)[:stagePoststop] {
		stages = append(stages, mapSlice(slices.DeleteFunc(tasks, finishesBeforeStop), taskName))
	}
	return s.verifyStopOrder(stages)
}

func (w *replacementWait) probe(ctx context.Context) (bool, error) {
	if w.old == nil || !w.old.HasEnded() || w.replacementID == "" {
		old, err := w.client.Alloc(ctx, w.Target.ID)
		if err != nil {
			return false, err
		}
		w.old = old
		w.recordTaskEvents(old)
	}
	if isLostOrUnknown(w.old) {
		return false, stepFailed("Nomad lost track of the old copy on %s, which may still run", w.old.NodeName)
	}
	if w.replacementID == "" {
		id, err := w.findReplacementID(ctx)
		if err != nil || id == "" {
			return false, err
		}
		w.replacementID = id
	}
	replacement, err := w.client.Alloc(ctx, w.replacementID)
	if err != nil {
		return false, err
	}
	w.recordTaskEvents(replacement)
	isUp, err := w.isUp(replacement)
	if err != nil || !isUp || replacement.HasEnded() {
		return isUp, err
	}
	return w.isServing(ctx, replacement)
}

func replacementName(a *cluster.Alloc) string {
	return "its replacement " + cluster.ShortID(a.ID) + " on " + a.NodeName
}

// isServing asks for the replacement's checks. Nomad gives no verdict on a system job,
// may be told to ignore checks, and never takes a verdict back.
func (w *replacementWait) isServing(ctx context.Context, next *cluster.Alloc) (bool, error) {
	missing, err := w.readNotServing(ctx, []*cluster.Alloc{next}, noSince)
	name := replacementName(next)
	switch {
	case err != nil:
		return false, err
	case len(missing) > 0:
		w.setDetail("%s runs, and does not serve yet: %s", name, missing[0].problem())
		return false, nil
	case w.run.unseenHealthOf(next.ID) != "":
		w.setDetail("%s is running; drover cannot see its health: %s", name, w.run.unseenHealthOf(next.ID))
	case w.Args.Settle > 0:
		w.setDetail("%s is running", name)
	default:
		w.setDetail("%s is healthy", name)
	}
	return true, nil
}

// findReplacementID is empty while one may still come. It reads the evaluations
// before the allocations, so that a finished evaluation and no replacement really
// mean that none is coming.
func (w *replacementWait) findReplacementID(ctx context.Context) (string, error) {
	old := w.old
	if old.NextID != "" {
		return old.NextID, nil
	}
	evals, err := w.client.JobEvals(ctx, w.jobKey())
	if err != nil {
		return "", err
	}
	allocs, err := w.client.JobAllocs(ctx, w.jobKey())
	if err != nil {
		return "", err
	}
	for _, a := range allocs {
		isOnRightNode := a.NodeID == old.NodeID || !old.JobType.RunsOnEveryNode()
		if a.Name == old.Name && a.CreateIndex > w.memory.indexBeforeStop && old.IsMeantToStop() && isOnRightNode {
			return a.ID, nil
		}
	}
	w.setDetail("waiting for the scheduler")
	if !old.IsMeantToStop() || slices.ContainsFunc(evals, awaitsScheduler) {
		return "", nil
	}
	for _, e := range evals {
		isForThisStop := e.ID == w.memory.evalID || e.Status == cluster.EvalBlocked
		if failure, ok := e.FailureOf(old.Group); ok && isForThisStop {
			return "", stepFailed("it is stopped and has no successor: %s", describePlacementFailure(failure))
		}
	}
	// Some versions free a system allocation's place only once it has ended.
	if !old.HasEnded() {
		w.setDetail("no replacement yet; the old copy is %s", w.describeStop(old))
		return "", nil
	}
	return "", stepFailed("it is stopped, and Nomad has placed no successor")
}

// isUp reports whether the servers call the replacement healthy or settled, and fails the step if it has gone wrong.
func (w *replacementWait) isUp(next *cluster.Alloc) (bool, error) {
	name := replacementName(next)
	settle := time.Duration(w.Args.Settle)
	switch {
	case next.HasTimedOut():
		return false, stepFailed("%s was killed at its max_run_duration", name)
	case next.ClientStatus == cluster.ClientComplete && next.JobType.IsBatch() && !next.IsMeantToStop():
		w.setDetail("%s has run to its end", name)
		return w.old.HasEnded(), nil
	case next.IsMeantToStop() && next.ClientStatus != cluster.ClientFailed:
		return false, stepFailed("%s has been stopped: %s", name, next.DesiredDescription)
	case next.IsTerminal() || next.ClientStatus == cluster.ClientUnknown:
		return false, stepFailed("%s is %s%s", name, next.ClientStatus, troubleSuffix(next))
	case next.Health == cluster.Unhealthy:
		return false, stepFailed("%s is unhealthy%s", name, troubleSuffix(next))
	case settle > 0 && slices.ContainsFunc(next.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 }):
		return false, stepFailed("%s did not stay up%s", name, troubleSuffix(next))
	case !w.old.HasEnded():
		w.setDetail("the old copy is %s", w.describeStop(w.old))
	case !haveTasksStarted(next):
		w.setDetail("%s is starting%s", name, troubleSuffix(next))
	case settle > 0:
		if w.runningSince.IsZero() {
			w.runningSince = time.Now()
		}
		if time.Since(w.runningSince) >= settle {
			return true, nil
		}
		w.setDetail("%s is running", name)
	case next.Health == cluster.Healthy && next.ClientStatus == cluster.ClientRunning:
		return true, nil
	default:
		w.setDetail("%s runs, and is not healthy yet%s", name, troubleSuffix(next))
	}
	return false, nil
}

// haveTasksStarted reports whether every task but the poststop ones has started.
func haveTasksStarted(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientRunning && !slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		spec, _ := a.Spec.Task(t.Name)
		return !t.HasStarted() && spec.Role != cluster.RolePoststop
	})
}
