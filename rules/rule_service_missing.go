package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// ServiceMissing reports copies that run and are not in Nomad's service catalogue. Their
// checks go on passing, and no proxy or template finds them.
const ServiceMissing Rule = "service-missing"

var serviceMissingRule = Definition{
	Rule:    ServiceMissing,
	Title:   "service missing",
	Wait:    30 * time.Second,
	hasData: func(snap *cluster.Snapshot, _ *Finding) bool { return snap.HasServices },
	newChecks: func(d *diagnosis) checks {
		c := &serviceMissingCheck{diagnosis: d}
		return checks{job: c.checkJob, group: c.countExpected}
	},
}

type serviceMissingCheck struct {
	*diagnosis
	// expected is how many registrations the job being visited should have.
	expected int
	// deregisteredAt has, once it is needed, when drover last saw each job lose a
	// registration on each node.
	deregisteredAt map[jobOnNode]time.Time
}

type jobOnNode struct {
	job    cluster.JobKey
	nodeID string
}

// unregisteredCopy is an allocation that lacks the registration of a service.
type unregisteredCopy struct {
	alloc   *cluster.Alloc
	service string
	since   time.Time // zero if drover did not see it go
	// mayBeRestarting means that nothing tells it from a restart, for which Nomad takes
	// a copy out of the catalogue, and records no event until its shutdown_delay is over.
	mayBeRestarting bool
}

func (c *serviceMissingCheck) countExpected(g *groupState) {
	if g.spec == nil {
		return
	}
	for i := range g.spec.Services {
		if !g.spec.Services[i].IsConsul {
			c.expected += g.runningCount
		}
	}
}

func (c *serviceMissingCheck) checkJob(j *jobState) {
	expected := c.expected
	c.expected = 0
	if expected == 0 || !c.snap.HasServices || !j.wantsAllocs() || j.job.Type.IsBatch() {
		return
	}
	registrations := c.snap.JobServices(j.key)
	if len(registrations) >= expected {
		return
	}
	namesByAlloc := map[string][]string{}
	for _, r := range registrations {
		namesByAlloc[r.AllocID] = append(namesByAlloc[r.AllocID], r.Name)
	}
	var missing []unregisteredCopy
	for _, a := range j.allocs {
		if u, ok := c.findUnregistered(a, namesByAlloc[a.ID]); ok {
			missing = append(missing, u)
		}
	}
	if len(missing) > 0 {
		c.reportUnregistered(j, missing, registrations)
	}
}

// findUnregistered takes the names under which the allocation is registered.
func (c *serviceMissingCheck) findUnregistered(a *cluster.Alloc, names []string) (unregisteredCopy, bool) {
	spec, isExact := c.snap.SpecOf(a)
	if !isExact || !c.hasRunSteadily(a) {
		return unregisteredCopy{}, false
	}
	i := slices.IndexFunc(spec.Services, func(s cluster.ServiceSpec) bool {
		task, _ := a.Task(s.Task)
		if s.IsConsul || s.Task != "" && task.State != cluster.TaskRunning {
			return false
		}
		// The node fills in the variables in a name.
		return len(names) == 0 || !strings.Contains(s.Name, "${") && !slices.Contains(names, s.Name)
	})
	if i < 0 {
		return unregisteredCopy{}, false
	}
	u := unregisteredCopy{alloc: a, service: spec.Services[i].Name, since: c.lastDeregistration(a)}
	u.mayBeRestarting = u.since.IsZero() && spec.ShutdownDelay > 0
	return u, u.since.IsZero() || c.age(u.since) > spec.ShutdownDelay+reportLag
}

// hasRunSteadily reports whether an allocation runs, and has neither changed lately nor
// begun to stop or restart. Its registrations come and go with each of those.
func (c *serviceMissingCheck) hasRunSteadily(a *cluster.Alloc) bool {
	if a.IsMeantToStop() || a.ClientStatus != cluster.ClientRunning || !a.TasksKnown || c.age(a.Modified) < normalStartTime {
		return false
	}
	if node := c.snap.Node(a.NodeID); node != nil && node.Status != cluster.NodeReady {
		return false
	}
	for _, t := range a.Tasks {
		if t.State == cluster.TaskPending || t.Failed {
			return false
		}
		for _, ending := range []cluster.TaskEventType{cluster.TaskRestartSignaled, cluster.TaskKilling, cluster.TaskShutdownDelay} {
			if e, ok := t.LastEvent(ending); ok && t.State == cluster.TaskRunning && e.Time.After(t.StartedAt) {
				return false
			}
		}
	}
	return true
}

// lastDeregistration is when the job last lost a registration on an allocation's node,
// if drover saw that during the allocation's life.
func (c *serviceMissingCheck) lastDeregistration(a *cluster.Alloc) time.Time {
	if c.deregisteredAt == nil {
		c.deregisteredAt = map[jobOnNode]time.Time{}
		for _, e := range c.snap.Events() {
			if e.Subject.Kind == cluster.KindService && strings.HasPrefix(e.Text, "deregistered") {
				c.deregisteredAt[jobOnNode{job: e.Job, nodeID: e.NodeID}] = e.Time
			}
		}
	}
	if at := c.deregisteredAt[jobOnNode{job: a.JobKey(), nodeID: a.NodeID}]; at.After(a.Created) {
		return at
	}
	return time.Time{}
}

func (c *serviceMissingCheck) reportUnregistered(j *jobState, missing []unregisteredCopy, registrations []*cluster.Service) {
	first := missing[0]
	a := first.alloc
	f := c.reportJob(ServiceMissing, j.key, first.since)
	for _, u := range missing {
		f.addAlloc(u.alloc)
	}
	hasOther := slices.ContainsFunc(registrations, func(r *cluster.Service) bool {
		return r.Name == first.service || strings.Contains(first.service, "${")
	})
	service := human.Truncate(first.service, maxValueLength)
	severity := Critical
	f.harm = harmOutage
	f.Summary = "service " + service + " is not registered"
	if hasOther {
		severity = Warning
		f.harm = harmDegraded
		f.Summary = fmt.Sprintf("service %s lacks %s", service, human.Count(len(missing), "copy"))
	}
	names := listTextFunc(missing, func(u unregisteredCopy) string { return u.alloc.QualifiedName() + " on " + u.alloc.NodeLabel() })
	f.addCause(0, "%s %s, but %s not in Nomad's service catalogue", names, human.Plural(len(missing), "runs", "run"), human.Plural(len(missing), "is", "are"))
	f.addCause(1, "proxies and templates that look up %s do not find %s, and Nomad does not register a running copy again",
		service, human.Plural(len(missing), "it", "them"))
	switch {
	case !first.since.IsZero():
		c.setSeverityAfterWait(f, severity)
	case first.mayBeRestarting && hasOther && len(missing) == 1:
		f.addCause(1, "it may only be waiting out its group's shutdown_delay before a restart")
	default:
		f.Severity = severity
	}
	f.Fix = Fix{
		Summary:   "restart " + a.ShownName() + ", which registers it again",
		Command:   NomadCommand("alloc restart", a.Namespace, a.ID),
		LosesWork: true,
	}
}
