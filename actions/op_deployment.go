package actions

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/human"
)

// The operations that update a deployment.
var (
	OpPromote = declareOp(operation{
		name: "promote-deployment", permission: submitJobOr("promote-deployment"), run: promoteUpdate.run,
		stops: promotionStops,
	})
	OpFailDeployment = declareOp(operation{
		name: "fail-deployment", permission: submitJobOr("fail-deployment"), run: failUpdate.run,
		stops: &stopping{copies: allocsStoppedByFailing},
	})
	OpPause = declareOp(operation{
		name: "pause-deployment", permission: submitJobOr("pause-deployment"), run: pauseUpdate.run,
	})
	OpResume = declareOp(operation{
		name: "resume-deployment", permission: submitJobOr("pause-deployment"), run: resumeUpdate.run,
	})
)

// deploymentUpdate is one way to change the course of a deployment.
type deploymentUpdate struct {
	verb     string // as the nomad command has it
	endpoint string // under /v1/deployment/
	// fields go in the request beside the DeploymentID.
	fields map[string]any
	// whyNotWhileActive says why an active deployment cannot take it. It may be nil.
	whyNotWhileActive func(*cluster.Deployment) string
	// recheck makes any further reads just before the update. It may be nil.
	recheck    func(*stepRun, context.Context, *cluster.Deployment) error
	tookEffect func(*cluster.Deployment) bool
}

var (
	promoteUpdate = deploymentUpdate{
		verb: "promote", endpoint: "promote", fields: map[string]any{"All": true},
		whyNotWhileActive: whyNotPromotable,
		recheck:           (*stepRun).recheckCanaries,
		tookEffect: func(d *cluster.Deployment) bool {
			return !slices.ContainsFunc(d.Groups, cluster.DeploymentGroup.AwaitsPromotion)
		},
	}
	failUpdate = deploymentUpdate{
		verb: "fail", endpoint: "fail",
		tookEffect: func(d *cluster.Deployment) bool { return d.Status == cluster.DeploymentFailed },
	}
	pauseUpdate = deploymentUpdate{
		verb: "pause", endpoint: "pause", fields: map[string]any{"Pause": true},
		whyNotWhileActive: whyNotPausable,
		tookEffect:        func(d *cluster.Deployment) bool { return d.Status == cluster.DeploymentPaused },
	}
	resumeUpdate = deploymentUpdate{
		verb: "resume", endpoint: "pause", fields: map[string]any{"Pause": false},
		whyNotWhileActive: whyNotResumable,
		tookEffect:        func(d *cluster.Deployment) bool { return d.Status != cluster.DeploymentPaused },
	}
)

func whyNotPromotable(d *cluster.Deployment) string {
	if d.Status == cluster.DeploymentPaused {
		return "it is paused; resume it first"
	}
	waiting := filter(d.Groups, cluster.DeploymentGroup.AwaitsPromotion)
	if len(waiting) == 0 {
		return "it has no canaries that await promotion"
	}
	for _, g := range waiting {
		if g.Healthy < g.DesiredCanaries {
			canaries := human.Count(g.DesiredCanaries, "canary")
			return cleanf("only %d of %s of group %s are healthy", g.Healthy, canaries, g.Name)
		}
	}
	return ""
}

func (s *stepRun) recheckCanaries(ctx context.Context, d *cluster.Deployment) error {
	for _, g := range filter(d.Groups, cluster.DeploymentGroup.AwaitsPromotion) {
		copies, err := s.readServing(ctx, groupKey{job: d.JobKey(), name: g.Name}, noSince, g.Canaries...)
		if err != nil {
			return err
		}
		for _, c := range idleCanaries(g, copies) {
			if !s.wasOverridden(canaryRisk(c)) {
				return planOutgrown(0, "%s: %s", canaryRisk(c), c.problem())
			}
		}
	}
	return nil
}

func whyNotPausable(d *cluster.Deployment) string {
	if d.Status == cluster.DeploymentPaused {
		return "it is paused already"
	}
	return ""
}

func whyNotResumable(d *cluster.Deployment) string {
	if d.Status != cluster.DeploymentPaused {
		return "it is not paused"
	}
	return ""
}

// whyNot says why a deployment cannot take the update, or is empty.
func (u deploymentUpdate) whyNot(d *cluster.Deployment) string {
	switch {
	case !d.IsActive():
		return "it has ended as " + string(d.Status)
	case u.whyNotWhileActive != nil:
		return u.whyNotWhileActive(d)
	}
	return ""
}

func (u deploymentUpdate) run(s *stepRun, ctx context.Context) error { //nolint:revive // the signature of operation.run
	err := s.recheck(ctx, func(ctx context.Context) error {
		d, err := s.client.Deployment(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		if why := u.whyNot(d); why != "" {
			return targetChanged("%s", why)
		}
		if u.recheck != nil {
			return u.recheck(s, ctx, d)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return u.send(ctx, s, s.Target.ID)
}

func (u deploymentUpdate) send(ctx context.Context, s *stepRun, id string) error {
	body := map[string]any{"DeploymentID": id}
	maps.Copy(body, u.fields)
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   "/v1/deployment/" + u.endpoint + "/" + id,
		body:   body,
		tookEffect: func(ctx context.Context) (bool, error) {
			d, err := s.client.Deployment(ctx, id)
			return err == nil && u.tookEffect(d), err
		},
	})
}

func allocsStoppedByFailing(step *Step, snap *cluster.Snapshot) []*cluster.Alloc {
	return filter(unpromotedCanaries(snap, snap.Deployment(step.Target.ID)), isMeantToRun)
}

// unpromotedCanaries lists the allocations that Nomad stops when a deployment, which may be nil, fails.
func unpromotedCanaries(snap *cluster.Snapshot, d *cluster.Deployment) []*cluster.Alloc {
	if d == nil {
		return nil
	}
	return filter(snap.JobAllocs(d.JobKey()), func(a *cluster.Alloc) bool {
		return slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool {
			return g.AwaitsPromotion() && slices.Contains(g.Canaries, a.ID)
		})
	})
}
