package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
	"drover/rules"
)

// addRolloutWait waits until a version of a job serves. The job has that version's spec.
func (p *planner) addRolloutWait(job *cluster.Job, version uint64, summary string) {
	if job.IsParent() {
		return
	}
	p.addStep(Step{
		Op: OpAwaitVersion, Target: Target(job.Key().Subject()),
		Args:    Args{Version: version, Timeout: p.rolloutTimeout(job)},
		Summary: cluster.Clean(summary),
	})
}

// addPromotion promotes the canaries that a return to an earlier spec may get. Without
// that, its other copies would never be replaced.
func (p *planner) addPromotion(job *cluster.Job, version uint64) {
	needsPromotion := func(g *cluster.Group) bool { return g.Update.Canary > 0 && !g.Update.AutoPromote }
	if job.Type.IsBatch() || !slices.ContainsFunc(job.Spec.Groups, needsPromotion) {
		return
	}
	step := Step{
		Op: OpPromoteVersion, Target: Target(job.Key().Subject()),
		Args:    Args{Version: version, Timeout: p.rolloutTimeout(job)},
		Summary: "if it gets canaries, promote them once they serve",
	}
	if step.permission().isHeld(p.facts.permissions, job.Namespace) == cluster.No {
		p.warn("It may get canaries, which this token cannot promote.")
		return
	}
	p.addStep(step)
}

// rolloutTimeout allows each batch of the slowest group its healthy_deadline.
func (p *planner) rolloutTimeout(job *cluster.Job) Duration {
	if job.Spec == nil {
		return 0
	}
	var longest time.Duration
	for _, g := range job.Spec.Groups {
		copies := g.Count
		if job.Type.RunsOnEveryNode() {
			copies = max(len(p.snap.Nodes()), len(liveCopies(p.snap, job.Key())))
		}
		batches := 1
		if size := g.Update.MaxParallel; size > 0 {
			batches += (copies + size - 1) / size
		}
		longest = max(longest, time.Duration(batches)*(rules.LongestStop(g)+healthyDeadline(g)))
	}
	return Duration(longest + waitMargin)
}

// askWhoServes has Prepare read the health of a job's copies, for describeRollout.
func (p *planner) askWhoServes(key cluster.JobKey) {
	for _, group := range groupsOf(liveCopies(p.snap, key)) {
		p.forecast(group)
	}
}

// describeRollout says how Nomad replaces the copies that run now with those of an earlier
// version. It only warns of a gap, since going back is the cure for copies that do not serve.
func (p *planner) describeRollout(job *cluster.Job) {
	differs := func(c copyState) bool { return c.JobVersion != job.Spec.Version }
	for _, g := range job.Spec.Groups {
		group := groupKey{job: job.Key(), name: g.Name}
		copies := p.forecast(group).copies
		serving := filter(copies, copyState.isServing)
		size := g.Update.MaxParallel
		downAtOnce := size
		if !job.Type.RunsOnEveryNode() {
			downAtOnce += max(len(copies)-g.Count, 0)
		}
		switch {
		case g.Count == 0 || !slices.ContainsFunc(copies, differs):
		case job.Type.IsBatch():
			p.warn("%s is batch work: a copy that is replaced loses what it has done.", group)
		case g.Update.Canary > 0:
			p.addConsequence("Copies of %s that differ are replaced %d at a time, after %s.",
				group, size, human.Count(g.Update.Canary, "canary"))
		case len(serving) == 0:
			p.addConsequence("No copy of %s is seen to serve now.", group)
		case len(filter(serving, differs)) < len(serving) && len(copies) <= g.Count:
			p.addConsequence("Copies of %s that still run version %d stay.", group, job.Spec.Version)
		case size == 0 || downAtOnce >= len(serving):
			p.warn("There may be a gap: %s has %s serving, and Nomad may replace that many at once.",
				group, human.Count(len(serving), "copy"))
		default:
			p.addConsequence("Copies of %s that differ are replaced %d at a time.", group, size)
		}
	}
}

// checkJobFits refuses a service whose groups would not fit, in place of the copies that run now.
func (p *planner) checkJobFits(job *cluster.Job) {
	if job.Type != cluster.ServiceJob {
		return
	}
	sim := fit.NewSimulator(p.snap)
	for _, a := range p.snap.JobAllocs(job.Key()) {
		sim.Release(a)
	}
	for _, g := range job.Spec.Groups {
		p.checkCopiesFit(sim, job, g, 0)
	}
}

// checkCopiesFit refuses a group whose count would not fit, when some of its copies have their place.
func (p *planner) checkCopiesFit(sim *fit.Simulator, job *cluster.Job, g *cluster.Group, placed int) {
	// Beyond Nomad's default job_max_count, the simulation would only cost time.
	const maxSimulated = 50_000
	if g.Count <= placed {
		return
	}
	group := groupKey{job: job.Key(), name: g.Name}
	sim.MaxExplained = 1
	packing := sim.Add(job, g, min(g.Count-placed, maxSimulated))
	switch packing.Fits {
	case cluster.No:
		packing.Stranded[0].After = nil // only its own copies
		p.refuseUnlessAnyway("there is room for %d of %s: %s", placed+packing.Placed, human.Count(g.Count, "copy"),
			strings.Join(describeStranded(packing), "; "))
	case cluster.CannotTell:
		doubts := describeDoubts(packing, func(cluster.JobKey) bool { return false })
		p.warn("drover cannot tell whether %s will fit: %s.", human.Count(g.Count, "copy"), strings.Join(doubts, "; "))
	case cluster.Yes:
		p.addConsequence("There is room for %s of %s.", human.Count(g.Count, "copy"), group)
	}
	warnOfEvictions(p, packing)
}

// listChanges shows what differs between the job and another of its versions.
func (p *planner) listChanges(withoutValues, withValues []cluster.FieldChange) {
	describe := func(c cluster.FieldChange) string {
		return cluster.Clean(cmp.Or(c.ShortField, c.Field) + ": " + c.DescribeValues())
	}
	p.Changes = mapSlice(withoutValues, describe)
	p.ChangesWithValues = mapSlice(withValues, describe)
}
