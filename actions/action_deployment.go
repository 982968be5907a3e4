package actions

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

// PromoteDeployment lets a deployment go on past its healthy canaries.
type PromoteDeployment struct{ ID string }

// FailDeployment ends a deployment as failed.
type FailDeployment struct{ ID string }

// PauseDeployment holds a deployment where it is.
type PauseDeployment struct{ ID string }

// ResumeDeployment lets a paused deployment go on.
type ResumeDeployment struct{ ID string }

var (
	promoteDeploymentAction = declare(declaration[PromoteDeployment]{name: "promote-deployment"})
	failDeploymentAction    = declare(declaration[FailDeployment]{name: "fail-deployment"})
	pauseDeploymentAction   = declare(declaration[PauseDeployment]{
		name: "pause-deployment",
		menu: "Pause the job's deployment",
		fromSelection: func(s Selection) (r PauseDeployment, whyOff string) {
			r.ID, whyOff = s.selectedDeployment(pauseUpdate)
			return r, whyOff
		},
	})
	resumeDeploymentAction = declare(declaration[ResumeDeployment]{
		name: "resume-deployment",
		menu: "Resume the job's paused deployment",
		fromSelection: func(s Selection) (r ResumeDeployment, whyOff string) {
			r.ID, whyOff = s.selectedDeployment(resumeUpdate)
			return r, whyOff
		},
	})
)

// whyJobCannotTake says why a job has no deployment that can take the update, or is empty.
func (u deploymentUpdate) whyJobCannotTake(snap *cluster.Snapshot, job *cluster.Job) string {
	d := activeDeployment(snap, job.Key())
	if d == nil {
		return "no deployment is under way"
	}
	return u.whyNot(d)
}

// selectedDeployment is the ID of the selected job's deployment, if that can take an update.
func (s Selection) selectedDeployment(update deploymentUpdate) (id, whyOff string) {
	key, whyOff := s.selectedJob(update.whyJobCannotTake)
	if whyOff != "" {
		return "", whyOff
	}
	return activeDeployment(s.Snapshot, key).ID, ""
}

func (r PromoteDeployment) plan(p *planner) {
	d := planDeploymentUpdate(p, OpPromote, promoteUpdate, r.ID)
	if d == nil {
		return
	}
	p.addConsequence("Nomad replaces the remaining copies with version %d.", d.JobVersion)
	for _, g := range filter(d.Groups, cluster.DeploymentGroup.AwaitsPromotion) {
		for _, c := range idleCanaries(g, p.forecast(groupKey{job: d.JobKey(), name: g.Name}).copies) {
			p.refuseUnlessAnyway("%s: %s", canaryRisk(c), c.problem())
		}
	}
	if job := p.findStoredJob(d.JobKey()); job != nil {
		p.nextBatch()
		p.addRolloutWait(job, d.JobVersion, fmt.Sprintf("wait until every copy runs version %d, and serves", d.JobVersion))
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
	if d == nil || p.findStoredJob(d.JobKey()) == nil {
		return
	}
	p.nextBatch()
	if slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool { return g.AutoRevert }) {
		p.askWhoServes(d.JobKey())
		if !p.facts.isRead {
			return
		}
		if stable := autoRevertTarget(p.facts.versions); stable != nil {
			p.addConsequence("The rollout ends, and auto_revert takes the job back to version %d.", stable.Spec.Version)
			p.planReturnTo(stable)
			return
		}
		p.warn("auto_revert is set, but the job has no other stable version to go back to.")
	}
	p.addConsequence("The rollout ends, and Nomad replaces no more of its copies that fail.")
	p.warn("The job stays at version %d, and replacements run that version until you run %s",
		d.JobVersion, rules.DroverCommand("revert", d.JobKey()))
	if slices.ContainsFunc(d.Groups, cluster.DeploymentGroup.AwaitsPromotion) {
		p.addConsequence("Its canaries stop.")
		p.addStep(Step{
			Op: OpAwaitCanariesStopped, Target: Target(d.Subject()),
			Args:    Args{Job: d.JobID, Timeout: p.stopTimeout(unpromotedCanaries(p.snap, d))},
			Summary: "wait until its canaries have ended",
		})
	}
}

// autoRevertTarget is the version that Nomad submits when a deployment fails, or nil.
func autoRevertTarget(versions []*nomad.StoredJob) *nomad.StoredJob {
	i := slices.IndexFunc(versions, func(v *nomad.StoredJob) bool { return v.Spec.Stable })
	if i < 0 || !versions[i].Stop && len(versions[0].ChangesTo(versions[i], false)) == 0 {
		return nil
	}
	return versions[i]
}

func (r PauseDeployment) plan(p *planner) {
	if d := planDeploymentUpdate(p, OpPause, pauseUpdate, r.ID); d != nil {
		p.addConsequence("Nomad places no more copies of version %d until it is resumed. Those that run stay.", d.JobVersion)
		p.warn("While it is paused, the job cannot be scaled, and its copies that fail are not replaced.")
	}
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
