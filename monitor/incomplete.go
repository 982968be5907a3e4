package monitor

import (
	"slices"
	"strings"
	"time"

	"drover/rules"
)

// incompleteTracker decides when to announce that part of the cluster cannot be
// read, or can be again, so that silence is never taken for health. It lets a
// brief reconnection pass.
type incompleteTracker struct {
	started      bool
	announced    []string
	differsSince time.Time // zero while the gaps are those announced
}

// update takes what cannot be read now, and reports whether to announce it.
func (t *incompleteTracker) update(gaps []string, now time.Time) bool {
	first := !t.started
	t.started = true
	if slices.EqualFunc(gaps, t.announced, sameGap) {
		t.differsSince = time.Time{}
		return false
	}
	if t.differsSince.IsZero() {
		t.differsSince = now
	}
	if !first && len(gaps) > 0 && now.Sub(t.differsSince) < rules.RecoveryDelay {
		return false
	}
	t.announced = gaps
	t.differsSince = time.Time{}
	return true
}

// sameGap ignores the reason in brackets, which changes from one failed attempt
// to the next.
func sameGap(a, b string) bool {
	a, _, _ = strings.Cut(a, " (")
	b, _, _ = strings.Cut(b, " (")
	return a == b
}
