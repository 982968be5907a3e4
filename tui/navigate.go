package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/rules"
	"drover/views"
)

// jobOf finds the job that a subject is, or belongs to. It is zero if there is none.
func jobOf(snap *cluster.Snapshot, s cluster.Subject) cluster.JobKey {
	switch s.Kind {
	case cluster.KindJob:
		return s.JobKey()
	case cluster.KindEval, cluster.KindDeployment:
		return cluster.JobKey{Namespace: s.Namespace, ID: s.Name}
	case cluster.KindAlloc:
		if a := snap.Alloc(s.ID); a != nil {
			return a.JobKey()
		}
	case cluster.KindService:
		if service := snap.Service(s.ID); service != nil {
			return service.JobKey()
		}
	}
	return cluster.JobKey{}
}

// openSelected goes in: from a node or a job to its allocations, from an
// allocation to its tasks, and from anything else to what it is about.
func (m *model) openSelected() tea.Cmd {
	subject := m.topPane().subject()
	switch m.topPane().(type) {
	case *list[*cluster.Node]:
		m.pushPane(allocList("Allocs on "+subject.Name, nodeAllocs(subject.ID)))
		return nil
	case *list[*cluster.Job]:
		m.pushPane(jobAllocList(m.snap, subject.JobKey()))
		return nil
	}
	if f := m.selectedFinding(); f != nil && subject.Kind == cluster.KindCluster && f.Rule == rules.SchedulerBacklog {
		m.pushPane(evalList())
		return nil
	}
	return m.openSubject(subject)
}

// openSubject shows an allocation's timeline, or the row of a node or a job. For
// one that Nomad no longer has, it shows the selected row's detail.
func (m *model) openSubject(subject cluster.Subject) tea.Cmd {
	job := m.snap.Job(jobOf(m.snap, subject))
	switch {
	case subject.Kind == cluster.KindAlloc:
		return m.openTimeline()
	case subject.Kind == cluster.KindNode && m.snap.Node(subject.ID) != nil:
		l := nodeList()
		l.startAtID = subject.ID
		m.pushPane(l)
	case job != nil:
		l := jobList()
		l.startAtID = l.listing.ID(job)
		l.showHidden = views.IsFinishedChildJob(m.snap, job)
		m.pushPane(l)
	default:
		return m.openDetail()
	}
	return nil
}

func (m *model) openRelated() tea.Cmd {
	m.pushPane(relatedList(m.selectedFinding()))
	return nil
}
