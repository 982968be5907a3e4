package rules

import (
	"net"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
)

// endedRegistrations reports a job's registrations whose allocation has ended.
func (d *diagnosis) endedRegistrations(j *jobState) {
	if j.ended == 0 {
		return
	}
	services := d.snap.JobServices(j.key)
	if len(services) == 0 {
		return
	}
	clear(d.ids)
	for _, a := range j.allocs {
		if a.Terminal() {
			d.ids[a.ID] = struct{}{}
		}
	}
	for _, service := range services {
		if _, ended := d.ids[service.AllocID]; !ended {
			continue
		}
		if a := d.snap.Alloc(service.AllocID); !d.fleeting(OrphanService, endedAt(a)) {
			f := d.orphanService(service, endedAt(a), "its allocation "+a.QualifiedName()+" "+d.fate(a))
			f.pointAt(a)
			d.rank(f, Warning)
			if a.Client == cluster.ClientLost {
				f.explainedBy(findingID(NodeDown, a.NodeID))
			}
		}
	}
}

// missingRegistrations reports those whose allocation the servers do not know.
func (d *diagnosis) missingRegistrations() {
	for service := range d.snap.Services() {
		if service.AllocMissing.IsZero() || d.snap.Alloc(service.AllocID) != nil {
			continue
		}
		f := d.orphanService(service, service.AllocMissing, "its allocation "+cluster.ShortID(service.AllocID)+" no longer exists")
		// Unless it was seen to go, it was collected long after it ended. Timing it
		// from the first look would keep a single check from ever warning.
		f.Severity = Warning
		if slices.ContainsFunc(d.snap.Ghosts(), func(g cluster.Ghost) bool { return g.Alloc.ID == service.AllocID }) {
			d.rank(f, Warning)
			f.explainedBy(findingID(GhostAlloc, service.AllocID))
		}
	}
}

func (d *diagnosis) orphanService(service *cluster.Service, since time.Time, fate string) *Finding {
	f := d.report(OrphanService, service.ID, service.Subject(), since)
	address := net.JoinHostPort(service.Address, strconv.Itoa(service.Port))
	f.Job, f.NodeID = service.Job(), service.NodeID
	f.Summary = "points at dead " + address
	f.say(0, "the service %s of %s is still registered at %s, so clients are still sent there", service.Name, service.Job(), address)
	f.say(1, "%s", fate)
	f.Fix = Fix{
		Summary: "delete the registration", Command: Command("service delete", service.Namespace, service.Name, service.ID),
		Remedy: Remedy{Kind: DeleteRegistration, Job: service.Job(), ServiceName: service.Name, ServiceID: service.ID, AllocID: service.AllocID},
	}
	d.groupWith(f, service.Job().Path())
	return f
}
