package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// The operations that follow the rollout of a version.
var (
	OpAwaitVersion   = declareOp(operation{name: "await-version", onlyWaits: true, run: (*stepRun).awaitVersion})
	OpPromoteVersion = declareOp(operation{
		name: "promote-version", permission: submitJobOr("promote-deployment"), run: (*stepRun).promoteVersion,
	})
)

// unplacedGrace is how long copies may go unplaced, with none stopping, before a wait has
// failed. Nomad tries a blocked evaluation again just after room is freed.
const unplacedGrace = 3 * time.Second

// rolloutWait follows one version of a job.
type rolloutWait struct {
	*stepRun
	// wasBroken holds the allocations that had gone wrong before the wait began. It is nil until the first read.
	wasBroken     map[string]bool
	unplacedSince time.Time
	latestStart   time.Time // of any task of the version, on its node's clock
	upSince       time.Time // when drover first saw that start
}

// poll calls isDone with each read of the job in which nothing has gone wrong.
func (w *rolloutWait) poll(ctx context.Context, isDone func(*cluster.Snapshot) (bool, error)) error {
	err := w.pollUntil(ctx, w.timeout(), func(ctx context.Context) (bool, error) {
		snap, err := w.readWholeJob(ctx, w.jobKey())
		if err != nil {
			return false, err
		}
		if why := w.whyFailed(snap); why != "" {
			return false, stepFailed("%s", why)
		}
		return isDone(snap)
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not done within %s: %s", human.Duration(w.timeout()), w.status().Detail)
	}
	return err
}

func (s *stepRun) awaitVersion(ctx context.Context) error {
	w := &rolloutWait{stepRun: s}
	return w.poll(ctx, func(snap *cluster.Snapshot) (bool, error) {
		job := snap.Job(s.jobKey())
		d := deploymentOf(snap, s.jobKey(), s.Args.Version)
		if d != nil && d.IsActive() && awaitsOperator(d) {
			return false, stepFailed("its canaries are healthy, and await promotion; run %s", rules.DroverCommand("promote", job.Key()))
		}
		if why := whyNotRolledOut(snap, job, s.Args.Version); why != "" {
			s.setDetail("%s", why)
			return false, nil
		}
		if err := s.checkStoppedCopiesEnded(snap, job); err != nil {
			return false, err
		}
		copies := liveCopies(snap, job.Key())
		if job.Type.IsBatch() {
			s.setDetail("every copy has started")
			return true, nil
		}
		if d == nil && !w.hasStayedUp(job, copies) {
			s.setDetail("no deployment judges the new copies, so they must stay up for %s", human.Duration(DefaultSettle))
			return false, nil
		}
		// These reads have their own time limits.
		missing, err := s.readNotServing(ctx, copies, noSince)
		if err != nil {
			return false, err
		}
		if len(missing) > 0 {
			s.setDetail("not serving yet: %s", shortList(mapSlice(missing, copyState.describe)))
			return false, nil
		}
		s.setDetail("%s of %s, at version %d", human.Count(len(copies), "copy"), job.Key(), s.Args.Version)
		return true, nil
	})
}

// checkStoppedCopiesEnded withholds success while a copy that the plan was to end may
// still run on a silent node. Of any other such copy it only warns.
func (s *stepRun) checkStoppedCopiesEnded(snap *cluster.Snapshot, job *cluster.Job) error {
	unheard := filter(snap.JobAllocs(job.Key()), func(a *cluster.Alloc) bool { return !a.HasNoProcesses() && isOutOfTouch(snap, a) })
	if stopped := filter(unheard, func(a *cluster.Alloc) bool { return s.run.plan.ends(job, a) }); len(stopped) > 0 {
		return lostTouchWith(stopped)
	}
	if len(unheard) > 0 {
		s.run.warn("%s.", lostTouchWith(unheard).detail)
	}
	return nil
}

// ends reports whether a plan stops a copy, or scales its group to nothing.
func (p *Plan) ends(job *cluster.Job, a *cluster.Alloc) bool {
	isScaled := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Args.Group == a.Group })
	if group := job.Group(a.Group); isScaled && group != nil && group.Count == 0 {
		return true
	}
	return slices.ContainsFunc(p.Affected, func(t Target) bool { return t.ID == a.ID })
}

