package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

// Evaluate diagnoses a snapshot. The time is the servers': snap.Now(time.Now()).
func Evaluate(snap *cluster.Snapshot, now time.Time, opts Options) Result {
	// Stale data must not age into findings about things that have since ended.
	if heard := snap.Link.LastHeard; snap.Link.State == cluster.Stale && !heard.IsZero() && snap.Now(heard).Before(now) {
		now = snap.Now(heard)
	}
	seen := snap.Status
	if opts.Scope != "" {
		seen.Scope = opts.Scope
	}
	found, byID := diagnose(snap, now, opts.Grace)
	for _, f := range found {
		polish(f, now)
	}
	found = slices.DeleteFunc(found, func(f *Finding) bool { return !seen.InScope(f.Subject.Namespace) })
	shown, hidden := hide(snap, found, byID, &opts)
	return Result{Findings: fold(shown), Hidden: fold(hidden), Incomplete: seen.Incomplete(), At: now, byID: byID, seen: seen}
}
