package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	earlier := mapSlice(s.Args.Nodes, s.onEarlierNode)
	for _, node := range earlier {
		if haveMoved, err := node.judgeMoves(ctx); !haveMoved || err != nil {
			return false, err
		}
	}
	for _, node := range append(earlier, s) {
		if isSafe, err := node.recheckPowerOff(ctx); !isSafe || err != nil {
			return false, err
		}
	}
	return true, nil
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
			s.setVerdict(v.Question, v.Answer, v.Reason+" (as of "+time.Now().Format(time.TimeOnly)+")")
		}
	}
}
