package cluster

import (
	"slices"
	"time"
)

// usualStopLimit is a node's default max_kill_timeout, with room for a shutdown_delay.
const usualStopLimit = time.Minute

// Purge is the purge of a job that took its allocations with it, as newer servers do.
type Purge struct {
	Job   JobKey
	At    time.Time
	Index uint64
}

// PurgedJob is what the latest events still tell of a Purge.
type PurgedJob struct {
	Job    *Job     // as it last was
	Index  uint64   // of the purge
	Allocs []*Alloc // as they last were
	// HasAllAllocs means that the events go back to the job's first submission.
	HasAllAllocs bool
}

// Purges finds the purges of about the last hour by their evaluations, which outlive the job.
func (s *Snapshot) Purges() []Purge {
	var purges []Purge
	for e := range s.Evals() {
		if s.isPurge(e) {
			purges = append(purges, Purge{Job: e.JobKey(), At: e.Created, Index: e.CreateIndex})
		}
	}
	return purges
}

func (s *Snapshot) isPurge(e *Eval) bool {
	if e.TriggeredBy != "job-deregister" {
		return false
	}
	job := s.Job(e.JobKey())
	if job != nil && job.CreateIndex < e.CreateIndex {
		return false
	}
	keptAllocs := slices.ContainsFunc(s.JobAllocs(e.JobKey()), func(a *Alloc) bool { return a.CreateIndex < e.CreateIndex })
	// An older server's collector leaves such an evaluation too, but none of the earlier ones.
	keptEvals := slices.ContainsFunc(s.JobEvals(e.JobKey()), func(other *Eval) bool { return other.CreateIndex < e.CreateIndex })
	return keptEvals && !keptAllocs
}

// MayStillRunOn reports whether, for all that a node's record shows, the purge may have
// left processes there that are still stopping.
func (p Purge) MayStillRunOn(node *Node, now time.Time) bool {
	drain := node.LastDrain
	isAfterStart := p.At.After(drain.StartedAt.Add(time.Second)) // Nomad rounds the time down
	if len(node.DrainAllocs()) > 0 && !node.Eligible && isAfterStart && !p.At.After(drain.UpdatedAt) {
		return false // the drain's list shows what has gone
	}
	// A slow stop is the usual reason to purge a job during a drain.
	wasInDrain := isAfterStart && (node.Draining || !p.At.After(drain.UpdatedAt))
	age := now.Sub(p.At)
	return age < usualStopLimit || wasInDrain && age < unknownStopLimit
}

// VanishedFrom lists the allocations that had processes on a node when the job was purged.
func (j PurgedJob) VanishedFrom(nodeID string, purgedAt time.Time) []VanishedAlloc {
	var vanished []VanishedAlloc
	for _, a := range j.Allocs {
		if a.NodeID == nodeID && !a.HasNoProcesses() {
			withSpec := *a
			withSpec.Spec = j.Job.Group(a.Group)
			vanished = append(vanished, GhostAlloc{Alloc: &withSpec, VanishedAt: purgedAt}.Vanished())
		}
	}
	return vanished
}
