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
	// At is the time of the evaluation, on the servers' clock. For stale data it
	// is the last moment at which the data was right.
	At time.Time

	byID map[string]*Finding // every finding, in scope or not
	seen cluster.Status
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

// Status is the worst that was found. It is never ok for incomplete data.
func (r Result) Status() Status {
	switch {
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

// vouchesFor reports whether a finding's absence from the result means that it
// is over. A token that never sees nodes can still vouch for a job.
func (r Result) vouchesFor(f *Finding) bool {
	switch seen := r.seen; {
	case !seen.Link.Current() || len(seen.Loading) > 0 || len(seen.Unread) > 0:
		return false
	case f.Subject.Kind == cluster.KindNode || f.Rule == SystemJobMissing:
		return seen.Access.Nodes && (seen.Access.AllNamespaces || len(seen.Access.Namespaces) > 0)
	case f.Subject.Namespace == "":
		return seen.Access.AllNamespaces || len(seen.Access.Namespaces) > 0
	default:
		return seen.Access.AllNamespaces || slices.Contains(seen.Access.Namespaces, f.Subject.Namespace)
	}
}
