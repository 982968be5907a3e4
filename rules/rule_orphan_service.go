package rules

import (
	"net"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
)

// OrphanService reports a service registration that has outlived its allocation.
const OrphanService Rule = "orphan-service"

var orphanServiceRule = Definition{
	Rule:  OrphanService,
	Title: "orphan service",
	Wait:  2 * time.Minute,
	newChecks: func(d *diagnosis) checks {
		c := &orphanServiceCheck{diagnosis: d, terminalByID: map[string]*cluster.Alloc{}}
		return checks{job: c.checkEndedAllocs, cluster: c.checkMissingAllocs}
	},
}

type orphanServiceCheck struct {
	*diagnosis
	terminalByID map[string]*cluster.Alloc // reused for each job
}

// checkEndedAllocs reports a job's registrations whose allocation has ended.
func (c *orphanServiceCheck) checkEndedAllocs(j *jobState) {
	if j.terminalCount == 0 {
		return
	}
	services := c.snap.JobServices(j.key)
	if len(services) == 0 {
		return
	}
	clear(c.terminalByID)
	for _, a := range j.allocs {
		if a.IsTerminal() {
			c.terminalByID[a.ID] = a
		}
	}
	for _, service := range services {
		a := c.terminalByID[service.AllocID]
		if a == nil || c.isTooRecent(OrphanService, endedAt(a)) {
			continue
		}
		f := c.reportService(service, endedAt(a))
		f.addCause(1, "its allocation %s %s", a.QualifiedName(), c.describeEnd(a))
		f.addAlloc(a)
		c.setSeverityAfterWait(f, Warning)
		if a.ClientStatus == cluster.ClientLost {
			f.foldUnder(findingID(NodeDown, a.NodeID))
		}
	}
}

// checkMissingAllocs reports the registrations whose allocation the servers do not know.
func (c *orphanServiceCheck) checkMissingAllocs() {
	for service := range c.snap.Services() {
		if service.AllocMissingAt.IsZero() || c.snap.Alloc(service.AllocID) != nil {
			continue
		}
		f := c.reportService(service, service.AllocMissingAt)
		f.addCause(1, "its allocation %s no longer exists", cluster.ShortID(service.AllocID))
		isItsAlloc := func(ghost cluster.GhostAlloc) bool { return ghost.Alloc.ID == service.AllocID }
		if slices.ContainsFunc(c.snap.GhostAllocs(), isItsAlloc) {
			c.setSeverityAfterWait(f, Warning)
			f.foldUnder(findingID(GhostAlloc, service.AllocID))
		} else {
			// It was not seen to go, so it was collected long after it ended. A wait from
			// the first look would keep a single drover check from ever warning.
			f.Severity = Warning
		}
	}
}

func (c *orphanServiceCheck) reportService(service *cluster.Service, since time.Time) *Finding {
	address := net.JoinHostPort(service.Address, strconv.Itoa(service.Port))
	f := c.report(OrphanService, service.ID, service.Subject(), since)
	f.Job = service.JobKey()
	f.NodeID = service.NodeID
	f.Summary = "points at dead " + address
	f.addCause(0, "the service %s of %s is still registered at %s, so clients are still sent there",
		service.Name, f.Job, address)
	f.Fix = Fix{
		Summary: "delete the registration",
		Command: NomadCommand("service delete", service.Namespace, service.Name, service.ID),
		Remedy: Remedy{
			Kind:        DeleteRegistration,
			Job:         f.Job,
			ServiceName: service.Name,
			ServiceID:   service.ID,
			AllocID:     service.AllocID,
		},
	}
	c.foldWithSameKey(f, f.Job.Path())
	return f
}
