package actions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/human"
)

// guard holds a run to its plan's promises. It lets one step through at a time.
type guard struct {
	reader *servingReader

	mu sync.Mutex
	// stoppedBy holds, by allocation ID, the copies that a target's steps may have
	// stopped. They count for no other step, whatever a read says of them.
	stoppedBy map[string]Target
	// watched holds the groups whose copies Nomad goes on stopping by itself after a target's step.
	watched map[Target][]groupKey
	newWork []*cluster.Alloc // that the latest step would have stopped
	// The latest reading also serves the steps that were waiting for it.
	reading       *servingReading
	readingGroups []groupKey
	readingEnded  time.Time
}

// guardStop is called just before a step's change is sent. It returns an error if
// the change would stop what the plan did not show, or leave fewer copies serving
// than the plan promised.
func (s *stepRun) guardStop(ctx context.Context) error {
	if operations[s.Op].stops == nil || s.wasSent {
		return nil
	}
	g := &s.run.guard
	// The reads have their own time limits, since a large group takes many calls.
	return s.recheck(ctx, func(context.Context) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.admit(ctx, s)
	})
}

func (g *guard) admit(ctx context.Context, s *stepRun) error {
	stopped, err := s.readStoppedCopies(ctx)
	if err != nil {
		return err
	}
	promised := filter(stopped, func(a *cluster.Alloc) bool { return isPromised(s.Step, a) })
	reading, err := g.read(ctx, groupsOf(promised))
	if err != nil {
		return err
	}
	if len(promised) > 0 && s.Target.Kind != cluster.KindAlloc {
		// More may have arrived while the nodes were asked.
		stopped, err = s.readStoppedCopies(ctx)
		if err != nil {
			return err
		}
	}
	newWork := s.run.plan.unlisted(stopped)
	g.newWork = newWork
	if len(newWork) > 0 && !g.mayGoOnWith(s, reading, stopped, newWork) {
		return planOutgrown(0, "it would also stop %s, which the plan did not show", listAllocs(newWork))
	}
	stopsServing := s.memory.stopsServing
	for _, group := range groupsOf(promised) {
		count := g.count(s, reading, filter(promised, group.holds))
		stopsServing = stopsServing || count.stopsServing
		if err := cmp.Or(s.checkPromise(group, count), s.checkNodeAnswers(count)); err != nil {
			return err
		}
	}
	if s.run.haltedBy() != nil {
		return &stepError{state: NotDone, detail: "nothing was sent"}
	}
	if len(newWork) > 0 {
		s.run.warn("%s also stops what has arrived since the plan: %s", s.Summary, listAllocs(newWork))
	}
	s.memory.stopsServing = stopsServing
	for _, a := range promised {
		g.stoppedBy[a.ID] = s.Target
	}
	if operations[s.Op].stops.atOnce != nil {
		g.watched[s.Target] = groupsOf(promised)
	}
	return nil
}

// read must be called with the lock held.
func (g *guard) read(ctx context.Context, groups []groupKey) (*servingReading, error) {
	isCovered := !slices.ContainsFunc(groups, func(group groupKey) bool { return !slices.Contains(g.readingGroups, group) })
	if g.reading != nil && isCovered && time.Since(g.readingEnded) < g.reader.timing.minPollInterval {
		return g.reading, nil
	}
	reading, err := g.reader.read(ctx, groups)
	g.reading = reading
	g.readingGroups = groups
	g.readingEnded = time.Now()
	return reading, err
}

// release lets what a target's steps stopped count again, once they have all ended well.
func (g *guard) release(target Target) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.stoppedBy, func(_ string, by Target) bool { return by == target })
	delete(g.watched, target)
	g.reading = nil
}

// readStoppedCopies reads the step's target with its allocations, and lists those that the step stops.
func (s *stepRun) readStoppedCopies(ctx context.Context) ([]*cluster.Alloc, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	fresh := newFreshSnapshot(s.client)
	var err error
	switch s.Target.Kind {
	case cluster.KindNode:
		err = fresh.readNodeAllocs(ctx, s.Target.ID)
	case cluster.KindAlloc:
		a, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return nil, err
		}
		fresh.PutAlloc(a)
	default:
		err = errors.Join(fresh.readJob(ctx, s.jobKey()), fresh.readJobAllocs(ctx, s.jobKey()))
	}
	return s.stoppedCopies(fresh.Snapshot()), err
}

// stopCount is how a group would stand after a step.
type stopCount struct {
	left         int  // that would still serve
	stopsServing bool // the step stops a copy that may be serving
	// others are the copies that the step leaves alone, and that do not count.
	others []copyState
	// silent are the copies that the step stops, and whose nodes do not answer.
	silent []copyState
	// checkLag is how long their checks take to show a change.
	checkLag time.Duration
}

