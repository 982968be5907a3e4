// Package overview sums up a snapshot for the dashboard's panels, and for the totals that
// history keeps. It goes through every allocation, so it runs beside the rules and not for each frame.
package overview

import (
	"slices"

	"drover/cluster"
	"drover/rules"
)

// Summary is the cluster at a glance. What belongs to a namespace is narrowed to the snapshot's scope.
type Summary struct {
	Nodes       []Node    // by name
	Pools       []Pool    // by name
	Services    []Service // the worst first
	Deployments []*cluster.Deployment
	Drains      []Drain
	Changes     []*cluster.Event // the newest first
	// IsReservationKnown is false while the resources of some allocation are unread.
	IsReservationKnown bool
}

// Drain is how far the drain of a node has come.
type Drain struct {
	Node *cluster.Node
	rules.DrainProgress
}

// Summarize takes the findings of the same snapshot.
func Summarize(snap *cluster.Snapshot, findings []*rules.Finding) *Summary {
	worst := worstSeverities(findings)
	s := &Summary{
		Nodes:    nodesOf(snap),
		Services: servicesOf(snap),
		Changes:  latestChanges(snap),
	}
	s.Pools = poolsOf(s.Nodes)
	s.IsReservationKnown = !slices.ContainsFunc(s.Nodes, func(n Node) bool { return !n.IsReservationKnown })
	for i := range s.Nodes {
		n := &s.Nodes[i]
		n.Severity = worst.ofNode[n.ID]
		if n.Draining {
			s.Drains = append(s.Drains, Drain{Node: n.Node, DrainProgress: rules.DrainOf(snap, n.Node)})
		}
	}
	for i := range s.Services {
		s.Services[i].Severity = worst.ofJob[s.Services[i].Job]
	}
	slices.SortStableFunc(s.Services, func(a, b Service) int { return int(b.State() - a.State()) })
	for _, job := range snap.Jobs() {
		if d := snap.LatestDeployment(job.Key()); d != nil && d.IsActive() && snap.InScope(job.Namespace) {
			s.Deployments = append(s.Deployments, d)
		}
	}
	return s
}

// severities are those of the worst finding about each job and each node.
type severities struct {
	ofJob  map[cluster.JobKey]rules.Severity
	ofNode map[string]rules.Severity
}

func worstSeverities(rows []*rules.Finding) severities {
	worst := severities{ofJob: map[cluster.JobKey]rules.Severity{}, ofNode: map[string]rules.Severity{}}
	add := func(f *rules.Finding) {
		worst.ofJob[f.Job] = max(worst.ofJob[f.Job], f.Severity)
		if f.Subject.Kind == cluster.KindNode {
			worst.ofNode[f.Subject.ID] = max(worst.ofNode[f.Subject.ID], f.Severity)
		}
	}
	for _, row := range rows {
		add(row)
		for _, related := range row.Related {
			add(related)
		}
	}
	return worst
}
