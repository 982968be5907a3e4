package actions

import (
	"context"
	"errors"

	"drover/cluster"
)

// OpAwaitAgent waits until a node is ready and its agent answers, and with
// Args.Eligible sees that it is still eligible.
var OpAwaitAgent = declareOp(operation{name: "await-agent", onlyWaits: true, run: (*stepRun).awaitAgent})

func awaitAgentStep(n *cluster.Node, args Args) Step {
	return Step{Op: OpAwaitAgent, Target: Target(n.Subject()), Args: args, Summary: cleanf("see that %s answers", n.Name)}
}

func (s *stepRun) awaitAgent(ctx context.Context) error {
	err := s.pollUntil(ctx, max(s.timeout(), s.timing.outageTimeout), func(ctx context.Context) (bool, error) {
		whySilent := s.client.WhyAgentIsSilent(ctx, s.Target.ID)
		node, err := s.client.Node(ctx, s.Target.ID)
		switch {
		case err != nil:
			return false, err
		case s.Args.Eligible && !node.Eligible:
			return false, stepFailed("somebody made the node ineligible again")
		case node.Status != cluster.NodeReady:
			s.setDetail("the node is %s", node.Status)
			return false, nil
		case whySilent != "":
			s.setDetail("its agent does not answer: %s", whySilent)
			return false, nil
		}
		s.setDetail("")
		return true, nil
	})
	if errors.Is(err, errPollTimeout) {
		return &stepError{state: Failed, detail: s.status().Detail, isUnverified: true}
	}
	return err
}
