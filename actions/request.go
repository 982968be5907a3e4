package actions

import (
	"time"

	"drover/cluster"
	"drover/rules"
)

// Request is something that the operator wants done. It names its targets by
// full ID: see [FindNode] and its like for what people type.
type Request interface{ draft(*planner) }

// Mode is a way to restart.
type Mode string

// The restart modes.
const (
	// Replace stops each allocation and lets Nomad place a new one. Only this
	// honours shutdown_delay and reruns prestart and poststop tasks.
	Replace Mode = "replace"
	// InPlace restarts one task at a time: leader, main tasks, sidecars. The
	// allocation keeps its node, ports and disk.
	InPlace Mode = "in-place"
)

// Defaults for what a request leaves out.
const (
	DefaultDeadline = time.Hour
	DefaultSettle   = 5 * time.Second
)

// Restart restarts the given allocations or, without any, a job or one of its
// groups. It waits for health between batches and halts at the first failure.
type Restart struct {
	Allocs []string
	Job    cluster.JobKey
	Group  string // of Job; empty for all
	Mode   Mode   // empty for Replace
	Batch  int    // allocations at a time; 0 for one
	// SidecarsFirst reverses the order of InPlace, for a leader that connects
	// to its sidecar only when it starts.
	SidecarsFirst bool
	// Settle is how long work must stay up where Nomad gives no verdict on its
	// health; 0 for DefaultSettle.
	Settle time.Duration
}

// Drain drains nodes one after another. On a node that is draining already, a
// Deadline, NoDeadline or Force extends, shortens or forces that drain; with
// none of them it is only watched to its end.
type Drain struct {
	Nodes        []string
	Deadline     time.Duration // from the start of each drain; 0 for DefaultDeadline
	NoDeadline   bool
	Force        bool // stop everything now
	IgnoreSystem bool // leave system jobs running
	Detach       bool // start the drain and do not wait for it; one node only
}

// Wait changes nothing, and is verified once a node is safe to power off.
type Wait struct {
	Node         string
	IgnoreSystem bool // system jobs that are meant to run do not count
}

// CancelDrain ends drains. What has been stopped does not come back. As in
// Nomad, it also makes a node eligible whose drain is over.
type CancelDrain struct {
	Nodes          []string
	KeepIneligible bool
}

// NudgeDrain completes the drain of nodes that are empty, but that Nomad still
// calls draining.
type NudgeDrain struct{ Nodes []string }

// Eligibility lets Nomad place work on nodes, or stops it from doing so.
type Eligibility struct {
	Nodes    []string
	Eligible bool
}

// Kill ends allocations that are already meant to stop, by the remedy that
// suits the phase each is in.
type Kill struct{ Allocs []string }

// Cleanup removes what is provably dead: orphaned service registrations, the
// directories of ended allocations, and drift in job summaries. It covers one
// node, one job, or with neither the snapshot's whole scope.
type Cleanup struct {
	Node string
	Job  cluster.JobKey
	// Only limits it to some of the three kinds above; empty for all.
	Only []Debris

	PurgeNodes bool // also forget nodes that are down
	PurgeJobs  bool // also forget jobs that are stopped and have ended
	SystemGC   bool // also run Nomad's own collector, on the whole cluster
}

// Debris is a kind of thing that [Cleanup] removes without being asked twice.
type Debris string

// The kinds of debris.
const (
	OrphanServices   Debris = "services"
	EndedDirectories Debris = "directories"
	DriftedSummaries Debris = "summaries"
)

// Evaluate has the scheduler look at a job again.
type Evaluate struct {
	Job cluster.JobKey
	// ForceReschedule also replaces failed allocations now, whatever the delay
	// and the limit on attempts.
	ForceReschedule bool
}

// PromoteDeployment lets a deployment go on past its healthy canaries.
type PromoteDeployment struct{ ID string }

// FailDeployment ends a deployment as failed.
type FailDeployment struct{ ID string }

// ResumeDeployment lets a paused deployment go on.
type ResumeDeployment struct{ ID string }

// Revert makes an earlier version of a job the current one.
type Revert struct {
	Job     cluster.JobKey
	Version uint64
	From    uint64 // the version that the job must still be at
}

// ResumeBroker lets a paused evaluation broker schedule again.
type ResumeBroker struct{}

// StopDuplicate stops one of two copies that are both meant to run.
type StopDuplicate struct{ Alloc, Keep string }

// StopChild stops one launch of a periodic or parameterized job.
type StopChild struct{ Job cluster.JobKey }

// DeleteRegistration removes one orphaned service registration.
type DeleteRegistration struct{ ID string }

// PurgeNode makes Nomad forget a node that is down.
type PurgeNode struct{ Node string }

// SystemGC runs Nomad's own collector on the whole cluster.
type SystemGC struct{}

// ForFix is the request that carries out a finding's fix. It is nil where the
// fix is nothing that drover can do.
func ForFix(fix rules.Fix) Request {
	switch r := fix.Remedy; r.Kind {
	case rules.MakeEligible:
		return Eligibility{Nodes: []string{r.NodeID}, Eligible: true}
	case rules.KillAlloc:
		return Kill{Allocs: []string{r.AllocID}}
	case rules.StopDuplicate:
		return StopDuplicate{Alloc: r.AllocID, Keep: r.KeepAllocID}
	case rules.NudgeDrain:
		return NudgeDrain{Nodes: []string{r.NodeID}}
	case rules.EvaluateJob:
		return Evaluate{Job: r.Job}
	case rules.ForceReschedule:
		return Evaluate{Job: r.Job, ForceReschedule: true}
	case rules.PromoteDeployment:
		return PromoteDeployment{ID: r.DeploymentID}
	case rules.ResumeDeployment:
		return ResumeDeployment{ID: r.DeploymentID}
	case rules.FailDeployment:
		return FailDeployment{ID: r.DeploymentID}
	case rules.RevertJob:
		return Revert{Job: r.Job, Version: r.Version, From: r.FromVersion}
	case rules.ResumeBroker:
		return ResumeBroker{}
	case rules.DeleteRegistration:
		return DeleteRegistration{ID: r.ServiceID}
	case rules.StopChildJob:
		return StopChild{Job: r.Job}
	case rules.PurgeNode:
		return PurgeNode{Node: r.NodeID}
	case rules.SystemGC:
		return SystemGC{}
	default:
		return nil
	}
}
