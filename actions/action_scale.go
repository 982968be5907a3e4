package actions

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/fit"
	"drover/human"
	"drover/rules"
)

// Scale sets the count of one group of a job.
type Scale struct {
	Job   cluster.JobKey
	Group string  // may be empty if the job has only one
	Count *uint64 // nil until the operator has given it
}

var scaleAction = declare(declaration[Scale]{
	name:    "scale",
	targets: oneJob,
	command: &Command{
		Summary:    "Set a group's count, and wait until that many copies serve",
		AnywayHelp: "scale though the copies would not fit, or the job's last deployment failed",
	},
	menu: "Set the number of copies",
	options: []option[Scale]{
		{
			argument: "COUNT",
			value:    func(r *Scale) flag.Value { return numberField(&r.Count, "") },
			editor:   &editor[Scale]{key: "c", label: "count", help: "Scale: the number of copies", prompt: "Number of copies: "},
		},
		{
			flag: "group", help: "the `GROUP` to scale, if the job has several",
			value: func(r *Scale) flag.Value { return stringField(&r.Group) },
			editor: &editor[Scale]{
				key: "r", label: "group", help: "Scale: the next group",
				applies: func(r Scale, from origin[Scale]) bool { return len(groupNames(from.snap.Job(r.Job))) > 1 },
				change:  (*Scale).nextGroup,
			},
		},
	},
	setTargets: func(r *Scale, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Scale, whyOff string) {
		r.Job, whyOff = s.selectedJob(whyNotScalable)
		if a := s.Snapshot.Alloc(s.Rows[0].ID); a != nil {
			r.Group = a.Group
		}
		return r, whyOff
	},
})

func groupNames(job *cluster.Job) []string {
	if job.Spec == nil {
		return nil
	}
	return mapSlice(job.Spec.Groups, func(g *cluster.Group) string { return g.Name })
}

func (r *Scale) nextGroup(from origin[Scale], _ string) error {
	names := groupNames(from.snap.Job(r.Job))
	r.Group = names[(slices.Index(names, r.Group)+1)%len(names)]
	return nil
}

func whyNotScalable(snap *cluster.Snapshot, job *cluster.Job) string {
	d := activeDeployment(snap, job.Key())
	switch {
	case job.Type.RunsOnEveryNode():
		return cleanf("a %s job runs one copy on each node", job.Type)
	case job.Stop:
		return "it is stopped, and would stay so; start it first"
	case job.ParentID != "":
		return cleanf("it is one run of %s", job.ParentID)
	case d != nil:
		return cleanf("its deployment of version %d is %s; wait for it, or abort it", d.JobVersion, d.Status)
	}
	return ""
}

func (r Scale) plan(p *planner) {
	p.setTitle("Scale %s", r.Job)
	job := p.findStoredJob(r.Job)
	if job == nil {
		return
	}
	if why := whyNotScalable(p.snap, job); why != "" {
		p.refuse("cannot scale %s: %s", r.Job, why)
		return
	}
	g := r.findGroup(p, job)
	if g == nil {
		return
	}
	group := groupKey{job: r.Job, name: g.Name}
	name := scaledGroupName(job, group)
	if r.Count == nil {
		p.setTitle("Scale %s from %d", name, g.Count)
		p.refuse("it needs the new count")
		return
	}
	count := int(*r.Count) //nolint:gosec // it was parsed as 31 bits
	t := p.addTarget(Target(r.Job.Subject()))
	scaled := withCount(job, g.Name, count)
	wait := fmt.Sprintf("wait until %s has exactly %s, and each serves", name, human.Count(count, "copy"))
	if count == 0 {
		wait = "wait until its processes have ended"
	}
	p.setTitle("Scale %s from %d to %d", name, g.Count, count)
	if count == g.Count {
		p.setTitle("Keep %s at %d", name, count)
		p.leaveOut(t, "the count of %s is %d already", g.Name, count)
		p.addRolloutWait(job, job.Spec.Version, wait)
		for i := range p.Steps {
			p.Steps[i].Args.Group = g.Name // no step that scales names it
		}
		return
	}
	step := Step{
		Op: OpScale, Target: t,
		Args:    Args{Group: g.Name, Count: &count, JobIndex: job.JobModifyIndex},
		Summary: cleanf("set the count of %s to %d", name, count),
		Command: rules.NomadCommand("job scale", job.Namespace, job.ID, g.Name, strconv.Itoa(count)),
	}
	p.addStep(step)
	p.addRolloutWait(scaled, job.Spec.Version+1, wait)
	r.checkScalingBlock(p, group, count)
	describeScaling(p, scaled, group, step.stoppedCopies(p.snap))
}

