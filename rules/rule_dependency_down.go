package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// DependencyDown reports that Vault, Consul or an image registry fails several jobs
// alike, or that a node has lost its Consul or Vault.
const DependencyDown Rule = "dependency-down"

var dependencyDownRule = Definition{
	Rule:  DependencyDown,
	Title: "dependency down",
	Wait:  30 * time.Second,
	newChecks: func(d *diagnosis) checks {
		c := &dependencyDownCheck{diagnosis: d, undetected: map[dependency]map[string]bool{}}
		return checks{group: c.checkGroup, link: c.reportAll}
	},
}

// dependencyFailureWindow is how long a failure counts once Nomad has stopped trying.
// Nothing then shows whether the dependency is back.
const dependencyFailureWindow = 15 * time.Minute

type dependencyDownCheck struct {
	*diagnosis
	faults map[dependency][]faultyStart
	// undetected has the IDs of the ready nodes whose client has not found Vault or Consul.
	undetected map[dependency]map[string]bool
	losses     map[nodeDependency]*nodeLoss
}

// faultyStart is a failed start with what it says of a dependency.
type faultyStart struct {
	failedStart
	dependencyFault
}

func (c *dependencyDownCheck) checkGroup(g *groupState) {
	c.checkUndetected(g)
	for a := range g.troubledAllocs {
		if !isStillTried(a) && c.age(a.Modified) > dependencyFailureWindow {
			continue
		}
		start, ok := c.faultyStartOf(a)
		if !ok {
			continue
		}
		if c.faults == nil {
			c.faults = map[dependency][]faultyStart{}
		}
		c.faults[start.dependency] = append(c.faults[start.dependency], start)
	}
}

func (c *dependencyDownCheck) faultyStartOf(a *cluster.Alloc) (faultyStart, bool) {
	if failure, ok := currentFailure(a); ok && !failure.ProcessRan() {
		fault, isFault := dependencyFaultInError(failure.Event.Message)
		return faultyStart{failedStart{alloc: a, task: failure.Task.Name, event: failure.Event}, fault}, isFault
	}
	if !isActive(a) {
		return faultyStart{}, false
	}
	task, event := c.blockingTask(a)
	start := failedStart{alloc: a, task: task.Name, event: event}
	if event.Type == cluster.TaskTemplate {
		fault, isFault := dependencyFaultInWait(event.Message)
		return faultyStart{start, fault}, isFault
	}
	// Where Nomad retries a login to Vault, it adds no event.
	spec, _ := c.snap.SpecOf(a)
	taskSpec, _ := spec.Task(task.Name)
	waitsForToken := taskSpec.UsesVault && event.Type == cluster.TaskSetup && c.age(event.Time) > normalStartTime
	fault := dependencyFault{dependency: vaultDependency, state: stateSilent, doubtfulAbout: a.JobKey().Path()}
	return faultyStart{start, fault}, waitsForToken
}

func (c *dependencyDownCheck) reportAll() {
	c.checkConsulAgents()
	byName := func(a, b dependency) int { return cmp.Compare(a.name, b.name) }
	for _, dep := range slices.SortedFunc(maps.Keys(c.faults), byName) {
		faults := c.withoutCured(dep, c.faults[dep])
		c.noteLocalFaults(dep, faults)
		faults = slices.DeleteFunc(faults, func(s faultyStart) bool { return c.addToLoss(dep, s.alloc) })
		if c.isDependencyToBlame(dep, faults) {
			c.reportDependency(dep, faults)
		}
	}
	c.reportLosses()
}

// withoutCured leaves out the failures after which something that needs the dependency
// has started. A node's own agent is proven only by a start on that node.
func (c *dependencyDownCheck) withoutCured(dep dependency, faults []faultyStart) []faultyStart {
	failingGroups := map[groupKey]bool{}
	for _, s := range faults {
		failingGroups[groupKeyOf(s.alloc)] = true
	}
	var latest time.Time
	latestByNodeID := map[string]time.Time{}
	noteStart := func(a *cluster.Alloc) {
		at := provenStart(a)
		latest = later(latest, at)
		latestByNodeID[a.NodeID] = later(latestByNodeID[a.NodeID], at)
	}
	for _, job := range c.snap.Jobs() {
		// A cached image, or a service that Consul has yet to hear of, starts without it.
		isProof := func(g *cluster.Group) bool {
			return failingGroups[groupKey{job: job.Key(), group: g.Name}] || dep == vaultDependency && dep.isUsedBy(g)
		}
		if job.Spec == nil || !slices.ContainsFunc(job.Spec.Groups, isProof) {
			continue
		}
		for _, a := range c.snap.JobAllocs(job.Key()) {
			if g := job.Group(a.Group); g != nil && isProof(g) {
				noteStart(a)
			}
		}
	}
	return slices.DeleteFunc(faults, func(s faultyStart) bool {
		switch {
		case isActive(s.alloc): // it waits or retries even now
			return false
		case s.isLocal:
			return latestByNodeID[s.alloc.NodeID].After(s.event.Time)
		}
		return latest.After(s.event.Time)
	})
}

