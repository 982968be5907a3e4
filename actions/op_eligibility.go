package actions

import (
	"context"
	"net/http"

	"drover/cluster"
)

// OpEligibility sets a node's eligibility to Args.Eligible.
var OpEligibility = declareOp(operation{name: "set-eligibility", permission: nodeWrite, run: (*stepRun).setEligibility})

func (s *stepRun) setEligibility(ctx context.Context) error {
	want := s.Args.Eligible
	_, err := s.recheckNode(ctx, func(n *cluster.Node) error {
		switch {
		case n.Eligible == want:
			return stepSkipped("it is %s already", eligibilityName(want))
		case n.Draining:
			return targetChanged("it is draining")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendEligibility(ctx, want)
}

func (s *stepRun) sendEligibility(ctx context.Context, want bool) error {
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       "/v1/node/" + s.Target.ID + "/eligibility",
		body:       map[string]any{"NodeID": s.Target.ID, "Eligibility": eligibilityName(want)},
		tookEffect: s.nodeProbe(func(n *cluster.Node) bool { return n.Eligible == want }),
	})
}
