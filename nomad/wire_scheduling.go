package nomad

import (
	"time"

	"drover/cluster"
)

type wireEval struct {
	ID, Namespace, JobID, TriggeredBy, StatusDescription string
	NodeID, DeploymentID                                 string
	PreviousEval, NextEval, BlockedEval                  string
	Type                                                 cluster.JobType
	Status                                               cluster.EvalStatus
	WaitUntil                                            time.Time
	FailedTGAllocs                                       map[string]wireFailure
	CreateTime, ModifyTime                               nanos
	CreateIndex, ModifyIndex                             uint64
}

type wireFailure struct {
	NodesEvaluated, NodesInPool, CoalescedFailures         int
	NodesAvailable, ConstraintFiltered, DimensionExhausted map[string]int
	QuotaExhausted                                         []string
}

func (w *wireEval) Valid() bool { return w.ID != "" }

func (w *wireEval) Record(names *interner) *cluster.Eval {
	tally := func(name string, nodes int) cluster.Tally { return cluster.Tally{Name: names.of(name), Nodes: nodes} }
	return &cluster.Eval{
		ID: w.ID, Namespace: names.of(w.Namespace), JobID: names.of(w.JobID), Type: intern(names, w.Type),
		TriggeredBy: names.of(w.TriggeredBy), Status: intern(names, w.Status), StatusDescription: names.of(w.StatusDescription),
		NodeID: names.of(w.NodeID), DeploymentID: w.DeploymentID,
		Previous: w.PreviousEval, Next: w.NextEval, Blocked: w.BlockedEval, WaitUntil: local(w.WaitUntil),
		Failures: byKey(w.FailedTGAllocs, func(group string, f wireFailure) cluster.PlacementFailure {
			return cluster.PlacementFailure{
				Group: group, Unplaced: f.CoalescedFailures + 1, NodesEvaluated: f.NodesEvaluated, NodesInPool: f.NodesInPool,
				NodesAvailable: byKey(f.NodesAvailable, tally), Filtered: byKey(f.ConstraintFiltered, tally),
				Exhausted: byKey(f.DimensionExhausted, tally), Quotas: f.QuotaExhausted,
			}
		}),
		Created: w.CreateTime.time(), Modified: w.ModifyTime.time(), CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex,
	}
}

type wireDeployment struct {
	ID, Namespace, JobID, StatusDescription              string
	Status                                               cluster.DeploymentStatus
	TaskGroups                                           map[string]wireDeploymentGroup
	CreateTime, ModifyTime                               nanos
	JobVersion, JobCreateIndex, CreateIndex, ModifyIndex uint64
}

type wireDeploymentGroup struct {
	DesiredTotal, PlacedAllocs, HealthyAllocs, UnhealthyAllocs, DesiredCanaries int
	PlacedCanaries                                                              []string
	Promoted, AutoPromote, AutoRevert                                           bool
	ProgressDeadline                                                            span
	RequireProgressBy                                                           time.Time
}

func (w *wireDeployment) Valid() bool { return w.ID != "" }

func (w *wireDeployment) Record(names *interner) *cluster.Deployment {
	return &cluster.Deployment{
		ID: w.ID, Namespace: names.of(w.Namespace), JobID: names.of(w.JobID), JobVersion: w.JobVersion, JobCreateIndex: w.JobCreateIndex,
		Status: intern(names, w.Status), StatusDescription: names.of(w.StatusDescription),
		Groups: byKey(w.TaskGroups, func(name string, g wireDeploymentGroup) cluster.DeploymentGroup {
			return cluster.DeploymentGroup{
				Name: names.of(name), Desired: g.DesiredTotal, Placed: g.PlacedAllocs, Healthy: g.HealthyAllocs, Unhealthy: g.UnhealthyAllocs,
				DesiredCanaries: g.DesiredCanaries, Canaries: g.PlacedCanaries,
				Promoted: g.Promoted, AutoPromote: g.AutoPromote, AutoRevert: g.AutoRevert,
				ProgressDeadline: g.ProgressDeadline.duration(), RequireProgressBy: local(g.RequireProgressBy),
			}
		}),
		Created: w.CreateTime.time(), Modified: w.ModifyTime.time(), CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex,
	}
}

type wireService struct {
	ID, ServiceName, Namespace, JobID, AllocID, NodeID, Address string
	Port                                                        int
	CreateIndex, ModifyIndex                                    uint64
}

func (w *wireService) Valid() bool { return w.ID != "" }

func (w *wireService) Record(names *interner) *cluster.Service {
	return &cluster.Service{
		ID: w.ID, Name: names.of(w.ServiceName), Namespace: names.of(w.Namespace), JobID: names.of(w.JobID),
		AllocID: w.AllocID, NodeID: names.of(w.NodeID), Address: names.of(w.Address), Port: w.Port,
		CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex,
	}
}
