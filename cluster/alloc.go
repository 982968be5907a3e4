package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DesiredStatus is what the servers want of an allocation.
type DesiredStatus string

// The desired statuses. A newer Nomad may send others.
const (
	DesiredRun   DesiredStatus = "run"
	DesiredStop  DesiredStatus = "stop"
	DesiredEvict DesiredStatus = "evict"
)

// ClientStatus is what an allocation's node last reported.
type ClientStatus string

// The client statuses. A newer Nomad may send others.
const (
	ClientPending  ClientStatus = "pending"
	ClientRunning  ClientStatus = "running"
	ClientComplete ClientStatus = "complete"
	ClientFailed   ClientStatus = "failed"
	ClientLost     ClientStatus = "lost"
	ClientUnknown  ClientStatus = "unknown"
)

// Health is the verdict that deployments and drains wait for.
type Health uint8

// The health verdicts.
const (
	HealthUnset Health = iota
	Healthy
	Unhealthy
)

// Alloc is one allocation.
type Alloc struct {
	ID        string
	Name      string // job.group[2]; people read ShownName
	Namespace string
	JobID     string
	Group     string
	NodeID    string
	NodeName  string
	EvalID    string // the evaluation that placed it, not the one that stopped it

	// Events carry neither of these. For a moment after a placement they are
	// those of the job as the mirror holds it.
	JobType    JobType
	JobVersion uint64

	DesiredStatus      DesiredStatus
	ClientStatus       ClientStatus
	DesiredDescription string
	ClientDescription  string

	NextID         string // the allocation that replaces it
	PreviousID     string // lists omit it: use Snapshot.Predecessor
	FollowupEvalID string
	PreemptedBy    string
	Reschedules    []time.Time // of its whole chain, oldest first

	NextUnknown     bool // Nomad 1.4 lists no Next; the mirror reads it by ID where it matters
	ShouldMigrate   bool // a drain or an operator has marked it for migration
	NoShutdownDelay bool
	IsOfPluginJob   bool // some group of its job runs a CSI plugin; only a whole read gives it
	Canary          bool
	Health          Health
	HealthAt        time.Time

	// TasksKnown is false between the first, light listing and the full one.
	// Until then Tasks and Resources are unknown, not absent.
	TasksKnown bool
	Tasks      []Task // by name
	Resources  Resources

	// No field in Nomad records when a stop was requested. StoppedAt is the
	// best evidence; unless StopTimeExact, the stop was then or earlier. It is
	// set whenever the allocation is meant to stop.
	StopTimeExact bool
	StoppedAt     time.Time

	// Spec is the group in the allocation's own version of the job. Only a read
	// by ID gives it: use Snapshot.SpecOf.
	Spec *Group

	Created, Modified        time.Time
	CreateIndex, ModifyIndex uint64
	AllocModifyIndex         uint64 // the scheduler's last write; lists omit it
}

// AllocTable holds the allocations, by job and also by node.
var AllocTable = &Table[string, Alloc]{
	Kind:        KindAlloc,
	Key:         func(a *Alloc) string { return a.ID },
	ModifyIndex: func(a *Alloc) uint64 { return a.ModifyIndex },
	Namespace:   func(a *Alloc) string { return a.Namespace },
	field:       func(s *Snapshot) *tableData[string, Alloc] { return &s.allocs },
	compare:     compareAllocs,
	job:         (*Alloc).JobKey,
	onWrite:     indexAllocByNode,
}

func compareAllocs(x, y *Alloc) int {
	if order := x.JobKey().Compare(y.JobKey()); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(x.Group, y.Group),
		cmp.Compare(len(x.Name), len(y.Name)), // Within a group the shorter name has the lower index.
		cmp.Compare(x.Name, y.Name),
		cmp.Compare(y.CreateIndex, x.CreateIndex),
		cmp.Compare(x.ID, y.ID),
	)
}

func indexAllocByNode(s *Snapshot, old, a *Alloc) {
	if old != nil && (a == nil || a.NodeID != old.NodeID) {
		s.allocsByNode.set(old.NodeID, old.ID, nil)
	}
	if a != nil {
		s.allocsByNode.set(a.NodeID, a.ID, a)
	}
}

// JobKey is the key of the allocation's job.
func (a *Alloc) JobKey() JobKey { return JobKey{Namespace: a.Namespace, ID: a.JobID} }

