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
	Updated ChangeKind = "updated" // its cause changed, and its severity did not
	Cleared ChangeKind = "cleared"
)

// Change is one step in a finding's life.
type Change struct {
	Kind ChangeKind
	Time time.Time
	// Finding is as it stands now. One that has cleared is as last reported, since
	// its last state describes the recovery and not the problem.
	Finding          *Finding
	PreviousSeverity Severity      // of one that has changed or cleared
	Duration         time.Duration // of one that has cleared
}

// BecameCritical reports whether something has just become critical.
func (c Change) BecameCritical() bool {
	return (c.Kind == Opened || c.Kind == Changed) && c.Finding.Severity == Critical
}

// Text writes the change in a line that is safe for a terminal. It leaves out the
// subject's name.
func (c Change) Text() string {
	f := c.Finding
	switch c.Kind {
	case Cleared:
		return f.Title() + " cleared after " + human.Duration(c.Duration) + ": " + f.Summary
	case Changed:
		return f.Title() + " is now " + f.Severity.String() + ", was " + c.PreviousSeverity.String() + ": " + f.Summary
	case Updated:
		return "the cause is now " + f.Title() + ": " + f.Summary
	default:
		return f.Title() + " opened as " + f.Severity.String() + ": " + f.Summary
	}
}

// RecoveryDelay is how long a finding must stay absent, or stay milder, before a
// Tracker reports that. Nomad replaces evaluations and allocations in several
// writes, and a problem can be missing between two of them.
const RecoveryDelay = 5 * time.Second

// Tracker turns successive results into changes. It reports root causes only:
// their symptoms are in Related. One spell of trouble with a group's copies opens
// once and clears once, under its first ID, whichever rule explains it in between.
// The zero value is ready for one goroutine's use.
type Tracker struct {
	open      []*openRow
	startedAt time.Time // zero until the first load is over
}

// openRow is a row that has opened and not cleared.
type openRow struct {
	id       string   // under which it opened
	reported *Finding // as last reported
	latest   *Finding // the row that last stood for it
	first    *Finding // the row with which it took its present severity and subject
	// worst is the last row that was as severe as reported. Its data must be in reach
	// before the row is called milder or cleared.
	worst       *Finding
	began       time.Time
	absentSince time.Time // zero while it is present
	milderSince time.Time // zero unless it is milder than reported
	causes      causeLog
	// isTakenOver means that another finding has taken over the row, and that no line has said so.
	isTakenOver bool
}

// Update takes the next result. Call it every second or so even if the snapshot
// is the same, since findings get worse and clear with time alone. A new or worse
// finding is reported at once; a milder or cleared one after RecoveryDelay, and
// never from stale or incomplete data.
func (t *Tracker) Update(r Result) []Change {
	if t.startedAt.IsZero() {
		// Until the first load is over, symptoms would open without their causes.
		if !r.snapStatus.Connection.IsCurrent() || len(r.snapStatus.Loading) > 0 || r.snapStatus.HasPendingReads() {
			return nil
		}
		t.startedAt = r.At
	}
	openByRow := matchRows(t.open, r)
	var changes []Change
	for _, f := range r.Findings {
		open := openByRow[f]
		switch {
		case t.mayBeBlip(r, f) && (open == nil || f.Severity > open.reported.Severity):
		case open == nil:
			open = &openRow{id: f.ID, reported: f, latest: f, first: f, worst: f, began: f.Since}
			open.causes.add(f)
			t.open = append(t.open, open)
			changes = append(changes, Change{Kind: Opened, Time: r.At, Finding: f})
		default:
			if change, ok := open.update(r, f); ok {
				changes = append(changes, change)
			}
		}
	}
	return append(changes, t.clearAbsent(r)...)
}

// mayBeBlip reports whether a row ranks only because its age is unknown, though it
// came after the first load. A large cluster's checks are read in turn, so the first
// reading of one may fall on a blip.
func (t *Tracker) mayBeBlip(r Result, f *Finding) bool {
	return f.isAgeUnknown && len(f.Related) == 0 && f.Since.After(t.startedAt) && r.At.Sub(f.Since) < f.settleTime/2
}

// update returns the change, if any, in a row that the result has.
func (o *openRow) update(r Result, f *Finding) (Change, bool) {
	o.isTakenOver = o.isTakenOver || f.takesOverFrom(o.latest)
	o.latest = f
	was := o.reported.Severity
	if f.Severity < was && !o.hasCalmed(r) {
		return Change{}, false
	}
	o.worst = f
	o.milderSince = time.Time{}
	hasNewSubject := o.isTakenOver && f.Severity > Info
	if f.Severity == was && !hasNewSubject && !o.causes.isNews(f, r.At) {
		return Change{}, false
	}
	if f.Severity != was || hasNewSubject {
		o.first = f
	}
	o.isTakenOver = false
	o.causes.add(f)
	underFirstID := new(*f)
	underFirstID.ID = o.id
	if f.Severity == was {
		return Change{Kind: Updated, Time: r.At, Finding: underFirstID}, true
	}
	o.reported = underFirstID
	return Change{Kind: Changed, Time: r.At, Finding: underFirstID, PreviousSeverity: was}, true
}

// hasCalmed reports whether a row that is milder than reported has been so for long enough.
func (o *openRow) hasCalmed(r Result) bool {
	// A check that fails again before it has settled is the same trouble, not a new blip.
	hasRelapsed := o.latest.IsWithinWait && o.latest.harm != harmNone && o.recoveryDelay() > RecoveryDelay
	if hasRelapsed || !r.hasDataFor(o.worst) {
		o.milderSince = time.Time{}
		return false
	}
	o.milderSince = firstNonZero(o.milderSince, r.At)
	return r.At.Sub(o.milderSince) >= o.recoveryDelay()
}

func (o *openRow) recoveryDelay() time.Duration {
	delay := RecoveryDelay
	for member := range o.worst.All() {
		if member.ownSeverity > Info {
			delay = max(delay, member.settleTime)
		}
	}
	return delay
}

// clearAbsent forgets the rows that have been absent for long enough, and returns
// their changes in the order of their IDs.
func (t *Tracker) clearAbsent(r Result) []Change {
	var cleared []Change
	t.open = slices.DeleteFunc(t.open, func(o *openRow) bool {
		if r.hasTroubleOf(o.latest) || !r.hasDataFor(o.worst) {
			o.absentSince = time.Time{}
			return false
		}
		o.absentSince = firstNonZero(o.absentSince, r.At)
		if r.At.Sub(o.absentSince) < o.recoveryDelay() {
			return false
		}
		cleared = append(cleared, Change{
			Kind:             Cleared,
			Time:             r.At,
			Finding:          o.reported,
			PreviousSeverity: o.reported.Severity,
			Duration:         max(0, o.absentSince.Sub(o.began)),
		})
		return true
	})
	slices.SortFunc(cleared, func(a, b Change) int { return cmp.Compare(a.Finding.ID, b.Finding.ID) })
	return cleared
}
