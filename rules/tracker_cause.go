package rules

import (
	"slices"
	"time"
)

// maxLoggedCauses bounds how many causes of one spell are reported at first sight.
const maxLoggedCauses = 16

// loggedCause is a rule, and the failure or the failing check that it names.
type loggedCause struct {
	rule    Rule
	failure string
}

// causeLog is the causes that have been reported in one spell of trouble.
type causeLog struct {
	reported []loggedCause
	last     loggedCause
	// differsSince is when the failure came to differ from the last one, or zero.
	differsSince time.Time
}

func (l *causeLog) add(f *Finding) {
	l.last = loggedCause{rule: f.Rule, failure: f.failure}
	l.differsSince = time.Time{}
	if len(l.reported) < maxLoggedCauses && !slices.Contains(l.reported, l.last) {
		l.reported = append(l.reported, l.last)
	}
}

// isNews reports whether a row's cause is worth a line of its own. A crash loop passes
// from rule to rule at each try, so a cause that has been reported before counts only
// if it names another failure, and has done so for settleTime.
func (l *causeLog) isNews(f *Finding, now time.Time) bool {
	if f.Severity == Info || f.IsWithinWait || f.IsRecovering || !f.isAboutCopies() {
		return false
	}
	cause := loggedCause{rule: f.Rule, failure: f.failure}
	if len(l.reported) < maxLoggedCauses && !slices.Contains(l.reported, cause) {
		return true
	}
	if cause.failure == "" || cause.failure == l.last.failure {
		l.differsSince = time.Time{}
		return false
	}
	l.differsSince = firstNonZero(l.differsSince, now)
	return now.Sub(l.differsSince) >= settleTime
}
