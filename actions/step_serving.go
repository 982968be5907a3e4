package actions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// noSince counts every check result that is newer than its task's start.
var noSince time.Time

// excusedHealth is the part of a group's health that the run does without: what its
// plan said it cannot see, or for a group with no promise what cannot be seen now.
func (r *Run) excusedHealth(reading *servingReading, group groupKey) UnseenHealth {
	if promise, ok := r.plan.promiseFor(group); ok {
		return promise.Unseen
	}
	return reading.unseenHealth(group)
}

// readServing reads who serves in a group, from the servers, the nodes and Consul.
// With allocIDs it reads only those copies. A check counts only if it has run after
// since, on drover's clock. A copy that has ended or is meant to stop is left out.
func (s *stepRun) readServing(ctx context.Context, group groupKey, since time.Time, allocIDs ...string) ([]copyState, error) {
	reading, err := s.run.guard.reader.read(ctx, []groupKey{group}, allocIDs...)
	if err != nil {
		return nil, err
	}
	return reading.judge(group, s.run.excusedHealth(reading, group), since), nil
}

// readCopyStates reads whether each of some allocations, of any groups, serves.
func (s *stepRun) readCopyStates(ctx context.Context, allocs []*cluster.Alloc, since time.Time) ([]copyState, error) {
	groups := groupsOf(allocs)
	reading, err := s.run.guard.reader.read(ctx, groups, mapSlice(allocs, func(a *cluster.Alloc) string { return a.ID })...)
	if err != nil {
		return nil, err
	}
	var found []copyState
	for _, group := range groups {
		found = append(found, reading.judge(group, s.run.excusedHealth(reading, group), since)...)
	}
	return mapSlice(allocs, func(a *cluster.Alloc) copyState { return findCopy(found, a) }), nil
}

// readNotServing lists those of some allocations that do not serve. If all do, the run
// notes what it could not see of their health.
func (s *stepRun) readNotServing(ctx context.Context, allocs []*cluster.Alloc, since time.Time) ([]copyState, error) {
	copies, err := s.readCopyStates(ctx, allocs, since)
	if err != nil {
		return nil, err
	}
	missing := filter(copies, func(c copyState) bool { return !c.isServing() })
	if len(missing) == 0 {
		s.run.noteServing(copies)
	}
	return missing, nil
}

// awaitServing waits until some allocations all serve, on check results newer than
// since. It fails the step if one ends. The run reads them again after its last step.
func (s *stepRun) awaitServing(ctx context.Context, allocs []*cluster.Alloc, since time.Time, timeout time.Duration) error {
	var problems string
	// The reads have their own time limits, since many copies take many calls.
	err := s.pollUntil(ctx, timeout, func(context.Context) (bool, error) {
		missing, err := s.readNotServing(ctx, allocs, since)
		if err != nil || len(missing) == 0 {
			return true, err
		}
		problems = shortList(mapSlice(missing, copyState.describe))
		if slices.ContainsFunc(missing, func(c copyState) bool { return c.isGone }) {
			return false, stepFailed("%s", problems)
		}
		s.setDetail("not serving yet: %s", problems)
		return false, nil
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not serving within %s: %s", human.Duration(timeout), problems)
	}
	return err
}

// noteServing remembers copies that a step has seen serve.
func (r *Run) noteServing(copies []copyState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range copies {
		r.seenServing[c.ID] = c
	}
}

// unseenHealthOf says why part of the health of a copy that was seen to serve is unknown, or is empty.
func (r *Run) unseenHealthOf(allocID string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seenServing[allocID].unseen.String()
}

// copiesSeenServing lists what noteServing has remembered, in a fixed order.
func (r *Run) copiesSeenServing() []copyState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.seenServing), func(x, y copyState) int {
		return cmp.Or(human.CompareNames(allocName(x.Alloc), allocName(y.Alloc)), cmp.Compare(x.ID, y.ID))
	})
}

// verifyStillServing reads, after the last step, every copy that a step saw serve:
// the first batch may have failed while the last was awaited.
func (r *Run) verifyStillServing(ctx context.Context) {
	allocs := mapSlice(r.copiesSeenServing(), func(c copyState) *cluster.Alloc { return c.Alloc })
	allocs = filter(allocs, func(a *cluster.Alloc) bool { return !a.JobType.IsBatch() }) // which may end at any time
	if len(allocs) == 0 {
		return
	}
	s := r.stepOutsidePlan()
	var lag time.Duration
	for _, a := range allocs {
		lag = max(lag, checkLag(a.Spec))
	}
	err := s.awaitServing(ctx, allocs, noSince, s.timing.recoveryTimeout+lag)
	r.setDetail("")
	if err == nil {
		return
	}
	r.halt(&haltCause{
		reason: cleanf("after the last step, %v", err), isUnverified: !isStepError(err), wasInterrupted: ctx.Err() != nil,
	})
}

// unseenHealthNote says, for the summary, whose health a verified run did not see. It is empty if there is none.
func (r *Run) unseenHealthNote() string {
	unseen := filter(r.copiesSeenServing(), func(c copyState) bool { return c.unseen != UnseenHealth{} })
	if len(unseen) == 0 {
		return ""
	}
	groups := groupsOf(mapSlice(unseen, func(c copyState) *cluster.Alloc { return c.Alloc }))
	return cleanf(" drover did not see the health of %s: %s.", shortList(mapSlice(groups, groupKey.String)), unseen[0].unseen)
}
