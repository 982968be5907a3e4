package cluster

import (
	"cmp"
	"slices"
	"time"
)

// A snapshot has the records of this file only while history is on.

// EarlierReschedules are those of an allocation's chain that Nomad has dropped. It keeps
// about five, or those within the policy's interval.
type EarlierReschedules struct {
	AllocID string
	Times   []time.Time // oldest first
}

// EarlierReschedulesTable holds them by the allocation's ID.
var EarlierReschedulesTable = &Table[string, EarlierReschedules]{
	Key:     func(e *EarlierReschedules) string { return e.AllocID },
	field:   func(s *Snapshot) *tableData[string, EarlierReschedules] { return &s.earlierReschedules },
	compare: func(a, b *EarlierReschedules) int { return cmp.Compare(a.AllocID, b.AllocID) },
}

// AllReschedules lists an allocation's earlier reschedules, and then those that Nomad has.
func (s *Snapshot) AllReschedules(a *Alloc) []time.Time {
	if earlier := EarlierReschedulesTable.Get(s, a.ID); earlier != nil {
		return slices.Concat(earlier.Times, a.Reschedules)
	}
	return a.Reschedules
}

// CollectedLaunches are those of a periodic job that Nomad has collected, from the last
// that succeeded on.
type CollectedLaunches struct {
	Job      JobKey
	Launches []CollectedLaunch // oldest first
}

// CollectedLaunch is how one child of a periodic job ended.
type CollectedLaunch struct {
	JobID       string
	CreateIndex uint64
	EndedAt     time.Time
	HasFailed   bool
	Failure     string // a summary; empty if no task tells of one
}

// CollectedLaunchesTable holds them by the periodic job.
var CollectedLaunchesTable = &Table[JobKey, CollectedLaunches]{
	Key:     func(c *CollectedLaunches) JobKey { return c.Job },
	field:   func(s *Snapshot) *tableData[JobKey, CollectedLaunches] { return &s.collectedLaunches },
	compare: func(a, b *CollectedLaunches) int { return a.Job.Compare(b.Job) },
}
