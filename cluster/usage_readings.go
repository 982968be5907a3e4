package cluster

import (
	"slices"
	"time"
)

// MaxUsageAge is the age from which a reading of usage is no longer current.
const MaxUsageAge = 2 * time.Minute

// The reasons for unknown usage that a screen may want to tell apart.
const (
	UsageNotRead      = "not read yet"
	UsageNotPublished = "the node does not publish it"
	UsageNotRunning   = "not running"
)

// UsageReadings are what allocations and nodes consumed when they were last asked.
// They change all the time, so they are kept apart from the records: they leave
// Snapshot.Revision alone, no rule reads them, and history does not store them.
// They are gathered only once a dashboard has set a Focus.
type UsageReadings struct {
	// Revision rises whenever a reading changes.
	Revision uint64

	whyOff string
	allocs shardedMap[string, *AllocUsage]
	nodes  shardedMap[string, *NodeReading]
}

// HasAllocs reports whether there is a reading of any allocation.
func (u UsageReadings) HasAllocs() bool { return u.allocs.size > 0 }

// AllocUsage is what the running tasks of an allocation consume together.
type AllocUsage struct {
	CPU      int // MHz
	MemoryMB int
	// FullestTask is the memory of the task nearest its limit, since each task is killed at
	// its own. Its Limit is 0 if no task has a known limit.
	FullestTask     ResourceUse
	MayIncludeCache bool      // see TaskUsage
	ReadAt          time.Time // on the servers' clock
	WhyFailed       string    // why the last read gave no figures, if so
}

// NodeReading is what a node last said about its machine, and how its calls go.
type NodeReading struct {
	Usage      NodeUsage
	ReadAt     time.Time // on the servers' clock; zero before the first reading
	WhyRefused string    // why it gave no figures for the machine, if so
	// WhyNoAnswer and HidesAllocUsage concern its allocations too.
	WhyNoAnswer     string
	HidesAllocUsage bool
}

// Focus is what a screen shows, which is read before anything else. Its slices must not change.
type Focus struct {
	// ChecksOf lists the IDs of allocations whose health checks are wanted.
	ChecksOf []string
	// UsageOf lists the IDs of allocations and nodes whose usage is read every few seconds.
	UsageOf []string
	// Sweep lists more such IDs, however many, that are read in turn as the budget allows.
	Sweep []string
}

// AllocUsage is what an allocation consumes now, on the servers' clock. Without a
// current reading, whyUnknown is set and the figures must not be shown.
func (s *Snapshot) AllocUsage(a *Alloc, now time.Time) (usage AllocUsage, whyUnknown string) {
	usage, whyUnknown = s.LastAllocUsage(a)
	if whyUnknown != "" {
		return AllocUsage{}, whyUnknown
	}
	if why := s.whyNotCurrent(usage.ReadAt, now); why != "" {
		return AllocUsage{}, why
	}
	return usage, ""
}

// NodeUsage is what a node's whole machine consumes now, on the servers' clock. Without
// a current reading, whyUnknown is set and the figures must not be shown.
func (s *Snapshot) NodeUsage(n *Node, now time.Time) (usage NodeUsage, whyUnknown string) {
	reading, whyUnknown := s.LastNodeReading(n)
	if whyUnknown != "" {
		return NodeUsage{}, whyUnknown
	}
	if why := s.whyNotCurrent(reading.ReadAt, now); why != "" {
		return NodeUsage{}, why
	}
	return reading.Usage, ""
}

func (s *Snapshot) whyNotCurrent(readAt, now time.Time) string {
	switch {
	case !s.Connection.IsCurrent():
		return "the data is stale"
	case now.Sub(readAt) > MaxUsageAge:
		return "not read lately"
	}
	return ""
}

// LastAllocUsage is AllocUsage for a reading of any age.
func (s *Snapshot) LastAllocUsage(a *Alloc) (usage AllocUsage, whyUnknown string) {
	reading := s.Usage.allocs.get(a.ID)
	node := s.Usage.nodes.get(a.NodeID)
	hasStartedSince := func(t Task) bool { return t.StartedAt.After(reading.ReadAt) }
	switch {
	case a.ClientStatus != ClientRunning:
		whyUnknown = UsageNotRunning
	case s.Usage.whyOff != "":
		whyUnknown = s.Usage.whyOff
	case node != nil && node.WhyNoAnswer != "":
		whyUnknown = node.WhyNoAnswer
	case reading != nil && reading.WhyFailed != "":
		whyUnknown = reading.WhyFailed
	case reading != nil && !slices.ContainsFunc(a.Tasks, hasStartedSince):
		usage = *reading
	case node != nil && node.HidesAllocUsage:
		whyUnknown = UsageNotPublished
	default:
		whyUnknown = UsageNotRead
	}
	return usage, whyUnknown
}

// LastNodeReading is NodeUsage for a reading of any age.
func (s *Snapshot) LastNodeReading(n *Node) (reading NodeReading, whyUnknown string) {
	last := s.Usage.nodes.get(n.ID)
	switch {
	case n.Status != NodeReady:
		whyUnknown = UsageNotRunning
	case s.Usage.whyOff != "":
		whyUnknown = s.Usage.whyOff
	case last == nil:
		whyUnknown = UsageNotRead
	case last.WhyNoAnswer != "":
		whyUnknown = last.WhyNoAnswer
	case last.WhyRefused != "":
		whyUnknown = last.WhyRefused
	case last.ReadAt.IsZero():
		whyUnknown = UsageNotRead
	case last.Usage.MemoryMB == 0:
		whyUnknown = UsageNotPublished
	default:
		reading = *last
	}
	return reading, whyUnknown
}

// WithUsage returns the same records with the readings of another moment.
func (s *Snapshot) WithUsage(usage UsageReadings) *Snapshot {
	changed := *s
	changed.Usage = usage
	return &changed
}

// PutAllocUsage stores an allocation's reading, or with nil removes it.
func (b *Builder) PutAllocUsage(allocID string, usage *AllocUsage) {
	putReading(b, &b.next.Usage.allocs, allocID, usage)
}

// PutNodeReading stores a node's reading, or with nil removes it.
func (b *Builder) PutNodeReading(nodeID string, reading *NodeReading) {
	putReading(b, &b.next.Usage.nodes, nodeID, reading)
}

// SetUsageOff says why no usage will ever be read.
func (b *Builder) SetUsageOff(why string) {
	b.next.Usage.whyOff = why
	b.hasUsageChanged = true
}

func putReading[R any](b *Builder, readings *shardedMap[string, *R], id string, reading *R) {
	switch {
	case reading != nil:
		readings.put(b.next.Usage.Revision, id, reading)
	case readings.get(id) != nil:
		readings.remove(b.next.Usage.Revision, id)
	default:
		return
	}
	b.hasUsageChanged = true
}
