package rules

import (
	"slices"

	"drover/cluster"
)

// About narrows a result to the findings about one job, node or allocation. A job's
// include those of its children. Where a node or the cluster is the cause, that finding
// still leads the row, and the row is as severe as its part about the subject.
func (r Result) About(snap *cluster.Snapshot, subject cluster.Subject) Result {
	r.Findings = narrowRows(snap, r.Findings, subject)
	r.Hidden = narrowRows(snap, r.Hidden, subject)
	return r
}

func narrowRows(snap *cluster.Snapshot, rows []*Finding, subject cluster.Subject) []*Finding {
	narrowed := []*Finding{}
	for _, row := range rows {
		var own []*Finding
		for f := range row.All() {
			if f.isAbout(snap, subject) {
				own = append(own, f)
			}
		}
		if len(own) > 0 {
			narrowed = append(narrowed, narrowRow(row, own, subject))
		}
	}
	slices.SortFunc(narrowed, compareWorstFirst)
	return narrowed
}

// narrowRow takes the findings of a row that are about the subject, in the row's order.
func narrowRow(row *Finding, own []*Finding, subject cluster.Subject) *Finding {
	// A stalled drain leads its row, but is the effect of the findings under it.
	isEffect := row.Rule == DrainStalled && subject.Kind != cluster.KindNode
	if own[0] == row && (!isEffect || len(own) == 1) {
		return row
	}
	own = slices.DeleteFunc(own, func(f *Finding) bool { return f == row })
	severity := own[0].ownSeverity
	if !isEffect && (row.Job.ID == "" || row.Job == own[0].Job) {
		return rowOf(row, own, severity)
	}
	hasNoOwnCause := func(f *Finding) bool {
		return !slices.ContainsFunc(own, func(other *Finding) bool { return slices.Contains(f.causeIDs, other.ID) })
	}
	first := max(0, slices.IndexFunc(own, hasNoOwnCause))
	return rowOf(own[first], slices.Concat([]*Finding{rowOf(row, nil, row.ownSeverity)}, own[:first], own[first+1:]), severity)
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
