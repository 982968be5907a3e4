package actions

import (
	"context"
	"slices"
	"time"

	"drover/cluster"
	"drover/rules"
)

// The operations that wait for work to leave a node.
var (
	OpAwaitEmpty    = declareOp(operation{name: "await-empty", onlyWaits: true, run: (*stepRun).awaitEmpty})
	OpAwaitPowerOff = declareOp(operation{name: "await-power-off", onlyWaits: true, run: (*stepRun).awaitPowerOff})
)

// stallCheckInterval is long because a diagnosis reads the whole cluster.
const stallCheckInterval = 2 * time.Second

// nodeWait is a step that watches work leave a node.
type nodeWait struct {
	*stepRun
	// isNudgeNext means that the next step deals with an empty node that Nomad
	// still calls draining, so that is no stall.
	isNudgeNext bool
}

func (s *stepRun) awaitEmpty(ctx context.Context) error {
	wait := nodeWait{stepRun: s, isNudgeNext: true}
	return s.pollUntil(ctx, noTimeout, func(ctx context.Context) (bool, error) {
		snap, _, err := wait.inspect(ctx)
		if err != nil {
			return false, err
		}
		if snap.Node(s.Target.ID).Draining && len(allocsToDrain(snap, s.Target.ID)) > 0 {
			return false, nil
		}
		s.updateStatus(func(status *StepStatus) {
			status.Detail = ""
			status.Allocs = nil
		})
		return true, nil
	})
}

func (s *stepRun) awaitPowerOff(ctx context.Context) error {
	wait := nodeWait{stepRun: s}
	return s.pollUntil(ctx, noTimeout, func(ctx context.Context) (bool, error) {
		snap, verdict, err := wait.inspect(ctx)
		if err != nil {
			return false, err
		}
		if verdict.Safe == cluster.Yes {
			s.warnOfUnseenPurges(snap.Node(s.Target.ID))
			return true, nil
		}
		if !s.isDrainStuck(snap) {
			return false, nil
		}
		return false, wait.handleStuckDrain(ctx, snap)
	})
}

// handleStuckDrain deals with an empty node that Nomad still calls draining.
func (w nodeWait) handleStuckDrain(ctx context.Context, snap *cluster.Snapshot) error {
	if w.mayNudge() && !w.nodeMemory().wasNudged {
		return w.nudgeWhileWaiting(ctx, snap.Node(w.Target.ID))
	}
	if vanished := w.vanishedAllocs(snap); len(vanished) > 0 && !w.mayNudge() {
		reason := vanished[0].Describe(w.client.ServerTime())
		w.setVerdict(SafeToPowerOff, cluster.CannotTell, reason)
		return cannotTell("%s; and Nomad has missed the end of the drain%s", reason, completeDrainAdvice(w.Target.ID))
	}
	return nil
}

func completeDrainAdvice(nodeID string) string {
	return "; to complete it, run: drover drain " + cluster.ShortID(nodeID)
}

// isPartOfDrain reports whether the plan drains the node, and does not only wait for it.
func (s *stepRun) isPartOfDrain() bool {
	return slices.ContainsFunc(s.run.plan.Steps, func(step Step) bool {
		return step.Target == s.Target && operations[step.Op].verifiesDrain
	})
}

// inspect reads the node, and reports on it. It ends the step where more waiting
// cannot bring a yes.
func (w nodeWait) inspect(ctx context.Context) (*cluster.Snapshot, cluster.PowerOffVerdict, error) {
	snap, verdict, err := w.judgeNode(ctx)
	if err != nil {
		return nil, verdict, err
	}
	w.reportAllocs(snap)
	stallCause := w.reportDetail(snap, verdict)
	if w.isPartOfDrain() {
		if err := w.checkDrain(snap, stallCause); err != nil {
			return nil, verdict, err
		}
	}
	return snap, verdict, w.checkWorthWaiting(verdict)
}

// checkDrain fails the step if the drain was undone, or its stall holds up other nodes.
func (w nodeWait) checkDrain(snap *cluster.Snapshot, stallCause string) error {
	if unmoved := filter(allocsToDrain(snap, w.Target.ID), isMeantToRun); len(unmoved) > 0 {
		w.setVerdict(RunsElsewhere, cluster.No, "not moved: "+listAllocs(unmoved))
	} else {
		w.setVerdict(RunsElsewhere, cluster.CannotTell, "not checked before the node is safe to power off")
	}
	if err := checkDrainNotUndone(snap.Node(w.Target.ID)); err != nil {
		return err
	}
	if spared := allocsSparedByDrain(snap, w.Target.ID); len(spared) > 0 {
		return stepFailed("the drain is over, and nothing will stop %s; drain the node again", listAllocs(spared))
	}
	// On the last node nothing is at stake in waiting on, and the cause is shown.
	steps := w.run.plan.Steps
	isLastNode := steps[len(steps)-1].Target == w.Target
	if stallCause != "" && !isLastNode {
		return stepFailed("the drain has stalled, and goes on without drover: %s", stallCause)
	}
	return nil
}

