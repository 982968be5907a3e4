package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

const (
	// settleTime is how long a copy must serve before its trouble counts as over.
	// -grace shortens it, to no less than minSettleTime.
	settleTime    = time.Minute
	minSettleTime = 10 * time.Second
)

func (d *diagnosis) settleTime() time.Duration {
	return min(settleTime, max(minSettleTime, d.grace.Or(settleTime)))
}

// proofTime is how long a copy must serve to have recovered. The margin over its
// longest run between failures keeps a regular loop from recovering before each one.
func (d *diagnosis) proofTime(longestRun time.Duration) time.Duration {
	return max(d.settleTime(), longestRun*3/2)
}

// copyTrouble is the latest series of failures of one copy, across the restarts and
// the allocations of its name. It is zero if there is none.
type copyTrouble struct {
	since      time.Time     // when the copy last stopped serving
	upSince    time.Time     // when it began to serve again; zero while it does not
	longestRun time.Duration // between two of the failures
	hadServed  bool          // it had run for settleTime before the first failure
	lastFailed *cluster.Alloc
}

// downUntil is the last moment at which the copy did not serve.
func (t copyTrouble) downUntil(now time.Time) time.Time { return firstNonZero(t.upSince, now) }

// runEnd is the end of one run of a copy, or of one attempt to start it.
type runEnd struct {
	at        time.Time
	servedFor time.Duration
	isFailure bool
}

// copyTroubleOf reads the allocations of one name, given newest first.
func (d *diagnosis) copyTroubleOf(g *groupState, sameName []*cluster.Alloc) copyTrouble {
	var trouble copyTrouble
	for _, a := range slices.Backward(g.unbrokenChain(sameName)) {
		for _, end := range d.runEndsOf(a) {
			hadRecovered := trouble.since.IsZero() || end.servedFor >= d.proofTime(trouble.longestRun)
			if hadRecovered {
				trouble = copyTrouble{}
			} else {
				trouble.longestRun = max(trouble.longestRun, end.servedFor)
			}
			if !end.isFailure {
				continue
			}
			if hadRecovered {
				trouble.since = end.at
				trouble.hadServed = end.servedFor >= settleTime
			}
			trouble.lastFailed = a
		}
	}
	if trouble.since.IsZero() || sameName[0].HasPausedTask() {
		return copyTrouble{}
	}
	for _, a := range sameName {
		trouble.upSince = earlier(trouble.upSince, d.upSince(a))
	}
	if !trouble.upSince.IsZero() && trouble.upSince.Before(trouble.since) {
		return copyTrouble{} // another allocation of the name served throughout
	}
	return trouble
}

// unbrokenChain drops the allocations of one name that ended before the copy was
// last taken away on purpose, by a stop of the job or a lower count. It also drops
// canaries, which serve beside the copy and not in its place.
func (g *groupState) unbrokenChain(newestFirst []*cluster.Alloc) []*cluster.Alloc {
	var stoppedAtIndex uint64
	for _, e := range g.evals {
		if e.TriggeredBy == "job-deregister" {
			stoppedAtIndex = max(stoppedAtIndex, e.CreateIndex)
		}
	}
	var chain []*cluster.Alloc
	wantedAgainAt := g.changedAt()
	for _, a := range newestFirst {
		if a.Canary {
			continue
		}
		isOfEarlierJob := a.CreateIndex < max(stoppedAtIndex, g.job.CreateIndex) && (a.IsTerminal() || a.IsMeantToStop())
		wasTakenAway := a.IsMeantToStop() && a.NextID == "" && a.IsTerminal() && wantedAgainAt.Sub(a.Modified) > reportLag
		if isOfEarlierJob || wasTakenAway {
			break
		}
		chain = append(chain, a)
		wantedAgainAt = a.Created
	}
	return chain
}

// hasAnyFailure is false only if runEndsOf would list no failure, and is much quicker.
func hasAnyFailure(a *cluster.Alloc) bool {
	return isLostOrUnknown(a) || a.ClientStatus == cluster.ClientFailed || endedByItself(a) || a.HasFailure()
}

