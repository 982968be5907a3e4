package rules

import (
	"slices"

	"drover/cluster"
)

// About narrows a result to the findings about one job, node or allocation. A job's
// include those of its children. Where a node or the cluster is the cause, that finding
// still leads the row, and the row is as severe as its part about the subject.
func (r Result) About(snap *cluster.Snapshot, subject cluster.Subject) Result {
	isAbout := func(f *Finding) bool { return f.isAbout(snap, subject) }
	r.Findings = narrowRows(r.Findings, isAbout)
	r.Hidden = narrowRows(r.Hidden, isAbout)
	return r
}

func narrowRows(rows []*Finding, isAbout func(*Finding) bool) []*Finding {
	narrowed := []*Finding{}
	for _, row := range rows {
		var own []*Finding
		for f := range row.All() {
			if isAbout(f) {
				own = append(own, f)
			}
		}
		switch {
		case len(own) == 0:
		case own[0] == row:
			narrowed = append(narrowed, row)
		case row.Job.ID == "" || row.Job == own[0].Job:
			narrowed = append(narrowed, rowOf(row, own, own[0].ownSeverity))
		default:
			cause := rowOf(row, nil, row.ownSeverity)
			narrowed = append(narrowed, rowOf(own[0], append([]*Finding{cause}, own[1:]...), own[0].ownSeverity))
		}
	}
	slices.SortFunc(narrowed, compareWorstFirst)
	return narrowed
}

// rowOf copies a finding, and gives the copy other related findings and another severity.
func rowOf(f *Finding, related []*Finding, severity Severity) *Finding {
	row := new(*f)
	row.Related = append([]*Finding{}, related...)
	row.Severity = severity
	return row
}

func (f *Finding) isAbout(snap *cluster.Snapshot, subject cluster.Subject) bool {
	switch subject.Kind {
	case cluster.KindJob:
		isOwn := func(key cluster.JobKey) bool {
			job := snap.Job(key)
			isChild := job != nil && job.Namespace == subject.Namespace && job.ParentID == subject.ID
			return key == subject.JobKey() || isChild
		}
		return isOwn(f.Job) || f.namesAlloc(snap, func(a *cluster.Alloc) bool { return isOwn(a.JobKey()) })
	case cluster.KindNode:
		isOnNode := func(a *cluster.Alloc) bool { return a.NodeID == subject.ID }
		return f.NodeID == subject.ID || f.Subject.ID == subject.ID || f.namesAlloc(snap, isOnNode)
	}
	a := snap.Alloc(subject.ID)
	isOnDownNode := f.Rule == NodeDown && a != nil && f.NodeID == a.NodeID && !a.HasEnded()
	return f.Subject.ID == subject.ID || slices.Contains(f.AllocIDs, subject.ID) || isOnDownNode
}

// namesAlloc leaves out what a node has lost or failed and Nomad has replaced, since
// that is no longer the job's problem.
func (f *Finding) namesAlloc(snap *cluster.Snapshot, matches func(*cluster.Alloc) bool) bool {
	return slices.ContainsFunc(f.AllocIDs, func(id string) bool {
		a := snap.Alloc(id)
		if a == nil || !matches(a) {
			return false
		}
		isOver := a.IsTerminal() && (a.NextID != "" || a.IsMeantToStop())
		return f.Job.ID != "" || !isOver
	})
}
