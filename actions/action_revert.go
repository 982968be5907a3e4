package actions

import (
	"flag"
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// Revert makes an earlier version of a job the current one, and waits until it serves.
type Revert struct {
	Job cluster.JobKey
	// Version is nil for the last stable one that differs in more than its counts.
	Version *uint64
	From    *uint64 // the version that the job must still be at; nil for any
}

var revertAction = declare(declaration[Revert]{
	name:    "revert",
	targets: oneJob,
	command: &Command{
		Summary:    "Go back to an earlier version of a job, and wait until it serves",
		AnywayHelp: "revert though the copies would not fit",
	},
	menu: "Go back to an earlier version",
	options: []option[Revert]{{
		argument: "VERSION", isOptional: true, defaultText: "last stable",
		value:  func(r *Revert) flag.Value { return numberField(&r.Version, "v") },
		editor: &editor[Revert]{key: "v", label: "version", help: "Revert: the version to go back to", prompt: "Version: "},
	}},
	setTargets: func(r *Revert, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Revert, whyOff string) {
		r.Job, whyOff = s.selectedJob(whyNotRevertible)
		return r, whyOff
	},
})

func whyNotRevertible(_ *cluster.Snapshot, job *cluster.Job) string {
	switch {
	case job.ParentID != "":
		return cleanf("it is one run of %s; revert that job instead", job.ParentID)
	case job.Spec != nil && job.Spec.Version == 0:
		return "it has no earlier version"
	}
	return ""
}

func (r Revert) plan(p *planner) {
	p.setTitle("Revert %s", r.Job)
	if r.Version != nil {
		p.setTitle("Revert %s to version %d", r.Job, *r.Version)
	}
	job := p.findStoredJob(r.Job)
	if job == nil {
		return
	}
	if why := whyNotRevertible(p.snap, job); why != "" {
		p.refuse("cannot revert %s: %s", r.Job, why)
	} else if r.From != nil && job.Spec != nil && job.Spec.Version != *r.From {
		p.refuse("%s is at version %d now, not %d", r.Job, job.Spec.Version, *r.From)
	}
	p.askWhoServes(r.Job)
	if p.Refusal != nil || !p.facts.isRead {
		return
	}
	old, err := r.chooseVersion(p.facts.versions)
	if err != nil {
		p.refuseOnError(err)
		return
	}
	version := old.Spec.Version
	p.setTitle("Revert %s to version %d", r.Job, version)
	p.addStep(Step{
		Op: OpRevert, Target: p.addTarget(Target(r.Job.Subject())),
		Args:    Args{Version: version, JobIndex: job.JobModifyIndex},
		Summary: cleanf("submit version %d of %s as its version %d", version, r.Job, job.Spec.Version+1),
		Command: rules.NomadCommand("job revert", job.Namespace, job.ID, strconv.FormatUint(version, 10)),
	})
	warnOfRevert(p, old)
	p.planReturnTo(old)
	if !job.IsParent() {
		p.refuseIfBrokerPaused()
		p.checkJobFits(old.Job)
	}
}

// chooseVersion takes a job's versions, newest first.
func (r Revert) chooseVersion(versions []*nomad.StoredJob) (*nomad.StoredJob, error) {
	current := versions[0]
	earlier := versions[1:]
	others := "it has no other"
	if len(earlier) > 0 {
		others = "it has " + human.List(mapSlice(earlier, describeStoredVersion), len(earlier))
	}
	if r.Version == nil {
		i := slices.IndexFunc(earlier, func(v *nomad.StoredJob) bool {
			return !v.Stop && (v.Spec.Stable || !isEverMarkedStable(v.Job)) && current.DiffersBeyondCounts(v)
		})
		if i < 0 {
			return nil, fmt.Errorf("no stable version of %s differs in more than its counts, so name one: %s", r.Job, others)
		}
		return earlier[i], nil
	}
	i := slices.IndexFunc(versions, func(v *nomad.StoredJob) bool { return v.Spec.Version == *r.Version })
	switch {
	case i == 0:
		return nil, fmt.Errorf("%s is at version %d already; %s", r.Job, *r.Version, others)
	case *r.Version > current.Spec.Version:
		return nil, fmt.Errorf("%s has no version %d, and is at version %d; %s", r.Job, *r.Version, current.Spec.Version, others)
	case i < 0:
		return nil, fmt.Errorf("the servers no longer keep version %d of %s; %s", *r.Version, r.Job, others)
	case versions[i].Stop:
		return nil, fmt.Errorf("version %d of %s is a stopped one, so reverting to it would stop the job", *r.Version, r.Job)
	case !current.Stop && len(current.ChangesTo(versions[i], false)) == 0:
		return nil, fmt.Errorf("version %d of %s is the same as its current version, %d", *r.Version, r.Job, current.Spec.Version)
	}
	return versions[i], nil
}

// isEverMarkedStable is false for a job that may have had no deployment, since only that marks a version.
func isEverMarkedStable(job *cluster.Job) bool {
	return job.Type == cluster.ServiceJob &&
		slices.ContainsFunc(job.Spec.Groups, func(g *cluster.Group) bool { return g.Update.MaxParallel > 0 })
}

func describeStoredVersion(v *nomad.StoredJob) string {
	switch {
	case v.Stop:
		return fmt.Sprintf("v%d (stopped)", v.Spec.Version)
	case v.Spec.Stable:
		return fmt.Sprintf("v%d (stable)", v.Spec.Version)
	}
	return fmt.Sprintf("v%d", v.Spec.Version)
}

func warnOfRevert(p *planner, old *nomad.StoredJob) {
	versions := p.facts.versions
	current := versions[0]
	if !old.Spec.Stable {
		p.warn("Version %d was never marked stable.", old.Spec.Version)
	}
	if current.Stop {
		p.warn("%s is stopped, and this starts it.", current.Key())
	}
	if d := activeDeployment(p.snap, current.Key()); d != nil {
		p.addConsequence("The deployment of version %d is cancelled.", d.JobVersion)
	}
	// A version that deployed cleanly and then went wrong is stable too.
	isLikeCurrent := func(v *nomad.StoredJob) bool { return !current.DiffersBeyondCounts(v) }
	if !isLikeCurrent(old) && slices.ContainsFunc(versions[slices.Index(versions, old):], isLikeCurrent) {
		p.warn("The job has been taken back from version %d before, so this undoes a revert.", old.Spec.Version)
	}
}

// planReturnTo says what changes when an earlier version is submitted as the next one, and waits for it.
func (p *planner) planReturnTo(old *nomad.StoredJob) {
	current := p.facts.versions[0]
	if old.Stop {
		p.warn("Version %d is a stopped one, so the job stops.", old.Spec.Version)
		return
	}
	p.listChanges(current.ChangesTo(old, false), current.ChangesTo(old, true))
	p.Diff = current.DiffTo(old)
	for _, g := range current.Spec.Groups {
		group := groupKey{job: current.Key(), name: g.Name}
		if before := old.Group(g.Name); before == nil {
			p.warn("Version %d has no group %s, so that stops.", old.Spec.Version, g.Name)
		} else if before.Count != g.Count {
			p.warn("The count of %s goes back too, from %d to %d.", group, g.Count, before.Count)
		}
	}
	wait := fmt.Sprintf("wait until every copy runs what version %d did, and serves", old.Spec.Version)
	switch {
	case old.IsParent():
		p.addConsequence("Later runs use that version. Those under way stay as they are.")
	case old.Type.IsBatch():
		p.warn("%s is batch work: it runs again from the beginning.", old.Key())
		wait = "wait until its copies have started"
	}
	p.describeRollout(old.Job)
	p.addPromotion(old.Job, current.Spec.Version+1)
	p.addRolloutWait(old.Job, current.Spec.Version+1, wait)
}