// runEndsOf lists how an allocation's runs ended, oldest first.
func (d *diagnosis) runEndsOf(a *cluster.Alloc) []runEnd {
	spec, _ := d.snap.SpecOf(a)
	var ends []runEnd
	for i := range a.Tasks {
		t := &a.Tasks[i]
		taskSpec, _ := spec.Task(t.Name)
		// The copy serves while another task restarts, until Nomad gives up on that one.
		stopsTheCopy := !taskSpec.Role.IsOneShot() && !taskSpec.Role.IsSidecar() || t.Failed
		if stopsTheCopy && taskSpec.Role != cluster.RolePoststop {
			ends = append(ends, taskRunEndsOf(a, t, spec)...)
		}
	}
	slices.SortStableFunc(ends, func(x, y runEnd) int { return x.at.Compare(y.at) })
	// One task's long run does not count while another was down.
	for i := 1; i < len(ends); i++ {
		ends[i].servedFor = min(ends[i].servedFor, ends[i].at.Sub(ends[i-1].at))
	}

	last := runEnd{isFailure: true}
	switch {
	case isLostOrUnknown(a):
		last.at = firstNonZero(a.StoppedAt, a.Modified)
		if node := d.snap.Node(a.NodeID); node.IsDown() {
			last.at = earlier(last.at, node.StatusSince)
		}
	case a.ClientStatus == cluster.ClientFailed && !slices.ContainsFunc(ends, func(end runEnd) bool { return end.isFailure }):
		last.at = endedAt(a)
	case endedByItself(a):
		last.at = endedAt(a)
	case a.ClientStatus != cluster.ClientFailed && a.IsMeantToStop():
		last = runEnd{at: a.StoppedAt}
	default:
		return ends
	}
	start := lastStartedAt(a, spec)
	if !start.IsZero() && (len(ends) == 0 || !start.Before(ends[len(ends)-1].at)) {
		last.servedFor = last.at.Sub(start)
	}
	return append(ends, last)
}

// taskRunEndsOf lists how a task's runs ended, oldest first.
func taskRunEndsOf(a *cluster.Alloc, t *cluster.Task, spec *cluster.Group) []runEnd {
	var ends []runEnd
	var start time.Time
	restartsSeen := 0
	for i, e := range t.Events {
		failure, hasFailed := t.FailureAt(i)
		// After a reboot a task starts again with no event for its end.
		hasEnded := e.Type == cluster.TaskTerminated || e.Type == cluster.TaskRestarting || e.Type == cluster.TaskStarted
		if hasEnded && !hasFailed && !start.IsZero() {
			ends = append(ends, runEnd{at: e.Time, servedFor: e.Time.Sub(start)})
			start = time.Time{}
		}
		if e.Type == cluster.TaskStarted {
			start = e.Time
		}
		if e.Type == cluster.TaskRestarting {
			restartsSeen++
		}
		if !hasFailed {
			continue
		}
		end := runEnd{at: e.Time, isFailure: true}
		if !start.IsZero() {
			end.servedFor = e.Time.Sub(start)
		}
		if failure.Kind == cluster.FailedCheck && end.servedFor <= checkRestartTime(spec)+reportLag {
			end.servedFor = 0 // its check cannot have passed
		}
		if !t.HasStarted() && len(ends) == 0 {
			end.at = a.Created
		}
		ends = append(ends, end)
		start = time.Time{}
	}
	// Nomad has dropped the events of the earlier restarts. They are taken to have come
	// at the same rate, unless the first run that is left was a long one.
	dropped := t.Restarts - restartsSeen
	if dropped > 0 && len(ends) > 1 && ends[0].isFailure && ends[1].isFailure && ends[0].servedFor < settleTime {
		interval := ends[1].at.Sub(ends[0].at)
		if interval < settleTime {
			ends[0].at = later(a.Created, ends[0].at.Add(-interval*time.Duration(dropped)))
		}
	}
	return ends
}

// lastStartedAt is when the last of an allocation's main tasks last started.
func lastStartedAt(a *cluster.Alloc, spec *cluster.Group) time.Time {
	var start time.Time
	for i := range a.Tasks {
		t := &a.Tasks[i]
		if taskSpec, _ := spec.Task(t.Name); !taskSpec.Role.IsOneShot() && !taskSpec.Role.IsSidecar() {
			start = later(start, t.StartedAt)
		}
	}
	return start
}

// upSince is when an allocation came up after its last start, or zero if it has not.
// Checks that are unread count as passing. A check that began to fail later is left
// to check-failing.
func (d *diagnosis) upSince(a *cluster.Alloc) time.Time {
	spec, _ := d.snap.SpecOf(a)
	start := lastStartedAt(a, spec)
	if serving := d.snap.Serving(a); serving.Answer == cluster.No && !d.hadComeUp(a, serving.FailingCheck) {
		return time.Time{}
	}
	up := firstNonZero(start, a.Created)
	if reading := cluster.CheckReadingTable.Get(d.snap, a.ID); reading != nil {
		for _, result := range reading.Results {
			if !result.FailingSince.IsZero() && result.FailingSince.Sub(start) < settleTime {
				up = later(up, result.PassingSince)
			}
		}
	}
	return up
}

// hadComeUp reports whether an allocation that does not serve did so after its last
// start. The check is nil unless it is the reason.
func (d *diagnosis) hadComeUp(a *cluster.Alloc, check *cluster.CheckResult) bool {
	if check != nil {
		return check.HasPassed || !d.isStartingAt(a, check.FailingSince)
	}
	isWaiting := func(t cluster.Task) bool { return t.State == cluster.TaskPending && t.Restarts > 0 }
	isRunning := d.countsAsRunning(a) && a.ClientStatus == cluster.ClientRunning && !slices.ContainsFunc(a.Tasks, isWaiting)
	return isRunning && !d.isStartingAt(a, d.now)
}
