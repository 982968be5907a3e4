package overview

import (
	"drover/cluster"
	"drover/rules"
)

// Copies counts the copies that are wanted. A surplus in one group, such as a canary, does not
// make up for a lack in another.
type Copies struct {
	Wanted, Serving int
	Unknown         int // drover cannot tell whether they serve
}

// Missing is how many are known not to serve, or not to exist.
func (c Copies) Missing() int { return c.Wanted - c.Serving - c.Unknown }

func (c *Copies) addGroup(wanted int, count cluster.ServingCount) {
	serving := min(count.Yes, wanted)
	c.Wanted += wanted
	c.Serving += serving
	c.Unknown += min(count.CannotTell, wanted-serving)
}

// Service is a service or system job that is meant to run.
type Service struct {
	Job cluster.JobKey
	Copies
	IsUnread bool           // its counts are not known yet
	Severity rules.Severity // of the worst finding about it
}

// ServiceState is how a service stands. A greater one is worse.
type ServiceState int

// The states of a service.
const (
	ServiceIdle ServiceState = iota // it wants no copy
	ServiceServing
	ServiceUnknown
	ServiceTroubled // no copy is known to be missing, and it has a warning or worse
	ServiceShort
	ServiceDown
)

// State is the worst that holds.
func (s Service) State() ServiceState {
	switch {
	case s.Wanted > 0 && s.Missing() == s.Wanted:
		return ServiceDown
	case s.Missing() > 0:
		return ServiceShort
	case s.Severity >= rules.Warning:
		return ServiceTroubled
	case s.Unknown > 0 || s.IsUnread:
		return ServiceUnknown
	case s.Wanted == 0:
		return ServiceIdle
	}
	return ServiceServing
}

func servicesOf(snap *cluster.Snapshot) []Service {
	var services []Service
	for _, job := range snap.Jobs() {
		if job.Stop || job.Type.IsBatch() || !snap.InScope(job.Namespace) {
			continue
		}
		service := Service{Job: job.Key(), IsUnread: job.Spec == nil}
		switch {
		case service.IsUnread:
		case job.Type == cluster.SystemJob:
			service.addGroup(systemCopiesWanted(snap, job), snap.CountServing(job.Key(), ""))
		default:
			for _, group := range job.Spec.Groups {
				service.addGroup(group.Count, snap.CountServing(job.Key(), group.Name))
			}
		}
		services = append(services, service)
	}
	return services
}

// systemCopiesWanted counts the places in which a system job has been put and is still
// meant to run. A failed copy keeps its place, unless its node takes no work.
func systemCopiesWanted(snap *cluster.Snapshot, job *cluster.Job) int {
	type place struct{ nodeID, group string }
	newest := map[place]*cluster.Alloc{}
	for _, a := range snap.JobAllocs(job.Key()) {
		p := place{nodeID: a.NodeID, group: a.Group}
		if newest[p] == nil || a.CreateIndex > newest[p].CreateIndex {
			newest[p] = a
		}
	}
	wanted := 0
	for _, a := range newest {
		node := snap.Node(a.NodeID)
		isReplaceable := node != nil && node.IsSchedulable() && job.Group(a.Group) != nil
		if !a.IsMeantToStop() && (!a.IsTerminal() || isReplaceable) {
			wanted++
		}
	}
	return wanted
}