// NodeLabel is its node's name, or failing that its node's short ID.
func (a *Alloc) NodeLabel() string { return cmp.Or(a.NodeName, ShortID(a.NodeID)) }

// NameIndex is the number in the allocation's name, or -1.
func (a *Alloc) NameIndex() int {
	afterBracket := a.Name[strings.LastIndexByte(a.Name, '[')+1:]
	n, err := strconv.Atoi(strings.TrimSuffix(afterBracket, "]"))
	if err != nil {
		return -1
	}
	return n
}

// IsMeantToStop reports whether the servers want it stopped.
func (a *Alloc) IsMeantToStop() bool {
	return a.DesiredStatus == DesiredStop || a.DesiredStatus == DesiredEvict
}

// HasEnded reports whether its node has said that it is over. Lost and unknown
// allocations have not ended: nobody knows what runs there.
func (a *Alloc) HasEnded() bool {
	return a.ClientStatus == ClientComplete || a.ClientStatus == ClientFailed
}

// HasNoProcesses reports whether no process of it is left or to come. An allocation reads
// failed as soon as one task has, while its poststop tasks have yet to run. One that
// has timed out reads complete before its tasks are killed.
func (a *Alloc) HasNoProcesses() bool {
	return a.HasEnded() && !slices.ContainsFunc(a.Tasks, func(t Task) bool {
		// A task reads pending during its shutdown_delay too.
		return t.State == TaskRunning || t.State == TaskPending && (t.HasStarted() || a.ClientStatus == ClientFailed)
	})
}

// HasTimedOut reports whether its node ended it at its max_run_duration. It reads
// complete, but has not finished its work.
func (a *Alloc) HasTimedOut() bool {
	return a.ClientStatus == ClientComplete && strings.Contains(a.ClientDescription, "max_run_duration")
}

// IsTerminal reports whether it has ended or is lost, so that Nomad has freed its resources.
func (a *Alloc) IsTerminal() bool { return a.HasEnded() || a.ClientStatus == ClientLost }

// IsStopping reports whether it is meant to stop and its node has yet to say so.
func (a *Alloc) IsStopping() bool {
	return a.IsMeantToStop() && (a.ClientStatus == ClientRunning || a.ClientStatus == ClientPending)
}

// IsLive reports whether it has started and not ended. An allocation reads
// pending between restarts and during a task's shutdown_delay.
func (a *Alloc) IsLive() bool {
	return a.ClientStatus == ClientRunning ||
		a.ClientStatus == ClientPending && slices.ContainsFunc(a.Tasks, Task.HasStarted)
}

// HasStatusMismatch reports whether the desired and the client status disagree.
// Finished batch work, and a failure that has a replacement, do not count.
func (a *Alloc) HasStatusMismatch() bool {
	switch {
	case a.IsMeantToStop():
		return !a.IsTerminal()
	case a.ClientStatus == ClientRunning:
		return false
	case a.ClientStatus == ClientComplete:
		return !a.JobType.IsBatch() && a.NextID == ""
	case a.IsTerminal():
		return a.NextID == ""
	}
	return true
}

// Task finds a task's state by name.
func (a *Alloc) Task(name string) (Task, bool) {
	for _, t := range a.Tasks {
		if t.Name == name {
			return t, true
		}
	}
	return Task{}, false
}

// StopsLastInDrain reports whether a drain does not wait for an allocation, and stops it only
// as it completes. Nomad treats so every group of a job that has a CSI plugin.
func (s *Snapshot) StopsLastInDrain(a *Alloc) bool {
	if a.JobType == SystemJob || a.IsOfPluginJob || a.Spec.HasCSIPlugin() {
		return true
	}
	job := s.Job(a.JobKey())
	return job != nil && job.Spec != nil && slices.ContainsFunc(job.Spec.Groups, (*Group).HasCSIPlugin)
}

// HasCSIPlugin reports whether a task of the group is a CSI plugin. The group may be nil.
func (g *Group) HasCSIPlugin() bool {
	return g != nil && slices.ContainsFunc(g.Tasks, func(t TaskSpec) bool { return t.CSIPlugin })
}

// GhostAlloc is an allocation that left the server while a process may still
// have been running.
type GhostAlloc struct {
	Alloc      *Alloc // as last seen
	VanishedAt time.Time
	// WhileUnwatched means that drover had no event stream when it went, so it may
	// have ended and been collected in the ordinary way.
	WhileUnwatched bool
}
