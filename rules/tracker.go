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
	// its final moments tell of the recovery and not of the problem.
	Finding *Finding
	Was     Severity      // the severity before, unless it has just opened
	Lasted  time.Duration // of one that has cleared
}

// Alarming reports whether something has just become critical.
func (c Change) Alarming() bool { return c.Kind != Cleared && c.Finding.Severity == Critical }

// Text tells the change in a line that is safe for a terminal. It leaves out the
// subject's name.
func (c Change) Text() string {
	f := c.Finding
	switch c.Kind {
	case Cleared:
		return f.Title() + " cleared after " + human.Duration(c.Lasted) + ": " + f.Summary
	case Changed:
		return f.Title() + " is now " + f.Severity.String() + ", was " + c.Was.String() + ": " + f.Summary
	default:
		return f.Title() + " opened as " + f.Severity.String() + ": " + f.Summary
	}
}

// Hold is how long a finding must stay away, or stay milder, before a Tracker
// believes it. Nomad replaces evaluations and allocations in several writes, and
// a problem can be missing between two of them.
const Hold = 5 * time.Second

// Tracker turns successive results into changes. It reports root causes only:
// their symptoms are in Related. The zero value is ready for one goroutine's use.
type Tracker struct {
	open map[string]*tracked
}

type tracked struct {
	last   *Finding // as last reported
	began  time.Time
	gone   time.Time // since when it has been absent
	milder time.Time // since when it has been milder than last
}

// Update takes the next result. Call it every second or so even if the snapshot
// is the same, since findings ripen and clear with time. Bad news is reported at
// once; good news after Hold, and never from stale or incomplete data.
func (t *Tracker) Update(r Result) []Change {
	if t.open == nil {
		// Until the first load is over, symptoms would open without their causes.
		if !r.seen.Link.Current() || len(r.seen.Loading) > 0 {
			return nil
		}
		t.open = map[string]*tracked{}
	}
	var changes []Change
	for _, f := range r.Findings {
		if change, ok := t.follow(r, f); ok {
			changes = append(changes, change)
		}
	}
	var cleared []Change
	for id, was := range t.open {
		if r.Find(id) != nil {
			was.gone = time.Time{}
			continue
		}
		if r.vouchesFor(was.last) && held(&was.gone, r.At) {
			delete(t.open, id)
			cleared = append(cleared, Change{Cleared, r.At, was.last, was.last.Severity, max(0, was.gone.Sub(was.began))})
		}
	}
	slices.SortFunc(cleared, func(a, b Change) int { return cmp.Compare(a.Finding.ID, b.Finding.ID) })
	return append(changes, cleared...)
}

func (t *Tracker) follow(r Result, f *Finding) (Change, bool) {
	was := t.open[f.ID]
	switch {
	case was == nil:
		t.open[f.ID] = &tracked{last: f, began: f.Since}
		return Change{Kind: Opened, Time: r.At, Finding: f}, true
	case f.Severity == was.last.Severity:
		was.milder = time.Time{}
	case f.Severity > was.last.Severity || r.vouchesFor(f) && held(&was.milder, r.At):
		change := Change{Kind: Changed, Time: r.At, Finding: f, Was: was.last.Severity}
		was.last, was.milder = f, time.Time{}
		return change, true
	}
	return Change{}, false
}

// held starts a timer if need be, and reports whether it has run for Hold.
func held(since *time.Time, now time.Time) bool {
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since) >= Hold
}
