package actions

import (
	"context"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

// Revert makes an earlier version of a job the current one.
type Revert struct {
	Job     cluster.JobKey
	Version uint64
	From    uint64 // the version that the job must still be at
}

var revertAction = declare(declaration[Revert]{name: "revert"})

func (r Revert) plan(p *planner) {
	p.setTitle("Revert %s to version %d", r.Job, r.Version)
	job := p.findJob(r.Job)
	if job == nil {
		return
	}
	p.toRead.revert = &r
	old := p.facts.revertVersion
	switch {
	case job.Spec != nil && job.Spec.Version != r.From:
		p.refuse("%s is at version %d now, not %d", r.Job, job.Spec.Version, r.From)
	case r.Version >= r.From:
		p.refuse("version %d is not earlier than version %d", r.Version, r.From)
	case p.facts.isRead && old == nil:
		p.refuse("Nomad no longer keeps version %d of %s", r.Version, r.Job)
	case old != nil && old.Stop:
		p.refuse("version %d of %s is a stopped one, so reverting to it would stop the job", r.Version, r.Job)
	case old != nil && !old.Stable:
		p.warn("Version %d was never marked stable.", r.Version)
	}
	p.addStep(Step{
		Op: OpRevert, Target: p.addTarget(Target(r.Job.Subject())),
		Args:    Args{Version: r.Version, JobIndex: job.JobModifyIndex},
		Summary: cleanf("submit version %d of %s as its version %d", r.Version, r.Job, r.From+1),
		Command: rules.NomadCommand("job revert", job.Namespace, job.ID, strconv.FormatUint(r.Version, 10)),
	})
	p.addConsequence("Nomad rolls it out as the job's update block says. drover does not wait for that.")
	p.warn("Everything goes back to that version, its counts included.")
}

// jobVersion is what a revert needs to know of an entry in a job's history.
type jobVersion struct {
	Version      uint64
	Stable, Stop bool
}

func (f *serverFacts) readRevertVersion(ctx context.Context, client *nomad.Client, r Revert) error {
	var reply struct{ Versions []jobVersion }
	err := client.Get(ctx, nomad.JobPath(r.Job.ID)+"/versions", nomad.InNamespace(r.Job.Namespace), &reply)
	i := slices.IndexFunc(reply.Versions, func(v jobVersion) bool { return v.Version == r.Version })
	if i < 0 {
		return err
	}
	f.update(func() { f.revertVersion = &reply.Versions[i] })
	return nil
}
