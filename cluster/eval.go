package cluster

import (
	"cmp"
	"time"
)

// EvalStatus is how an evaluation stands.
type EvalStatus string

// The evaluation statuses.
const (
	EvalPending  EvalStatus = "pending"
	EvalBlocked  EvalStatus = "blocked"
	EvalComplete EvalStatus = "complete"
	EvalFailed   EvalStatus = "failed"
	EvalCanceled EvalStatus = "canceled"
)

// Eval is one evaluation: a run of the scheduler for a job.
type Eval struct {
	ID, Namespace, JobID string
	Type                 JobType
	TriggeredBy          string
	Status               EvalStatus
	StatusDescription    string
	NodeID               string
	DeploymentID         string
	PreviousID, NextID   string
	BlockedEvalID        string // the evaluation that waits for what this one could not place
	WaitUntil            time.Time
	// Failures is what the scheduler said when it last wrote this evaluation.
	// Nomad does not refresh it when a retry fails for another reason.
	Failures []PlacementFailure // by group

	Created, Modified        time.Time
	CreateIndex, ModifyIndex uint64
}

// EvalTable holds the evaluations, each job's newest first.
var EvalTable = &Table[string, Eval]{
	Kind:        KindEval,
	Key:         func(e *Eval) string { return e.ID },
	ModifyIndex: func(e *Eval) uint64 { return e.ModifyIndex },
	Namespace:   func(e *Eval) string { return e.Namespace },
	field:       func(s *Snapshot) *tableData[string, Eval] { return &s.evals },
	compare: func(x, y *Eval) int {
		return cmp.Or(cmp.Compare(y.CreateIndex, x.CreateIndex), cmp.Compare(x.ID, y.ID))
	},
	job: (*Eval).JobKey,
}

// JobKey is the key of the evaluation's job.
func (e *Eval) JobKey() JobKey { return JobKey{Namespace: e.Namespace, ID: e.JobID} }

// IsOpen reports whether the scheduler has yet to finish with it.
func (e *Eval) IsOpen() bool { return e.Status == EvalPending || e.Status == EvalBlocked }

// FailureOf finds why the scheduler could not place a group.
func (e *Eval) FailureOf(group string) (PlacementFailure, bool) {
	for _, failure := range e.Failures {
		if failure.Group == group {
			return failure, true
		}
	}
	return PlacementFailure{}, false
}

// PlacementFailure is why a group could not be placed. Its figures leave out
// ineligible, draining and down nodes.
type PlacementFailure struct {
	Group          string
	Unplaced       int
	NodesEvaluated int
	NodesInPool    int
	NodesAvailable []NodeCount // by datacenter
	Filtered       []NodeCount // by constraint
	Exhausted      []NodeCount // by resource
	Quotas         []string
}

// NodeCount is a number of nodes with something in common.
type NodeCount struct {
	Name  string
	Nodes int
}