// count takes the copies of one group that a step stops.
func (g *guard) count(s *stepRun, reading *servingReading, stopped []*cluster.Alloc) stopCount {
	group := groupOf(stopped[0])
	spec := reading.snap.Job(group.job).Group(group.name)
	count := stopCount{checkLag: checkLag(spec)}
	servingStopped := 0
	copies := reading.judge(group, s.run.excusedHealth(reading, group), noSince)
	for _, c := range copies {
		isStopped := slices.ContainsFunc(stopped, func(a *cluster.Alloc) bool { return a.ID == c.ID })
		if by, ok := g.stoppedBy[c.ID]; ok && by != s.Target {
			c.Serving = cluster.Serving{Answer: cluster.No, Reason: "this run is stopping it"}
		}
		count.stopsServing = count.stopsServing || isStopped && c.mayBeServing()
		if isStopped && c.isSilent {
			count.silent = append(count.silent, c)
		}
		switch {
		case c.isServing() && isStopped:
			servingStopped++
		case c.isServing():
			count.left++
		case !isStopped:
			count.others = append(count.others, c)
		}
	}
	count.left += servingStopped - operations[s.Op].stops.downAtOnce(s.Step, spec, servingStopped, countNotMigrating(copies))
	return count
}

// checkPromise lets a step stop copies that do not serve, whatever the count.
func (s *stepRun) checkPromise(group groupKey, count stopCount) error {
	promise, _ := s.run.plan.promiseFor(group)
	// A copy that this run has begun to restart reads as not serving until its checks have run again.
	if count.left >= promise.AtLeast || !count.stopsServing && !s.memory.stopsServing {
		return nil
	}
	why := "the others have ended or are stopping"
	if len(count.others) > 0 {
		why = shortList(mapSlice(count.others, copyState.describe))
	}
	var recovery time.Duration
	if count.left+len(count.others) >= promise.AtLeast {
		recovery = s.timing.recoveryTimeout + count.checkLag
	}
	return planOutgrown(recovery, "it would leave %s, and the plan said that %s (%s)", human.Count(count.left, "copy"), promise, why)
}

// checkNodeAnswers holds back the restart of a copy on a frozen node, which would carry it out on thawing.
func (s *stepRun) checkNodeAnswers(count stopCount) error {
	for _, c := range count.silent {
		if operations[s.Op].stops == restartStops && !s.wasOverridden(silentNodeRisk(c.Alloc)) {
			return planOutgrown(s.timing.recoveryTimeout, "%s", silentNodeRisk(c.Alloc))
		}
	}
	return nil
}

// unlisted keeps the allocations that the plan did not show. They go by name, so that
// work which an earlier step moved is still known.
func (p *Plan) unlisted(allocs []*cluster.Alloc) []*cluster.Alloc {
	return filter(allocs, func(a *cluster.Alloc) bool {
		return !slices.ContainsFunc(p.Affected, func(t Target) bool { return t.Namespace == a.Namespace && t.Name == a.Name })
	})
}

// mayGoOnWith reports whether a run that has nobody to ask may stop new work: only if
// no batch work is cut short, and each service keeps a copy serving.
func (g *guard) mayGoOnWith(s *stepRun, reading *servingReading, stopped, newWork []*cluster.Alloc) bool {
	isHarmed := func(a *cluster.Alloc) bool {
		if a.JobType.IsBatch() {
			return operations[s.Op].stops.limit(s.Step, a.Spec) == 0
		}
		if _, hasPromise := s.run.plan.promiseFor(groupOf(a)); hasPromise || !isPromised(s.Step, a) {
			return false
		}
		return g.count(s, reading, filter(stopped, groupOf(a).holds)).left == 0
	}
	return s.run.approval.IsUnattended && !slices.ContainsFunc(newWork, isHarmed)
}

// planOutgrown ends a step that would do more harm than the plan said, unless
// that has changed within recovery.
func planOutgrown(recovery time.Duration, format string, args ...any) error {
	return &stepError{state: NotDone, detail: "changed since the plan: " + cleanf(format, args...), isOutgrown: true, recovery: recovery}
}

// runOperation runs the step's operation, and again from its start while the guard
// holds it back for something that may pass.
func (s *stepRun) runOperation(ctx context.Context) error {
	var heldSince time.Time
	for {
		err := operations[s.Op].run(s, ctx)
		held, ok := errors.AsType[*stepError](err)
		if !ok || held.recovery == 0 {
			return err
		}
		heldSince = cmp.Or(heldSince, time.Now())
		if time.Since(heldSince) >= held.recovery || s.run.haltedBy() != nil {
			return err
		}
		s.setDetail("waiting up to %s, since something has %s", human.Duration(held.recovery), held.detail)
		if err := clock.Sleep(ctx, s.timing.maxPollInterval); err != nil {
			return err
		}
	}
}