// findGroup returns nil, and refuses the plan unless the job's spec is yet to be read.
func (r Scale) findGroup(p *planner, job *cluster.Job) *cluster.Group {
	names := groupNames(job)
	switch {
	case job.Spec == nil:
	case r.Group == "" && len(names) == 1:
		return job.Spec.Groups[0]
	case r.Group == "":
		p.refuse("%s has the groups %s; choose one (-group)", r.Job, shortList(names))
	case job.Group(r.Group) == nil:
		p.refuse("%s has no group %s; it has %s", r.Job, r.Group, shortList(names))
	}
	return job.Group(r.Group)
}

// withCount is a copy of a job in which one group has another count.
func withCount(job *cluster.Job, group string, count int) *cluster.Job {
	scaled := *job
	scaled.Spec = new(*job.Spec)
	scaled.Spec.Groups = mapSlice(job.Spec.Groups, func(g *cluster.Group) *cluster.Group { return new(*g) })
	scaled.Group(group).Count = count
	return &scaled
}

func (Scale) checkScalingBlock(p *planner, group groupKey, count int) {
	if !p.facts.isRead {
		return
	}
	block, hasBlock := p.facts.versions[0].Scaling[group.name]
	if hasBlock && (count < block.Min || count > block.Max) {
		p.refuse("the scaling block of %s allows %d to %d copies", group, block.Min, block.Max)
	}
	if block.Enabled && len(block.Policy) > 0 {
		p.warn("%s has an autoscaling policy, which may change the count again.", group)
	}
}

// describeScaling takes the job with its new count.
func describeScaling(p *planner, job *cluster.Job, group groupKey, stopped []*cluster.Alloc) {
	if job.IsParent() {
		p.addConsequence("Later runs have the new count. Those under way stay as they are.")
		return
	}
	g := job.Group(group.name)
	copies := liveCopies(p.snap, job.Key())
	p.refuseIfBrokerPaused()
	if job.Type.IsBatch() {
		p.warn("%s is batch work: its finished copies run again, and one that is stopped loses what it has done.", group.job)
	} else {
		p.checkCopiesFit(fit.NewSimulator(p.snap), job, g, len(filter(copies, group.holds)))
	}
	switch failed := unreplacedFailures(p.snap, group); {
	case len(stopped) == 0:
	case g.Count == 0:
		p.warnOfGap(stopped[0], "%s is down until it is scaled up again.", scaledGroupName(job, group))
		p.requireTyping(job.ID, "This stops every copy of %s.", scaledGroupName(job, group))
	case len(failed) > 0:
		p.refuseUnlessAnyway("Nomad would keep what has failed (%s) in place of a copy that runs, and stop %s of its own choice",
			listAllocs(failed), human.Count(len(stopped), "copy"))
	default:
		p.addConsequence("Nomad stops the highest numbers: %s.", listAllocs(stopped))
	}
	isOlder := func(a *cluster.Alloc) bool { return a.JobVersion != job.Spec.Version }
	if d := p.snap.LatestDeployment(job.Key()); d != nil && d.Status == cluster.DeploymentFailed && d.JobVersion == job.Spec.Version {
		if slices.ContainsFunc(copies, isOlder) {
			p.refuseUnlessAnyway("the deployment of version %d failed, and scaling would roll that version out again", d.JobVersion)
		}
	}
	p.addConsequence("The next submission of the job's file sets the count again.")
}

// allocsStoppedByScaling lists the copies above the new count. Nomad stops those with the highest numbers.
func allocsStoppedByScaling(step *Step, snap *cluster.Snapshot) []*cluster.Alloc {
	group := groupKey{job: cluster.Subject(step.Target).JobKey(), name: step.Args.Group}
	copies := filter(liveCopies(snap, group.job), group.holds)
	slices.SortStableFunc(copies, func(x, y *cluster.Alloc) int { return cmp.Compare(x.NameIndex(), y.NameIndex()) })
	kept := max(*step.Args.Count-len(unreplacedFailures(snap, group)), 0)
	return copies[min(kept, len(copies)):]
}

// unreplacedFailures lists a group's failed allocations that still count as its copies.
// When it scales down, Nomad keeps these and stops live ones.
func unreplacedFailures(snap *cluster.Snapshot, group groupKey) []*cluster.Alloc {
	job := snap.Job(group.job)
	return filter(snap.JobAllocs(group.job), func(a *cluster.Alloc) bool {
		isOfThisJob := job != nil && a.CreateIndex >= job.CreateIndex
		return group.holds(a) && isOfThisJob && a.ClientStatus == cluster.ClientFailed && a.NextID == "" && !a.IsMeantToStop()
	})
}

// scaledGroupName keeps one group of several from reading as the whole job, which it would if it has the job's name.
func scaledGroupName(job *cluster.Job, group groupKey) string {
	if len(job.Spec.Groups) > 1 && group.String() == group.job.String() {
		return "group " + group.name + " of " + group.job.String()
	}
	return group.String()
}