// isDependencyToBlame reports whether several jobs fail, and not for mistakes of their own.
func (c *dependencyDownCheck) isDependencyToBlame(dep dependency, faults []faultyStart) bool {
	inScope := func(s faultyStart) bool { return c.snap.InScope(s.alloc.Namespace) }
	if len(c.jobNamesOf(startsOf(faults))) < minJobsFailing || !slices.ContainsFunc(faults, inScope) {
		return false
	}
	if slices.ContainsFunc(faults, isCertain) || dep == consulDependency && c.whyConsulIsUnread() != "" {
		return true
	}
	// Two keys or images that used to work are not likely to go at once.
	first := ""
	for _, s := range faults {
		if s.doubtfulAbout == first || !c.hasStartedBefore(s.alloc) {
			continue
		}
		if first != "" {
			return true
		}
		first = s.doubtfulAbout
	}
	return false
}

func isCertain(s faultyStart) bool { return s.doubtfulAbout == "" }

func (c *dependencyDownCheck) hasStartedBefore(a *cluster.Alloc) bool {
	return slices.ContainsFunc(c.sameVersionAllocs(a), func(other *cluster.Alloc) bool { return !provenStart(other).IsZero() })
}

// whyConsulIsUnread is the failure of drover's own read of Consul, if that looks like an outage.
func (d *diagnosis) whyConsulIsUnread() string {
	if consul := d.snap.Consul(); consul != nil {
		return consul.WhyDown
	}
	return ""
}

func startsOf(faults []faultyStart) []failedStart {
	starts := make([]failedStart, len(faults))
	for i, s := range faults {
		starts[i] = s.failedStart
	}
	return starts
}

// bestExample is the newest failure of those that are certain, or else of all.
func bestExample(faults []faultyStart) faultyStart {
	certain := slices.DeleteFunc(slices.Clone(faults), func(s faultyStart) bool { return !isCertain(s) })
	if len(certain) == 0 {
		certain = faults
	}
	return slices.MaxFunc(certain, func(a, b faultyStart) int { return compareStartTimes(a.failedStart, b.failedStart) })
}

func (c *dependencyDownCheck) reportDependency(dep dependency, faults []faultyStart) {
	starts := startsOf(faults)
	jobs := c.jobNamesOf(starts)
	nodes := distinctOf(starts, func(s failedStart) string { return s.alloc.NodeLabel() })
	example := bestExample(faults)
	subject := cluster.Subject{Kind: cluster.KindCluster, ID: clusterKey, Name: cmp.Or(dep.registry, dep.name)}
	f := c.report(DependencyDown, strings.ToLower(subject.Name), subject, firstFailureTime(starts))
	f.harm = harmCluster
	c.setSeverityAfterWait(f, Warning)
	f.Summary = example.state + "; " + human.Count(len(jobs), "job") + " fail"
	f.addCause(0, "%s %s, which keeps %s from starting: %s", dep.name, example.state, human.Count(len(jobs), "job"), listText(jobs))
	f.addCause(1, "%s", c.describeFault(example))
	if why := c.whyConsulIsUnread(); dep == consulDependency && why != "" {
		f.addCause(1, "drover cannot read Consul either: %s", why)
	} else if !isCertain(example) {
		f.addCause(1, "Nomad does not say more, but the same versions of these jobs started before")
	}
	if len(nodes) == 1 {
		f.addCause(1, "all of it is on %s, so the fault may be in that node's own route or agent", nodes[0])
	} else {
		f.addCause(1, "it is the same on %s", listText(nodes))
	}
	f.Fix = dep.fix(example.state)
	allocs := []*cluster.Alloc{example.alloc}
	for _, s := range faults {
		allocs = append(allocs, s.alloc)
	}
	c.explainGivenUp(f, allocs)
	c.foldSymptomsOf(f, allocs)
	if len(nodes) == 1 {
		f.foldUnder(findingID(NodeFailing, example.alloc.NodeID))
	}
}

// explainGivenUp says where the dependency may be back without any sign of it.
func (d *diagnosis) explainGivenUp(f *Finding, allocs []*cluster.Alloc) {
	if slices.ContainsFunc(allocs, isStillTried) {
		return
	}
	f.addCause(0, "nothing is trying it now, so it may be back already")
	givenUp := slices.DeleteFunc(slices.Clone(allocs), func(a *cluster.Alloc) bool { return a.IsMeantToStop() || a.NextID != "" })
	if len(givenUp) > 0 {
		jobs := listText(d.jobNamesOfAllocs(givenUp))
		f.addCause(1, "Nomad has stopped trying %s", jobs)
		f.Fix.Summary += "; then run " + jobs + " again"
	}
}

func (d *diagnosis) describeFault(s faultyStart) string {
	where := s.alloc.QualifiedName() + " on " + s.alloc.NodeLabel()
	switch s.event.Type {
	case cluster.TaskTemplate:
		return "a template of " + where + " has waited " + d.ageText(s.event.Time) + ": " + human.Truncate(s.event.Message, 240)
	case cluster.TaskSetup:
		return where + " has waited " + d.ageText(s.event.Time) + " in its setup, where it gets its Vault token"
	default:
		failure, _ := s.alloc.LastFailure()
		return where + " failed " + d.agoText(s.event.Time) + ": " + failure.Detail()
	}
}