// allocsSparedByDrain lists what is still meant to run on a node whose drain is over.
// Nomad marks all that it will stop before it completes a drain.
func allocsSparedByDrain(snap *cluster.Snapshot, nodeID string) []*cluster.Alloc {
	if node := snap.Node(nodeID); node.Draining || node.Status != cluster.NodeReady {
		return nil
	}
	return filter(snap.NodeAllocs(nodeID), func(a *cluster.Alloc) bool {
		return isMeantToRun(a) && !a.ShouldMigrate && a.ClientStatus != cluster.ClientUnknown
	})
}

// reportAllocs reports how each allocation that was seen on the node stands.
func (w nodeWait) reportAllocs(snap *cluster.Snapshot) {
	drainSteps := map[string]rules.DrainStep{}
	for _, a := range rules.DrainOf(snap, snap.Node(w.Target.ID)).Allocs {
		drainSteps[a.Alloc.ID] = a.Step
	}
	var allocs []AllocProgress
	for _, a := range w.nodeMemory().seenAllocs() {
		allocs = append(allocs, AllocProgress{
			Target:     Target(a.Subject()),
			Done:       a.HasNoProcesses() || w.isIgnoredSystemAlloc(a),
			StatusText: cluster.Clean(w.describeAlloc(snap, a, drainSteps[a.ID])),
		})
	}
	w.setAllocProgress(allocs)
}

func (w nodeWait) describeAlloc(snap *cluster.Snapshot, a *cluster.Alloc, drainStep rules.DrainStep) string {
	switch {
	case a.HasNoProcesses():
		return "ended"
	case w.isIgnoredSystemAlloc(a):
		return "left running"
	case snap.Alloc(a.ID) == nil:
		return "vanished from Nomad without being seen to end"
	case isShuttingDown(a) || drainStep == rules.DrainMoving:
		return w.describeStop(a)
	case a.ClientStatus != cluster.ClientRunning:
		return string(a.ClientStatus)
	case drainStep == rules.DrainHeld:
		return "not told to migrate yet"
	case drainStep == rules.DrainAwaitsBatch:
		return "batch work, waited for"
	case drainStep == rules.DrainStopsLast:
		return "stops last"
	}
	return "running"
}

// reportDetail says what the step waits for, and returns the cause of a stall.
func (w nodeWait) reportDetail(snap *cluster.Snapshot, verdict cluster.PowerOffVerdict) (stallCause string) {
	node := snap.Node(w.Target.ID)
	detail := verdict.Reason
	isCalledComplete := !node.Draining && node.LastDrain.Status == cluster.DrainComplete && !node.Eligible
	if isCalledComplete && verdict.Safe == cluster.No {
		detail = "Nomad calls the drain complete, but " + detail
	}
	isEmpty := len(allocsToDrain(snap, node.ID)) == 0
	willBeNudged := isEmpty && (w.isNudgeNext || w.mayNudge() && !w.nodeMemory().wasNudged)
	if finding := w.stallFinding(); finding != nil && node.Draining && !willBeNudged {
		detail += "; " + finding.Summary
		if isEmpty {
			detail += completeDrainAdvice(node.ID)
		}
		if finding.Severity > rules.Info && !finding.IsWithinWait {
			stallCause = finding.Summary
		}
	}
	w.setDetail("%s", detail)
	return stallCause
}

// stallFinding is the finding that says what the node's drain waits for, or nil.
func (w nodeWait) stallFinding() *rules.Finding {
	snap := w.run.executor.latestSnapshot()
	if snap == nil || !snap.Connection.IsCurrent() {
		return nil
	}
	memory := w.nodeMemory()
	if time.Since(memory.stallCheckedAt) >= stallCheckInterval {
		memory.stallCheckedAt = time.Now()
		memory.stallFinding = nil
		for _, f := range allFindings(snap, w.client.ServerTime(), w.run.executor.opts.Grace) {
			if f.Rule == rules.DrainStalled && f.Subject.ID == w.Target.ID {
				memory.stallFinding = f
			}
		}
	}
	return memory.stallFinding
}
