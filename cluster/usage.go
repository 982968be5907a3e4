package cluster

import (
	"cmp"
	"time"
)

// TaskUsage is what a task consumes now.
type TaskUsage struct {
	Task     string
	CPU      int // MHz
	MemoryMB int
	// MayIncludeCache means that the driver does not tell the page cache from the
	// rest. The kernel frees that cache before it kills a task.
	MayIncludeCache bool
	// FirstProcessMB is the part of MemoryMB that the process with the lowest ID takes.
	// It is 0 unless the driver lists several.
	FirstProcessMB int
	MeasuredAt     time.Time // on the node's clock
}

// NodeUsage is what a whole machine consumes now. What it does not report is zero.
type NodeUsage struct {
	CPUCores               int
	CPUPercent             int           // how busy the cores are, on average
	MemoryMB, MemoryUsedMB int           // used is what cannot be freed, so without the page cache
	DiskMB, DiskUsedMB     int           // of the disk that holds its allocations
	InodesUsedPercent      int           // likewise
	Uptime                 time.Duration // 0 if the node cannot measure it
	MeasuredAt             time.Time
}

// LimitedResource is something that can run out.
type LimitedResource uint8

// The limited resources.
const (
	TaskMemory LimitedResource = iota + 1
	NodeMemory
	NodeDisk
	NodeInodes
)

// ResourceUse is how much of a limit is used: in MB, or for inodes out of 100.
type ResourceUse struct {
	Resource    LimitedResource
	Task        string // of TaskMemory
	Used, Limit int
	// Since is when drover first measured it near the limit, on the servers' clock.
	Since time.Time
}

// Percent is the share of the limit that is used.
func (u ResourceUse) Percent() int { return 100 * u.Used / max(1, u.Limit) }

// IsNearLimit reports whether little is left. What was near before must fall a
// little further, so that a use at the threshold does not come and go.
func (u ResourceUse) IsNearLimit(wasNear bool) bool {
	const (
		// A share of a large machine is still plenty.
		ampleMemoryMB = 2 << 10
		ampleDiskMB   = 20 << 10
		marginPercent = 3
	)
	used := u.Used
	if wasNear {
		used += u.Limit * marginPercent / 100
	}
	percent := 100 * used / max(1, u.Limit)
	switch {
	case u.Limit <= 0:
		return false
	case u.Resource == TaskMemory:
		return percent >= 90
	case u.Resource == NodeMemory:
		return percent >= 95 && u.Limit-used < ampleMemoryMB
	case u.Resource == NodeDisk:
		return percent >= 95 && u.Limit-used < ampleDiskMB
	}
	return percent >= 95
}

// LimitReading lists what is near its limit, of one allocation or of a node itself.
// It exists only while something is, and after more than one measurement.
type LimitReading struct {
	NodeID  string
	AllocID string // empty for the node's own
	Uses    []ResourceUse
	// WhyUnknown says why it can no longer be measured. Uses is empty then.
	WhyUnknown string
}

// ID is the allocation's, or else the node's.
func (r *LimitReading) ID() string { return cmp.Or(r.AllocID, r.NodeID) }

// LimitReadingTable holds the readings by their ID.
var LimitReadingTable = &Table[string, LimitReading]{
	Key:     (*LimitReading).ID,
	field:   func(s *Snapshot) *tableData[string, LimitReading] { return &s.readings.limits },
	compare: func(x, y *LimitReading) int { return cmp.Compare(x.ID(), y.ID()) },
}
