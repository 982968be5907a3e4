package cluster

import (
	"cmp"
	"time"
)

// DeploymentStatus is how a deployment stands.
type DeploymentStatus string

// The deployment statuses of a single region.
const (
	DeploymentRunning    DeploymentStatus = "running"
	DeploymentPaused     DeploymentStatus = "paused"
	DeploymentFailed     DeploymentStatus = "failed"
	DeploymentSuccessful DeploymentStatus = "successful"
	DeploymentCancelled  DeploymentStatus = "cancelled"
)

// The statuses of a multiregion deployment before its region's turn. Enterprise only.
const (
	DeploymentInitializing DeploymentStatus = "initializing"
	DeploymentPending      DeploymentStatus = "pending"
)

// Deployment is the rollout of one version of a job.
type Deployment struct {
	ID, Namespace, JobID string
	JobVersion           uint64
	JobCreateIndex       uint64 // tells a purged job from its successor
	Status               DeploymentStatus
	StatusDescription    string
	Groups               []DeploymentGroup // by name

	Created, Modified        time.Time // zero on Nomad 1.6 and older
	CreateIndex, ModifyIndex uint64
}

// DeploymentTable holds the deployments, each job's newest first.
var DeploymentTable = &Table[string, Deployment]{
	Kind:        KindDeployment,
	Key:         func(d *Deployment) string { return d.ID },
	ModifyIndex: func(d *Deployment) uint64 { return d.ModifyIndex },
	Namespace:   func(d *Deployment) string { return d.Namespace },
	field:       func(s *Snapshot) *tableData[string, Deployment] { return &s.deployments },
	compare: func(x, y *Deployment) int {
		return cmp.Or(cmp.Compare(y.CreateIndex, x.CreateIndex), cmp.Compare(x.ID, y.ID))
	},
	job: (*Deployment).JobKey,
}

// JobKey is the key of the deployment's job.
func (d *Deployment) JobKey() JobKey { return JobKey{Namespace: d.Namespace, ID: d.JobID} }

// BelongsTo tells a job's deployments from those of a purged job of its name.
func (d *Deployment) BelongsTo(job *Job) bool {
	return d.JobCreateIndex == 0 || d.JobCreateIndex == job.CreateIndex
}

// IsActive reports whether the deployment has yet to end.
func (d *Deployment) IsActive() bool {
	return d.Status != DeploymentSuccessful && d.Status != DeploymentFailed && d.Status != DeploymentCancelled
}

// DeploymentGroup is a deployment's progress in one group.
type DeploymentGroup struct {
	Name                                string
	Desired, Placed, Healthy, Unhealthy int
	DesiredCanaries                     int
	Canaries                            []string // allocation IDs
	Promoted, AutoPromote, AutoRevert   bool
	ProgressDeadline                    time.Duration
	RequireProgressBy                   time.Time
}

// AwaitsPromotion reports whether the group has canaries that are yet to be promoted.
func (g DeploymentGroup) AwaitsPromotion() bool { return g.DesiredCanaries > 0 && !g.Promoted }
