package watch

import (
	"slices"
	"time"
)

const (
	// minPublishDelay lets the rest of the stream's frame arrive.
	minPublishDelay = 10 * time.Millisecond
	// Each snapshot costs its readers a pass over the allocations. So there are four a
	// second on a small cluster, and from 10,000 allocations on fewer, down to one.
	minPublishInterval      = 250 * time.Millisecond
	maxPublishInterval      = time.Second
	publishIntervalPerAlloc = 25 * time.Microsecond
)

// publishTimer fires when the next snapshot is due.
type publishTimer struct {
	*time.Timer
	dueAt time.Time // zero while the timer is not set

	publishedAt       time.Time // of the last snapshot that differed
	statusPublishedAt time.Time // of the last in which an allocation's status did
}

// schedulePublish sets the timer, unless it fires sooner already.
func (s *session) schedulePublish() {
	timer := &s.publishTimer
	delay := max(minPublishDelay, s.publishDelay())
	dueAt := time.Now().Add(delay)
	if timer.dueAt.IsZero() || dueAt.Before(timer.dueAt) {
		timer.dueAt = dueAt
		timer.Reset(delay)
	}
}

// publishDelay does not let what people wait for queue behind a busy cluster's routine.
func (s *session) publishDelay() time.Duration {
	timer := &s.publishTimer
	if s.hasNewFirstReport || s.hasJustLoaded() {
		return 0
	}
	if s.store.hasNewAllocStatus {
		return minPublishInterval - time.Since(timer.statusPublishedAt)
	}
	interval := time.Duration(s.store.lastSnapshot.AllocCount()) * publishIntervalPerAlloc
	interval = min(max(interval, minPublishInterval), maxPublishInterval)
	return interval - time.Since(timer.publishedAt)
}

// hasJustLoaded reports whether the last of a session's first reads has ended, and no snapshot says so yet.
func (s *session) hasJustLoaded() bool {
	isListing := func(t *tableSync) bool { return t.isListing }
	return !s.hasStartedReaders && s.runningFetches == 0 && !slices.ContainsFunc(s.tables, isListing)
}

// publishScheduled publishes, and leaves the timer unset.
func (s *session) publishScheduled() {
	timer := &s.publishTimer
	timer.dueAt = time.Time{}
	if s.publishStatus() {
		timer.publishedAt = time.Now()
	}
	if s.store.hasNewAllocStatus {
		timer.statusPublishedAt = time.Now()
	}
	s.store.hasNewAllocStatus = false
	s.hasNewFirstReport = false
}
