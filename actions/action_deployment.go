package actions

import (
	"slices"
	"strings"

	"drover/cluster"
	"drover/rules"
)

// PromoteDeployment lets a deployment go on past its healthy canaries.
type PromoteDeployment struct{ ID string }

// FailDeployment ends a deployment as failed.
type FailDeployment struct{ ID string }

// ResumeDeployment lets a paused deployment go on.
type ResumeDeployment struct{ ID string }

var (
	promoteDeploymentAction = declare(declaration[PromoteDeployment]{name: "promote-deployment"})
	failDeploymentAction    = declare(declaration[FailDeployment]{name: "fail-deployment"})
	resumeDeploymentAction  = declare(declaration[ResumeDeployment]{name: "resume-deployment"})
)

func (r PromoteDeployment) plan(p *planner) {
	if d := planDeploymentUpdate(p, OpPromote, promoteUpdate, r.ID); d != nil {
		p.addConsequence("Nomad replaces the remaining copies with version %d. drover does not wait for that.", d.JobVersion)
		for _, g := range filter(d.Groups, cluster.DeploymentGroup.AwaitsPromotion) {
			for _, c := range idleCanaries(g, p.forecast(groupKey{job: d.JobKey(), name: g.Name}).copies) {
				p.refuseUnlessAnyway("%s: %s", canaryRisk(c), c.problem())
			}
		}
	}
}

// idleCanaries lists a group's canaries that do not serve. Nomad calls a canary
// healthy once, and promotes it whatever happens afterwards.
func idleCanaries(g cluster.DeploymentGroup, copies []copyState) []copyState {
	var idle []copyState
	serving := 0
	for _, id := range g.Canaries {
		c := findCopy(copies, &cluster.Alloc{ID: id})
		if c.isServing() {
			serving++
		} else {
			idle = append(idle, c)
		}
	}
	if serving >= g.DesiredCanaries {
		// The list keeps a canary that has been replaced.
		return filter(idle, func(c copyState) bool { return !c.isGone })
	}
	return idle
}

// canaryRisk holds nothing that changes, so that the executor can tell whether it was accepted.
func canaryRisk(c copyState) string { return "canary " + cluster.ShortID(c.ID) + " is not serving" }

func (r FailDeployment) plan(p *planner) {
	d := planDeploymentUpdate(p, OpFailDeployment, failUpdate, r.ID)
	if d == nil {
		return
	}
	if slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool { return g.AutoRevert }) {
		p.addConsequence("The rollout ends, and auto_revert takes the job back to its last stable version, if it has one.")
		return
	}
	p.addConsequence("The rollout ends, and Nomad replaces no more of its copies that fail.")
	if slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool { return len(g.Canaries) > 0 && !g.Promoted }) {
		p.addConsequence("Its canaries stop.")
	}
	p.warn("The job stays at version %d, and replacements run that version until you revert it.", d.JobVersion)
}

func (r ResumeDeployment) plan(p *planner) {
	if d := planDeploymentUpdate(p, OpResume, resumeUpdate, r.ID); d != nil {
		p.addConsequence("The rollout of version %d goes on. drover does not wait for that.", d.JobVersion)
	}
}

// planDeploymentUpdate adds the title and the step, and returns the deployment, or nil if it is gone.
func planDeploymentUpdate(p *planner, op Op, update deploymentUpdate, id string) *cluster.Deployment {
	titleVerb := strings.ToUpper(update.verb[:1]) + update.verb[1:]
	shortID := cluster.ShortID(id)
	found := findByID(p, "deployment", []string{id}, p.snap.Deployment)
	if len(found) == 0 {
		p.setTitle("%s deployment %s", titleVerb, shortID)
		return nil
	}
	d := found[0]
	p.setTitle("%s the deployment of version %d of %s", titleVerb, d.JobVersion, d.JobKey())
	if why := update.whyNot(d); why != "" {
		p.refuse("cannot %s deployment %s: %s", update.verb, shortID, why)
	}
	p.addStep(Step{
		Op: op, Target: p.addTarget(Target(d.Subject())), Args: Args{Job: d.JobID},
		Summary: cleanf("%s deployment %s of %s", update.verb, shortID, d.JobKey()),
		Command: rules.NomadCommand("deployment "+update.verb, d.Namespace, d.ID),
	})
	return d
}
