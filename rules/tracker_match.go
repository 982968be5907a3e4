package rules

import (
	"slices"

	"drover/cluster"
)

// isAboutCopies reports whether a finding says why a job's copies do not serve. One
// spell of trouble passes from one such finding to another.
func (f *Finding) isAboutCopies() bool {
	switch f.Rule {
	case PlacementBlocked, RestartLoop, StuckPending, CheckFailing, BelowCount:
		return true
	case DeploymentStuck:
		return f.Severity > Info || f.IsWithinWait
	}
	return false
}

// isSameTroubleAs reports whether two findings are about the copies of one group. A
// deployment is about every group of its job.
func (f *Finding) isSameTroubleAs(other *Finding) bool {
	isSameGroup := f.group == other.group || f.group == "" || other.group == ""
	return f.Job == other.Job && isSameGroup && f.isAboutCopies() && other.isAboutCopies()
}

// RowKey tells a row from the others. Unlike its ID, it stays the same when another
// rule comes to explain the same outage or shortfall.
func (f *Finding) RowKey() string {
	if f.rowKey != "" {
		return f.rowKey
	}
	return f.ID
}

// setRowKeys gives the first row about each group's missing copies a key of that group.
func setRowKeys(rows []*Finding) {
	taken := map[string]bool{}
	for _, row := range rows {
		if !row.isAboutCopies() {
			continue
		}
		for f := range row.All() {
			key := "copies/" + f.Job.Path() + "/" + f.group
			if f.harm != harmNone && f.group != "" && f.Job == row.Job && !taken[key] {
				taken[key] = true
				row.rowKey = key
				break
			}
		}
	}
}

// hasTroubleOf reports whether a finding, or another about the same trouble, is
// anywhere in the result.
func (r Result) hasTroubleOf(f *Finding) bool {
	if r.Find(f.ID) != nil {
		return true
	}
	// A separate row has been reported by itself, so only symptoms keep this one open.
	return slices.ContainsFunc(r.symptomsByJob[f.Job], f.isSameTroubleAs)
}

// symptomsByJob lists the findings about copies that are hidden, or folded under
// something other than their own job or group.
func symptomsByJob(shown, hidden []*Finding) map[cluster.JobKey][]*Finding {
	byJob := map[cluster.JobKey][]*Finding{}
	for _, row := range slices.Concat(shown, hidden) {
		for f := range row.All() {
			isOfOtherGroup := f.group != "" && f.group != row.group
			if f.isAboutCopies() && (f.HiddenBy != "" || f.Job != row.Job || isOfOtherGroup) {
				byJob[f.Job] = append(byJob[f.Job], f)
			}
		}
	}
	return byJob
}

// matchRows finds, for each row of a result, the open row that it continues. A row
// that has none is new.
func matchRows(open []*openRow, r Result) map[*Finding]*openRow {
	unmatched := make(map[string]*openRow, len(open))
	for _, o := range open {
		unmatched[o.latest.ID] = o
	}
	matches := make(map[*Finding]*openRow, len(r.Findings))
	for _, f := range r.Findings {
		if o := unmatched[f.ID]; o != nil {
			matches[f] = o
			delete(unmatched, f.ID)
		}
	}
	unmatchedByJob := map[cluster.JobKey][]*openRow{}
	for _, o := range open {
		if unmatched[o.latest.ID] != o {
			continue
		}
		for member := range o.latest.All() {
			if member.isAboutCopies() && !slices.Contains(unmatchedByJob[member.Job], o) {
				unmatchedByJob[member.Job] = append(unmatchedByJob[member.Job], o)
			}
		}
	}
	taken := map[*openRow]bool{}
	for _, f := range r.Findings {
		if matches[f] != nil {
			continue
		}
		for _, o := range unmatchedByJob[f.Job] {
			if !taken[o] && o.isContinuedBy(f, r) {
				matches[f] = o
				taken[o] = true
				break
			}
		}
	}
	for _, o := range open {
		if unmatched[o.latest.ID] != o || taken[o] || r.Find(o.latest.ID) != nil {
			continue
		}
		i := slices.IndexFunc(r.Findings, func(f *Finding) bool { return matches[f] == nil && f.takesOverFrom(o.latest) })
		if i >= 0 {
			matches[r.Findings[i]] = o
		}
	}
	return matches
}

// takesOverFrom reports whether a new row is the rest of one whose own finding has gone:
// the next of several that were folded together, or the same node's silence as Nomad or
// Consul sees it.
func (f *Finding) takesOverFrom(gone *Finding) bool {
	if f.Rule == gone.Rule {
		return slices.ContainsFunc(gone.Related, func(related *Finding) bool { return related.ID == f.ID })
	}
	return f.isAboutSilentNode() && gone.isAboutSilentNode() && f.NodeID == gone.NodeID
}

func (f *Finding) isAboutSilentNode() bool {
	return f.NodeID != "" && (f.Rule == NodeDown || f.Rule == DependencyDown)
}

// isContinuedBy reports whether a row with another root is the same trouble. An outage
// also continues the row of a cause that has gone, such as a node that is back.
func (o *openRow) isContinuedBy(f *Finding, r Result) bool {
	if f.isSameTroubleAs(o.latest) {
		return true
	}
	isLeftOver := f.harm == harmOutage && r.Find(o.latest.ID) == nil
	return isLeftOver && slices.ContainsFunc(o.latest.Related, f.isSameTroubleAs)
}
