package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

// outageWait is how long failures may leave a service that was serving with no copy
// that serves, before that is critical.
const outageWait = 30 * time.Second

// groupTrouble is what failures have done to a service's group, from the first of
// them until each copy has recovered. It is zero if there is none.
type groupTrouble struct {
	since    time.Time // when a copy last stopped serving
	severity Severity  // by how long the harm has lasted
	isOutage bool      // no copy serves, or none did and the group has yet to recover
	// downCount is of the copies that have failed and do not serve yet.
	downCount int
	// example is the copy to explain: one that is down if there is any.
	example copyTrouble
}

func (t groupTrouble) isOpen() bool { return !t.since.IsZero() }

// isRecovering reports whether each copy that failed serves again, but not yet for long enough.
func (t groupTrouble) isRecovering() bool { return t.isOpen() && t.downCount == 0 }

// applyTo makes a finding about the group's copies as old and as severe as the harm.
func (t groupTrouble) applyTo(f *Finding) {
	if !t.isOpen() {
		return
	}
	f.Since = earlier(f.Since, t.since)
	f.Severity = max(f.Severity, t.severity)
	f.IsWithinWait = f.Severity == Info && !t.isRecovering()
	f.harm = max(f.harm, harmDegraded)
	if t.isOutage {
		f.harm = harmOutage
	}
}

// outage is the time for which every copy of a group was in trouble at once.
type outage struct {
	from, until time.Time
	lastDownAt  time.Time // of any copy
	firstProven time.Time // when the first copy has recovered, or will have
	isRuledOut  bool      // a copy served throughout
}

func (o *outage) addCopy(from, until time.Time) {
	o.from = later(o.from, from)
	o.until = earlier(o.until, until)
}

// holds reports whether the outage still describes the group. It no longer does once
// one copy has recovered while another is down.
func (o *outage) holds() bool {
	return !o.isRuledOut && !o.until.Before(o.from) && !o.lastDownAt.After(o.firstProven)
}

// troubleOf finds a group's trouble. Only services have any: batch work is expected
// to be retried, and the copies of a system job share one name.
func (d *diagnosis) troubleOf(g *groupState) groupTrouble {
	if !g.hasFailures || g.spec == nil || !g.wantsAllocs() || g.job.Type != cluster.ServiceJob {
		return groupTrouble{}
	}
	if !slices.ContainsFunc(g.allocs, hasAnyFailure) {
		return groupTrouble{} // its restarts were all asked for
	}
	var trouble groupTrouble
	var zero outage
	var longestDown time.Duration
	hadServed := g.job.Spec.Stable
	for sameName := range g.allocsByName {
		if sameName[0].NameIndex() >= g.spec.Count {
			continue
		}
		c := d.copyTroubleOf(g, sameName)
		hadServed = hadServed || c.hadServed || anyWasHealthy(sameName)
		if c.since.IsZero() {
			d.addUntroubledCopy(&zero, sameName)
			continue
		}
		downUntil := c.downUntil(d.now)
		provenAt := downUntil.Add(d.proofTime(c.longestRun))
		zero.addCopy(c.since, downUntil)
		zero.lastDownAt = later(zero.lastDownAt, downUntil)
		zero.firstProven = earlier(zero.firstProven, provenAt)
		if provenAt.After(d.now) {
			trouble.addCopy(c, d.now)
			longestDown = max(longestDown, downUntil.Sub(c.since))
		}
	}
	if !trouble.isOpen() {
		return groupTrouble{}
	}
	trouble.isOutage = zero.holds()
	trouble.severity = Info
	wait := d.waitOf(BelowCount)
	if longestDown >= wait {
		trouble.severity = Warning
	}
	if hadServed {
		wait = d.grace.Or(outageWait)
	}
	if trouble.isOutage && zero.until.Sub(zero.from) >= wait {
		trouble.severity = Critical
	}
	return trouble
}

func (t *groupTrouble) addCopy(c copyTrouble, now time.Time) {
	if !t.isOpen() || c.downUntil(now).After(t.example.downUntil(now)) {
		t.example = c
	}
	t.since = earlier(t.since, c.since)
	if c.upSince.IsZero() {
		t.downCount++
	}
}

// addUntroubledCopy allows for a copy that has not failed, and yet may not serve.
func (d *diagnosis) addUntroubledCopy(o *outage, sameName []*cluster.Alloc) {
	var downSince time.Time
	for _, a := range sameName {
		serving := d.snap.Serving(a)
		switch {
		case serving.Answer != cluster.No:
			o.isRuledOut = true
		case serving.FailingCheck != nil:
			downSince = later(downSince, serving.FailingCheck.FailingSince)
		default:
			spec, _ := d.snap.SpecOf(a)
			downSince = later(downSince, later(a.StoppedAt, later(a.Created, lastStartedAt(a, spec))))
		}
	}
	o.addCopy(downSince, d.now)
}

func anyWasHealthy(allocs []*cluster.Alloc) bool {
	for _, a := range allocs {
		if a.Health == cluster.Healthy {
			return true
		}
	}
	return false
}
