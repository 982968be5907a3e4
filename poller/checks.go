package poller

import (
	"context"
	"slices"
	"time"

	"drover/cluster"
)

const (
	// The time between two reads of a copy follows its checks, within these limits.
	minUrgentPeriod = time.Second
	minPeriod       = 2 * time.Second
	maxPeriod       = 30 * time.Second
	// resultDelay allows for a check's run, and for its time being in whole seconds.
	resultDelay = 1500 * time.Millisecond
	// refusedPeriod is the wait after a node has declined to give one copy's checks.
	refusedPeriod = 10 * time.Second
)

func (r *run) nextInFocus() *call {
	return inTurn(r.currentFocus().ChecksOf, &r.checks.focusCursor, func(allocID string) *call {
		if c := r.copies[allocID]; c != nil {
			return r.readChecksIfDue(c)
		}
		return nil
	})
}

func (r *run) nextSuspect() *call {
	return inTurn(r.checks.groups, &r.checks.suspectCursor, func(g *checkedGroup) *call {
		// A single pass must reach every group, however many copies of one fail.
		isWorthIt := g.hasFailure || g.isSuspect && !r.ReadsOnce
		if isWorthIt {
			return r.nextOfGroup(g)
		}
		return nil
	})
}

func (r *run) nextInTurn() *call { return inTurn(r.checks.groups, &r.checks.turnCursor, r.nextOfGroup) }

func (r *run) nextOfGroup(g *checkedGroup) *call {
	return inTurn(g.copies, &g.cursor, r.readChecksIfDue)
}

func (r *run) readChecksIfDue(c *checkedCopy) *call {
	isDue := !r.now.Before(c.dueAt) && (!r.ReadsOnce || c.readAt.IsZero())
	if !isDue || !c.hasNomadChecks || !c.isRunning || !r.canCall(c.node) {
		return nil
	}
	alloc := c.alloc
	var results []cluster.CheckResult
	read := func(ctx context.Context) (err error) {
		results, err = r.Client.Checks(ctx, alloc)
		return err
	}
	return &call{node: c.node, read: read, done: func(err error) { r.applyChecks(c, results, err) }}
}

func (r *run) applyChecks(c *checkedCopy, results []cluster.CheckResult, err error) {
	if c.group == nil {
		return // It ended meanwhile.
	}
	c.readAt = r.now
	if err != nil {
		c.setUnknown(whyFailed(err))
		c.dueAt = r.now.Add(refusedPeriod)
		r.writeReading(c)
		return
	}
	c.results = results
	c.whyUnknown = ""
	c.isExpired = false
	r.writeReading(c)
	c.dueAt = r.now.Add(r.periodOf(c))
	if g := c.group; !g.hasFailure && slices.ContainsFunc(results, isFailure) {
		g.hasFailure = true
		g.isSuspect = true
		for _, sibling := range g.copies {
			sibling.readSoon()
		}
	}
}

// readSoon makes a copy due without waiting for its checks' next run.
func (c *checkedCopy) readSoon() {
	if soon := c.readAt.Add(minUrgentPeriod); soon.Before(c.dueAt) {
		c.dueAt = soon
	}
}

// periodOf is the wait until just after the copy's checks have next run. The limits
// hold whatever the node's clock says.
func (r *run) periodOf(c *checkedCopy) time.Duration {
	interval, _ := c.spec.CheckIntervals()
	shortest := max(minPeriod, interval/4)
	if c.isUnsettled {
		shortest = max(minUrgentPeriod, interval/4)
	}
	var lastRun time.Time
	for _, result := range c.results {
		if result.Status != cluster.CheckPending && result.RanAt.After(lastRun) {
			lastRun = result.RanAt
		}
	}
	untilNextRun := lastRun.Add(interval + resultDelay).Sub(r.serverNow())
	return min(max(min(untilNextRun, interval), shortest), maxPeriod)
}

// isUnread reports whether a copy waits for a call that the budget has not allowed yet.
func (c *checkedCopy) isUnread() bool {
	return c.hasNomadChecks && c.isRunning && (c.readAt.IsZero() || c.isExpired)
}

// awaitsChecks reports whether the first pass has copies left to read.
func (r *run) awaitsChecks() bool {
	if r.options.NeverCallsNodes {
		return false
	}
	return slices.ContainsFunc(r.checks.groups, func(g *checkedGroup) bool {
		return slices.ContainsFunc(g.copies, (*checkedCopy).isUnread)
	})
}
