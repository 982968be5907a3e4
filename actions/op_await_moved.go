package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// OpAwaitMoved waits until the work of a drained node runs elsewhere.
var OpAwaitMoved = declareOp(operation{
	name: "await-moved", onlyWaits: true, verifiesDrain: true, run: (*stepRun).awaitMoved,
})

// awaitMoved is the last step of a drain, so each poll ends with the verdict on the node.
func (s *stepRun) awaitMoved(ctx context.Context) error {
	// The reads have their own time limits, since many jobs and nodes take many calls.
	err := s.pollUntil(ctx, s.timeout(), func(context.Context) (bool, error) {
		haveMoved, moveErr := s.judgeMoves(ctx)
		if moveErr != nil && !isStepError(moveErr) {
			s.dateVerdicts()
			return false, moveErr
		}
		if haveMoved && len(s.Args.Nodes) > 0 {
			return s.recheckAllNodes(ctx)
		}
		isSafe, err := s.recheckPowerOff(ctx)
		return haveMoved && isSafe, cmp.Or(moveErr, err)
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not within %s: %s", human.Duration(s.timeout()), s.status().Detail)
	}
	if err == nil && s.index < len(s.run.plan.Steps)-1 {
		s.dateVerdicts()
	}
	return err
}

// recheckAllNodes gives the earlier nodes their verdicts again, and the step's own node
// its last one. Whether each is safe is read after all else.
func (s *stepRun) recheckAllNodes(ctx context.Context) (bool, error) {
	for _, node := range mapSlice(s.Args.Nodes, s.onEarlierNode) {
		haveMoved, err := node.judgeMoves(ctx)
		if !haveMoved || err != nil {
			_, nodeErr := s.recheckAllPowerOff(ctx)
			return false, cmp.Or(err, nodeErr)
		}
	}
	return s.recheckAllPowerOff(ctx)
}

// recheckAllPowerOff goes on after a no, so that no other node keeps an old yes.
func (s *stepRun) recheckAllPowerOff(ctx context.Context) (allSafe bool, firstErr error) {
	nodes := append(mapSlice(s.Args.Nodes, s.onEarlierNode), s)
	allSafe = true
	for i, node := range nodes {
		isSafe, err := node.recheckPowerOff(ctx)
		allSafe = allSafe && isSafe
		firstErr = cmp.Or(firstErr, err)
		if err != nil && !isStepError(err) {
			for _, unread := range nodes[i:] {
				unread.dateVerdicts()
			}
			break
		}
	}
	return allSafe, firstErr
}

// verifyStillSafe reads the nodes of a drain once more, if the run has waited for
// copies since its last step.
func (r *Run) verifyStillSafe(ctx context.Context) {
	if len(r.copiesSeenServing()) == 0 {
		return
	}
	s := r.stepOutsidePlan()
	if s.Op != OpAwaitMoved {
		return
	}
	err := s.pollUntil(ctx, s.timeout(), func(context.Context) (bool, error) { return s.recheckAllPowerOff(ctx) })
	if errors.Is(err, errPollTimeout) {
		err = stepFailed("%s", r.Latest().Detail)
	}
	r.update(func(p *Progress) { p.Detail = "" })
	if err != nil {
		result, wasInterrupted := s.classify(ctx, err)
		r.halt(&haltCause{reason: "after the last step, " + result.detail, isUnverified: result.isUnverified, wasInterrupted: wasInterrupted})
	}
}

// onEarlierNode is this step with the target and arguments that it had for another node.
func (s *stepRun) onEarlierNode(node Target) *stepRun {
	steps := s.run.plan.Steps
	other := *s
	other.Step = &steps[slices.IndexFunc(steps, func(step Step) bool { return step.Op == s.Op && step.Target == node })]
	return &other
}

// recheckPowerOff judges a node that was safe to power off a while ago.
func (s *stepRun) recheckPowerOff(ctx context.Context) (isSafe bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	snap, verdict, err := s.judgeNode(ctx)
	if err != nil {
		return false, err
	}
	if node := snap.Node(s.Target.ID); node.Eligible {
		return false, stepFailed("somebody made %s eligible again", node.Name)
	}
	if verdict.Safe != cluster.Yes {
		verdict.Reason = s.Target.Name + " is no longer safe to power off: " + verdict.Reason
		s.setDetail("%s", verdict.Reason)
	}
	return verdict.Safe == cluster.Yes, s.checkWorthWaiting(verdict)
}

// dateVerdicts says when the node's verdicts were true, in case the run ends before it reads them again.
func (s *stepRun) dateVerdicts() {
	for _, v := range s.run.Latest().Verdicts {
		if v.Target == s.Target {
			s.setVerdict(v.Question, v.Answer, v.asOf(s.nodeMemory().judgedAt).Reason)
		}
	}
}

// asOf dates a yes on a node, unless it has a date.
func (v Verdict) asOf(at time.Time) Verdict {
	const prefix = " (as of "
	if v.Answer == cluster.Yes && v.Target.Kind == cluster.KindNode && !strings.Contains(v.Reason, prefix) {
		v.Reason += prefix + at.Format(time.TimeOnly) + ")"
	}
	return v
}

// DatedVerdicts are the verdicts for showing after the run's end, when a node may have changed.
func (p *Progress) DatedVerdicts() []Verdict {
	if !p.IsFinished() {
		return p.Verdicts
	}
	return mapSlice(p.Verdicts, func(v Verdict) Verdict { return v.asOf(p.Ended) })
}
