package rules

import (
	"iter"
	"slices"
	"time"

	"drover/cluster"
)

// Result is the diagnosis of one snapshot.
type Result struct {
	// Findings has one entry for each root cause, the most harmful first.
	Findings []*Finding
	// Hidden is what -ignore, meta keys and muting keep out of Findings, folded
	// and ordered in the same way.
	Hidden []*Finding
	// Incomplete names what could not be read. Unless it is empty, no findings
	// does not mean no problems.
	Incomplete []string
	// Unchecked names what else is out of reach. It does not change the status.
	Unchecked []cluster.Unchecked
	// At is the time of the evaluation, on the servers' clock. For stale data it
	// is the last moment at which the data was right.
	At time.Time

	byID          map[string]*Finding // every finding, in scope or not
	firstByID     map[string]*Finding // see RowsAsFirstFound
	symptomsByJob map[cluster.JobKey][]*Finding
	snap          *cluster.Snapshot
	snapStatus    cluster.Status // with the scope that was reported on
}

// Status sums up a result. Its values appear in JSON output.
type Status string

// The statuses.
const (
	StatusOK       Status = "ok"
	StatusWarning  Status = "warning"
	StatusCritical Status = "critical"
	StatusUnknown  Status = "unknown"
)

// Status is the worst that was found. It is never ok for incomplete data, and
// always unknown without a leader.
func (r Result) Status() Status {
	switch {
	case r.snapStatus.Servers.HasNoLeader:
		return StatusUnknown
	case r.Count(Critical) > 0:
		return StatusCritical
	case r.Count(Warning) > 0:
		return StatusWarning
	case len(r.Incomplete) > 0:
		return StatusUnknown
	}
	return StatusOK
}

// Count is the number of entries in Findings that have a severity.
func (r Result) Count(severity Severity) int {
	n := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// All yields every finding that is shown, related ones included.
func (r Result) All() iter.Seq[*Finding] {
	return func(yield func(*Finding) bool) {
		for _, row := range r.Findings {
			for f := range row.All() {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Find looks up a finding wherever it sits: shown, related, hidden or out of
// scope. It returns nil once the problem is gone.
func (r Result) Find(id string) *Finding { return r.byID[id] }

// hasDataFor reports whether the snapshot held all that a finding depends on, so
// that its absence from the result means that it is over. A token that never sees
// nodes still has the data for a job.
func (r Result) hasDataFor(f *Finding) bool {
	status := r.snapStatus
	if !status.Connection.IsCurrent() || len(status.Loading) > 0 || len(status.FailedReads) > 0 || status.HasPendingReads() {
		return false
	}
	for member := range f.All() {
		hasData := member.Rule.definition().hasData
		if hasData != nil && !hasData(r.snap, member) {
			return false
		}
	}
	access := status.Access
	readsSomeNamespace := access.AllNamespaces || len(access.Namespaces) > 0
	switch {
	case f.Subject.Kind == cluster.KindNode || f.Rule.definition().needsNodes:
		return access.CanReadNodes && readsSomeNamespace
	case f.Subject.Namespace == "":
		return readsSomeNamespace
	default:
		return access.AllNamespaces || slices.Contains(access.Namespaces, f.Subject.Namespace)
	}
}

// unlessUnchecked is a Definition.hasData for a rule that is blind while any of the
// named things is unchecked. The names are those of Unchecked.What.
func unlessUnchecked(names ...string) func(*cluster.Snapshot, *Finding) bool {
	return func(snap *cluster.Snapshot, _ *Finding) bool {
		return !slices.ContainsFunc(snap.Unchecked, func(u cluster.Unchecked) bool { return slices.Contains(names, u.What) })
	}
}