// hasStayedUp reports whether no copy that the version placed has started a task for DefaultSettle.
func (w *rolloutWait) hasStayedUp(job *cluster.Job, copies []*cluster.Alloc) bool {
	for _, a := range copies {
		if started := latestStart(a); a.CreateIndex >= job.JobModifyIndex && started.After(w.latestStart) {
			w.latestStart = started
			w.upSince = time.Now()
		}
	}
	return time.Since(w.upSince) >= DefaultSettle
}

// whyFailed says why the version will not come to serve as things stand, or is empty.
func (w *rolloutWait) whyFailed(snap *cluster.Snapshot) string {
	job := snap.Job(w.jobKey())
	version := w.Args.Version
	allocs := snap.JobAllocs(job.Key())
	broken := filter(allocs, func(a *cluster.Alloc) bool {
		return a.ClientStatus == cluster.ClientFailed || a.Health == cluster.Unhealthy
	})
	if w.wasBroken == nil {
		w.wasBroken = map[string]bool{}
		for _, a := range broken {
			w.wasBroken[a.ID] = true
		}
	}
	for _, a := range broken {
		if a.JobVersion == version && !w.wasBroken[a.ID] {
			return describeEnd(a)
		}
	}
	d := deploymentOf(snap, job.Key(), version)
	switch {
	case d != nil && d.Status == cluster.DeploymentFailed:
		return cleanf("the deployment of version %d failed: %s", version, d.StatusDescription)
	case job.Stop:
		return cleanf("%s has been stopped meanwhile", job.Key())
	case job.Spec.Version != version:
		return cleanf("%s is at version %d now, not %d", job.Key(), job.Spec.Version, version)
	}
	why := whyUnplaced(snap, job)
	if why == "" && runsNowhere(snap, job) {
		why = "no node runs a copy"
	}
	if why != "" {
		why = cleanf("%s; the job stays at version %d, and Nomad goes on trying", why, version)
	} else {
		why = whyNotReplaced(snap, job)
	}
	if why == "" || len(stoppingCopies(snap, job.Key())) > 0 || w.unplacedSince.IsZero() {
		w.unplacedSince = time.Now()
	}
	if time.Since(w.unplacedSince) >= unplacedGrace {
		return why
	}
	return ""
}

// promoteVersion promotes the canaries of a version that this run has submitted, if it has any.
func (s *stepRun) promoteVersion(ctx context.Context) error {
	var d *cluster.Deployment
	w := &rolloutWait{stepRun: s}
	err := w.poll(ctx, func(snap *cluster.Snapshot) (bool, error) {
		d = deploymentOf(snap, s.jobKey(), s.Args.Version)
		switch {
		case slices.ContainsFunc(snap.JobEvals(s.jobKey()), awaitsScheduler):
			s.setDetail("waiting for the scheduler")
			return false, nil
		case d == nil || !slices.ContainsFunc(d.Groups, cluster.DeploymentGroup.AwaitsPromotion):
			return false, stepSkipped("it needs none")
		case whyNotPromotable(d) != "":
			s.setDetail("%s", whyNotPromotable(d))
			return false, nil
		}
		missing, err := s.readNotServing(ctx, filter(unpromotedCanaries(snap, d), isMeantToRun), noSince)
		if len(missing) > 0 {
			s.setDetail("not serving yet: %s", shortList(mapSlice(missing, copyState.describe)))
		}
		return len(missing) == 0, err
	})
	if err != nil {
		return err
	}
	s.setDetail("its canaries serve")
	return promoteUpdate.send(ctx, s, d.ID)
}
