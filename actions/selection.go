package actions

import (
	"strings"

	"drover/cluster"
	"drover/rules"
)

// Selection is what the operator has selected in the dashboard.
type Selection struct {
	Snapshot *cluster.Snapshot
	// Rows are the marked rows, or else the one under the cursor. In an empty
	// list that one is the zero Subject.
	Rows []cluster.Subject
	// Job is the job that the first row is or belongs to, if any.
	Job cluster.JobKey
	// Finding is the problem under the cursor, or nil.
	Finding *rules.Finding
	// ViewNames say where rows of each kind are listed, such as "Nodes (3)".
	ViewNames map[cluster.Kind]string
}

// askToSelect follows what a key does with where to find a row of those kinds.
func (s Selection) askToSelect(whatKeyDoes string, kinds ...cluster.Kind) string {
	views := mapSlice(kinds, func(kind cluster.Kind) string { return s.ViewNames[kind] })
	return whatKeyDoes + " Select one in " + strings.Join(views, " or ") + "."
}

// ids lists the IDs of the selected rows of one kind.
func (s Selection) ids(kind cluster.Kind) []string {
	var ids []string
	for _, row := range s.Rows {
		if row.Kind == kind {
			ids = append(ids, row.ID)
		}
	}
	return ids
}

// childAllocIDs lists the allocations of the selected jobs and nodes that are in
// scope and meet a condition.
func (s Selection) childAllocIDs(keep func(*cluster.Alloc) bool) []string {
	var ids []string
	for _, row := range s.Rows {
		var allocs []*cluster.Alloc
		switch row.Kind {
		case cluster.KindJob:
			allocs = s.Snapshot.JobAllocs(row.JobKey())
		case cluster.KindNode:
			allocs = s.Snapshot.NodeAllocs(row.ID)
		}
		for _, a := range allocs {
			if keep(a) && s.Snapshot.InScope(a.Namespace) {
				ids = append(ids, a.ID)
			}
		}
	}
	return ids
}

func (d *declaration[R]) requestForSelection(s Selection) (req Request, whyOff string) {
	fromSelection := d.fromSelection
	if fromSelection == nil {
		fromSelection = d.fromSelectedRows
	}
	r, whyOff := fromSelection(s)
	if whyOff != "" {
		return nil, whyOff
	}
	return r, ""
}

// fromSelectedRows takes the selected rows of the action's kinds as its targets.
func (d *declaration[R]) fromSelectedRows(s Selection) (none R, whyOff string) {
	if d.setTargets == nil {
		return none, "This is only offered as a problem's fix."
	}
	var targets []namedTarget
	for _, row := range s.Rows {
		if d.targets.Takes(row.Kind) {
			targets = append(targets, namedTarget{Subject: row, typedName: row.ShownName()})
		}
	}
	if len(targets) == 0 && d.key != nil && d.key.whatItDoes != "" {
		return none, s.askToSelect(d.key.whatItDoes, d.targets.kinds...)
	}
	if len(targets) == 0 || !d.targets.allowsCount(len(targets)) {
		return none, "To " + d.name + ", select " + d.targets.describe() + "."
	}
	var r R
	if err := d.setTargets(&r, targets); err != nil {
		return none, err.Error()
	}
	return r, ""
}
