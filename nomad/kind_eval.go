package nomad

import (
	"context"
	"time"

	"drover/cluster"
)

// EvalKind declares evaluations.
var EvalKind = declare(&Kind[string, cluster.Eval]{
	KindSpec: KindSpec{
		Plural:             "evaluations",
		listPath:           "/v1/evaluations",
		objectPath:         pathByID("/v1/evaluation/"),
		notFoundReplies:    []string{"eval not found"},
		topic:              "Evaluation",
		payloadField:       "Evaluation",
		EveryWriteHasEvent: true,
		permission:         jobPermission,
	},
	Table:      cluster.EvalTable,
	newDecoder: newWireDecoder[wireEval, cluster.Eval],
})

// Eval reads an evaluation.
func (c *Client) Eval(ctx context.Context, id string) (*cluster.Eval, error) {
	return readObject(ctx, c, EvalKind.pathOf(id), nil, EvalKind.newDecoder())
}

// JobEvals lists a job's evaluations, in no order.
func (c *Client) JobEvals(ctx context.Context, key cluster.JobKey) ([]*cluster.Eval, error) {
	return readSlice(ctx, c, JobPath(key.ID)+"/evaluations", InNamespace(key.Namespace), EvalKind.newDecoder())
}

type wireEval struct {
	ID, Namespace, JobID, TriggeredBy, StatusDescription string
	NodeID, DeploymentID                                 string
	PreviousEval, NextEval, BlockedEval                  string
	Type                                                 cluster.JobType
	Status                                               cluster.EvalStatus
	WaitUntil                                            time.Time
	FailedTGAllocs                                       map[string]wirePlacementFailure
	CreateTime, ModifyTime                               unixNanos
	CreateIndex, ModifyIndex                             uint64
}

type wirePlacementFailure struct {
	NodesEvaluated, NodesInPool, CoalescedFailures         int
	NodesAvailable, ConstraintFiltered, DimensionExhausted map[string]int
	QuotaExhausted                                         []string
}

func (w *wireEval) IsValid() bool { return w.ID != "" }

func (w *wireEval) ToRecord(names *interner) *cluster.Eval {
	toFailure := func(group string, f wirePlacementFailure) cluster.PlacementFailure { return f.ToRecord(group, names) }
	return &cluster.Eval{
		ID:                w.ID,
		Namespace:         intern(names, w.Namespace),
		JobID:             intern(names, w.JobID),
		Type:              intern(names, w.Type),
		TriggeredBy:       intern(names, w.TriggeredBy),
		Status:            intern(names, w.Status),
		StatusDescription: intern(names, w.StatusDescription),
		NodeID:            intern(names, w.NodeID),
		DeploymentID:      w.DeploymentID,
		PreviousID:        w.PreviousEval,
		NextID:            w.NextEval,
		BlockedEvalID:     w.BlockedEval,
		WaitUntil:         localTime(w.WaitUntil),
		Failures:          sortedByKey(w.FailedTGAllocs, toFailure),
		Created:           w.CreateTime.time(),
		Modified:          w.ModifyTime.time(),
		CreateIndex:       w.CreateIndex,
		ModifyIndex:       w.ModifyIndex,
	}
}

func (w wirePlacementFailure) ToRecord(group string, names *interner) cluster.PlacementFailure {
	toCount := func(name string, nodes int) cluster.NodeCount {
		return cluster.NodeCount{Name: intern(names, name), Nodes: nodes}
	}
	return cluster.PlacementFailure{
		Group:          group,
		Unplaced:       w.CoalescedFailures + 1,
		NodesEvaluated: w.NodesEvaluated,
		NodesInPool:    w.NodesInPool,
		NodesAvailable: sortedByKey(w.NodesAvailable, toCount),
		Filtered:       sortedByKey(w.ConstraintFiltered, toCount),
		Exhausted:      sortedByKey(w.DimensionExhausted, toCount),
		Quotas:         w.QuotaExhausted,
	}
}
