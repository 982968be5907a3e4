package rules

import (
	"time"

	"drover/cluster"
)

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier takes a zero time as unknown.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func firstSet(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	return a
}

// endedAt is when a terminal allocation ended. Its ModifyTime may be much later.
func endedAt(a *cluster.Alloc) time.Time {
	var end time.Time
	if a.Ended() {
		for i := range a.Tasks {
			end = later(end, a.Tasks[i].FinishedAt)
		}
	}
	return firstSet(end, a.Modified)
}

// startedAt is when an allocation's first task started, as far as restarts have
// not erased that.
func startedAt(a *cluster.Alloc) time.Time {
	var start time.Time
	for i := range a.Tasks {
		if t := &a.Tasks[i]; t.Restarts == 0 {
			start = earlier(start, t.StartedAt)
		}
	}
	return firstSet(start, a.Created)
}
