package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/human"
)

// ChangeKind is what happened to a finding. Its values appear in JSON output.
type ChangeKind string

// The kinds of change.
const (
	Opened  ChangeKind = "opened"
	Changed ChangeKind = "changed" // its severity did
	Cleared ChangeKind = "cleared"
)

// Change is one step in a finding's life.
type Change struct {
	Kind ChangeKind
	Time time.Time
	// Finding is as it stands now. One that has cleared is as last reported, since
	// its last state describes the recovery and not the problem.
	Finding          *Finding
	PreviousSeverity Severity      // the severity before, unless it has just opened
	Duration         time.Duration // of one that has cleared
}

// BecameCritical reports whether something has just become critical.
func (c Change) BecameCritical() bool { return c.Kind != Cleared && c.Finding.Severity == Critical }

// Text writes the change in a line that is safe for a terminal. It leaves out the
// subject's name.
func (c Change) Text() string {
	f := c.Finding
	switch c.Kind {
	case Cleared:
		return f.Title() + " cleared after " + human.Duration(c.Duration) + ": " + f.Summary
	case Changed:
		return f.Title() + " is now " + f.Severity.String() + ", was " + c.PreviousSeverity.String() + ": " + f.Summary
	default:
		return f.Title() + " opened as " + f.Severity.String() + ": " + f.Summary
	}
}

// RecoveryDelay is how long a finding must stay absent, or stay milder, before a
// Tracker reports that. Nomad replaces evaluations and allocations in several
// writes, and a problem can be missing between two of them.
const RecoveryDelay = 5 * time.Second

// Tracker turns successive results into changes. It reports root causes only:
// their symptoms are in Related. The zero value is ready for one goroutine's use.
type Tracker struct {
	open map[string]*openFinding // by ID
}

type openFinding struct {
	reported    *Finding // as last reported
	began       time.Time
	absentSince time.Time // zero while it is present
	milderSince time.Time // zero unless it is milder than reported
}

// Update takes the next result. Call it every second or so even if the snapshot
// is the same, since findings get worse and clear with time alone. A new or worse
// finding is reported at once; a milder or cleared one after RecoveryDelay, and
// never from stale or incomplete data.
func (t *Tracker) Update(r Result) []Change {
	if t.open == nil {
		// Until the first load is over, symptoms would open without their causes.
		if !r.snapStatus.Connection.IsCurrent() || len(r.snapStatus.Loading) > 0 || r.snapStatus.HasPendingReads() {
			return nil
		}
		t.open = map[string]*openFinding{}
	}
	var changes []Change
	for _, f := range r.Findings {
		if change, ok := t.updatePresent(r, f); ok {
			changes = append(changes, change)
		}
	}
	return append(changes, t.clearAbsent(r)...)
}

// updatePresent returns the change, if any, in a finding that the result has.
func (t *Tracker) updatePresent(r Result, f *Finding) (Change, bool) {
	open := t.open[f.ID]
	if open == nil {
		t.open[f.ID] = &openFinding{reported: f, began: f.Since}
		return Change{Kind: Opened, Time: r.At, Finding: f}, true
	}
	was := open.reported.Severity
	if f.Severity == was {
		open.milderSince = time.Time{}
		return Change{}, false
	}
	if f.Severity < was {
		if !r.hasDataFor(f) {
			return Change{}, false
		}
		open.milderSince = firstNonZero(open.milderSince, r.At)
		if r.At.Sub(open.milderSince) < RecoveryDelay {
			return Change{}, false
		}
	}
	open.reported = f
	open.milderSince = time.Time{}
	return Change{Kind: Changed, Time: r.At, Finding: f, PreviousSeverity: was}, true
}

// clearAbsent forgets the findings that have been absent for long enough, and
// returns their changes in the order of their IDs.
func (t *Tracker) clearAbsent(r Result) []Change {
	var cleared []Change
	for id, open := range t.open {
		if r.Find(id) != nil {
			open.absentSince = time.Time{}
			continue
		}
		if !r.hasDataFor(open.reported) {
			continue
		}
		open.absentSince = firstNonZero(open.absentSince, r.At)
		if r.At.Sub(open.absentSince) < RecoveryDelay {
			continue
		}
		delete(t.open, id)
		cleared = append(cleared, Change{
			Kind:             Cleared,
			Time:             r.At,
			Finding:          open.reported,
			PreviousSeverity: open.reported.Severity,
			Duration:         max(0, open.absentSince.Sub(open.began)),
		})
	}
	slices.SortFunc(cleared, func(a, b Change) int { return cmp.Compare(a.Finding.ID, b.Finding.ID) })
	return cleared
}
