package actions

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"drover/cluster"
)

// runOf is a run that has not begun, and that reads the scene in place of a cluster.
func runOf(plan *Plan, now *webScene) *Run {
	e := &Executor{timing: defaultTiming, opts: Options{LatestSnapshot: now.Snapshot}}
	e.timing.minPollInterval = time.Hour
	r := e.newRun(plan)
	r.guard.reading = now.reading()
	r.guard.readingGroups = []groupKey{webGroup}
	r.guard.readingEnded = time.Now()
	return r
}

func firstStepOf(r *Run) *stepRun {
	return &stepRun{Step: &r.plan.Steps[0], run: r, memory: &targetMemory{}, timing: defaultTiming}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestTheGuardHoldsAStopToThePromise(t *testing.T) {
	plan := webWith(wellCopy, wellCopy).plan(Restart{Job: inDefault("web")})
	stalePass := readyCheck(cluster.CheckSuccess)
	stalePass.RanAt = testNow.Add(-2 * time.Hour)
	for name, tc := range map[string]struct {
		now        *webScene
		says       string
		mayRecover bool
	}{
		"nothing has changed":      {webWith(wellCopy, wellCopy), "", false},
		"the sibling is sick":      {webWith(wellCopy, sickCopy), "it would leave 0 copies, and the plan said that at least 1 of 2", true},
		"its node is silent":       {webWith(wellCopy, silentCopy), "web.app[1]: its node does not answer", true},
		"its checks are now shut":  {webWith(deniedCopy, deniedCopy), "web.app[1]: permission denied", true},
		"the sibling has ended":    {webWith(wellCopy), "the others have ended", false},
		"the target is sick too":   {webWith(sickCopy, sickCopy), "", false},
		"its check has yet to run": {webWith(answering(stalePass), sickCopy), "it would leave 0 copies", true},
		"the target may yet serve": {webWith(silentCopy, sickCopy), "it would leave 0 copies", true},
	} {
		r := runOf(plan, tc.now)
		s := firstStepOf(r)
		err := s.checkPromise(webGroup, r.guard.count(s, tc.now.reading(), tc.now.copies[:1]))
		holds(t, name, errorText(err), tc.says)
		held, isHeld := errors.AsType[*stepError](err)
		same(t, name+": it waits", isHeld && held.recovery > 0, tc.mayRecover)
	}
}

func TestACopyOnASilentNodeIsNotRestarted(t *testing.T) {
	const risk = "c1 does not answer, so it may stop its copy only when it is back"
	restart := Restart{Job: inDefault("web")}
	now := webWith(silentCopy, wellCopy)
	check := func(plan *Plan) string {
		r := runOf(plan, now)
		s := firstStepOf(r)
		return errorText(s.checkNodeAnswers(r.guard.count(s, now.reading(), now.copies[:1])))
	}
	holds(t, "silent since the plan", check(webWith(wellCopy, wellCopy).plan(restart)), risk)
	holds(t, "silent when planning", refusal(now.plan(restart)), risk)
	same(t, "once that is overridden", check(now.plan(restart)), "")
	same(t, "where no node can be asked", refusal(webWith(silentCopy, silentCopy).plan(restart)), "")
}

func TestACopyThatTheRunIsStoppingCountsForNoOtherStep(t *testing.T) {
	now := webWith(wellCopy, wellCopy)
	r := runOf(now.plan(Restart{Job: inDefault("web")}), now)
	left := func() int { return r.guard.count(firstStepOf(r), now.reading(), now.copies[:1]).left }
	sibling := Target(now.copies[1].Subject())
	r.guard.stoppedBy[sibling.ID] = sibling
	same(t, "while it is being stopped", left(), 0)
	r.guard.release(sibling)
	same(t, "once it is back", left(), 1)
}

func TestACopyThatHasTurnedSickIsTakenNext(t *testing.T) {
	plan := webWith(wellCopy, wellCopy, wellCopy).plan(Restart{Job: inDefault("web")})
	batches := runOf(plan, webWith(wellCopy, wellCopy, sickCopy)).failingFirst(t.Context(), batchesOf(plan.Steps))
	names := mapSlice(batches, func(b batch) string { return plan.Steps[b[0][0]].Target.Name })
	same(t, "the order", fmt.Sprint(names), "[web.app[2] web.app[0] web.app[1]]")
}

func TestNewWorkPassesOnlyUnattendedAndUnharmed(t *testing.T) {
	for name, tc := range map[string]struct {
		kind                  cluster.JobType
		hasSibling            bool
		force, isUnattended   bool
		wantsTheRunToContinue bool
	}{
		"somebody can be asked":      {kind: cluster.ServiceJob, hasSibling: true},
		"a service with a sibling":   {cluster.ServiceJob, true, false, true, true},
		"a service's only copy":      {cluster.ServiceJob, false, false, true, false},
		"batch work that is awaited": {cluster.BatchJob, false, false, true, true},
		"batch work that is killed":  {cluster.BatchJob, false, true, true, false},
	} {
		now := newWebScene(2)
		plan := now.plan(Drain{Nodes: []string{"c1"}, Force: tc.force})
		arrived := []*cluster.Alloc{now.copyOn("c1", wellCopy, func(a *cluster.Alloc) { a.JobType = tc.kind })}
		if tc.hasSibling {
			now.copyOn("c2", wellCopy)
		}
		r := runOf(plan, now)
		r.approval.IsUnattended = tc.isUnattended
		same(t, name+": unlisted", len(plan.unlisted(arrived)), 1)
		same(t, name, r.guard.mayGoOnWith(firstStepOf(r), now.reading(), arrived, arrived), tc.wantsTheRunToContinue)
	}
}

func TestAStopIsHeldBackOnceItsCopyHasNowhereToGo(t *testing.T) {
	now := newWebScene(1, func(g *cluster.Group) {
		g.Constraints = []cluster.Constraint{{Left: "${meta.role}", Operand: "=", Right: "web"}}
	})
	now.node("c1", "c1", func(n *cluster.Node) { n.Meta = cluster.Labels{"role": "web"} })
	now.copyOn("c1", wellCopy)
	recheck := func(plan *Plan) string { return errorText(firstStepOf(runOf(plan, now)).recheckReplacementFits()) }
	plan := now.plan(Restart{Job: inDefault("web")})
	same(t, "as planned", recheck(plan), "")

	now.node("c1", "c1")
	holds(t, "after the node has changed", recheck(plan), "it would not come back: the constraint ${meta.role} = web excludes")
	same(t, "where that was overridden", recheck(now.plan(Restart{Job: inDefault("web")})), "")
}

func TestAHaltedRunWaitsForTheMirrorToCatchUp(t *testing.T) {
	before := webWith(wellCopy, wellCopy)
	now := webWith(wellCopy)
	now.copyOn("c2", nodeAnswer{}, status(cluster.DesiredRun, cluster.ClientFailed), func(a *cluster.Alloc) { a.ModifyIndex = 9 })
	r := runOf(before.plan(Restart{Job: inDefault("web")}), now)
	r.executor.timing.minPollInterval = time.Millisecond
	mirrored := []*webScene{before, before, before, now}
	r.executor.opts.LatestSnapshot = func() *cluster.Snapshot {
		next := mirrored[0]
		mirrored = mirrored[1:]
		return next.Snapshot()
	}
	r.awaitMirror(t.Context())
	same(t, "snapshots left unread", len(mirrored), 0)
}

func TestAShortfallIsReportedOnceTwoCountsAgree(t *testing.T) {
	now := webWith(wellCopy, wellCopy)
	r := runOf(now.plan(Drain{Nodes: []string{"c1"}}), now)
	short := map[groupKey]string{webGroup: "web.app is down"}
	isWarned := map[groupKey]bool{}
	for i, count := range []struct {
		now, before map[groupKey]string
		detail      string
		warnings    int
	}{{short, nil, "", 0}, {short, short, "web.app is down", 1}, {short, short, "web.app is down", 1}, {nil, short, "", 1}} {
		r.reportShortfalls(count.now, count.before, isWarned)
		same(t, fmt.Sprint("the detail after count ", i), r.Latest().Detail, count.detail)
		same(t, fmt.Sprint("the warnings after count ", i), len(r.Latest().Warnings), count.warnings)
	}
}
