package actions

import (
	"context"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// steering is one way to direct a deployment.
type steering struct {
	verb, route string
	// unfit says why an active deployment cannot take it.
	unfit func(*cluster.Deployment) string
	took  func(*cluster.Deployment) bool
}

var steerings = map[Op]steering{
	OpPromote: {"promote", "promote", unpromotable, func(d *cluster.Deployment) bool {
		return !slices.ContainsFunc(d.Groups, cluster.DeploymentGroup.AwaitsPromotion)
	}},
	OpFailDeployment: {
		"fail", "fail", func(*cluster.Deployment) string { return "" },
		func(d *cluster.Deployment) bool { return d.Status == cluster.DeploymentFailed },
	},
	OpResume: {"resume", "pause", unresumable, func(d *cluster.Deployment) bool { return d.Status != cluster.DeploymentPaused }},
}

func unpromotable(d *cluster.Deployment) string {
	waiting := where(d.Groups, cluster.DeploymentGroup.AwaitsPromotion)
	if len(waiting) == 0 {
		return "it has no canaries that await promotion"
	}
	for _, g := range waiting {
		if g.Healthy < g.DesiredCanaries {
			return sentence("only %d of %s of group %s are healthy", g.Healthy, human.Count(g.DesiredCanaries, "canary"), g.Name)
		}
	}
	return ""
}

func unresumable(d *cluster.Deployment) string {
	if d.Status != cluster.DeploymentPaused {
		return "it is not paused"
	}
	return ""
}

func (how steering) obstacle(d *cluster.Deployment) string {
	if !d.Active() {
		return "it has ended as " + string(d.Status)
	}
	return how.unfit(d)
}

func planSteering(p *planner, op Op, title, id string) *cluster.Deployment {
	p.title(string(op), "%s deployment %s", title, cluster.ShortID(id))
	found := lookUp(p, "deployment", []string{id}, p.snap.Deployment)
	if len(found) == 0 {
		return nil
	}
	d, how := found[0], steerings[op]
	p.title(string(op), "%s the deployment of version %d of %s", title, d.JobVersion, d.Job())
	if why := how.obstacle(d); why != "" {
		p.refuse("cannot %s deployment %s: %s", how.verb, cluster.ShortID(d.ID), why)
	}
	p.add(Step{
		Op: op, Target: p.target(Target(d.Subject())), Summary: sentence("%s deployment %s of %s", how.verb, cluster.ShortID(d.ID), d.Job()),
		Command: rules.Command("deployment "+how.verb, d.Namespace, d.ID),
	})
	return d
}

func (r PromoteDeployment) draft(p *planner) {
	if d := planSteering(p, OpPromote, "Promote", r.ID); d != nil {
		p.expect("Nomad replaces the remaining copies with version %d. drover does not wait for that.", d.JobVersion)
	}
}

func (r FailDeployment) draft(p *planner) {
	d := planSteering(p, OpFailDeployment, "Fail", r.ID)
	switch {
	case d == nil:
	case slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool { return g.AutoRevert }):
		p.expect("The rollout ends, and auto_revert takes the job back to its last stable version, if it has one.")
	default:
		p.expect("The rollout ends, and Nomad replaces no more of its copies that fail.")
		if slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool { return len(g.Canaries) > 0 && !g.Promoted }) {
			p.expect("Its canaries stop.")
		}
		p.warn("The job stays at version %d, and replacements run that version until you revert it.", d.JobVersion)
	}
}

func (r ResumeDeployment) draft(p *planner) {
	if d := planSteering(p, OpResume, "Resume", r.ID); d != nil {
		p.expect("The rollout of version %d goes on. drover does not wait for that.", d.JobVersion)
	}
}

func (s *step) steerDeployment(ctx context.Context) error {
	how := steerings[s.Op]
	err := s.check(ctx, func(ctx context.Context) error {
		d, err := s.client.Deployment(ctx, s.Target.ID)
		if err == nil && how.obstacle(d) != "" {
			return changed("%s", how.obstacle(d))
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: "/v1/deployment/" + how.route + "/" + s.Target.ID,
		body: struct {
			DeploymentID string
			All, Pause   bool
		}{DeploymentID: s.Target.ID, All: true},
		took: func(ctx context.Context) (bool, error) {
			d, err := s.client.Deployment(ctx, s.Target.ID)
			return err == nil && how.took(d), err
		},
	})
}
