package nomad

import (
	"context"
	"time"

	"drover/cluster"
)

// DeploymentKind declares deployments.
var DeploymentKind = declare(&Kind[string, cluster.Deployment]{
	KindSpec: KindSpec{
		Plural:          "deployments",
		listPath:        "/v1/deployments",
		objectPath:      pathByID("/v1/deployment/"),
		notFoundReplies: []string{"deployment not found"},
		topic:           "Deployment",
		payloadField:    "Deployment",
		permission:      jobPermission,
	},
	Table:      cluster.DeploymentTable,
	newDecoder: newWireDecoder[wireDeployment, cluster.Deployment],
})

// Deployment reads a deployment.
func (c *Client) Deployment(ctx context.Context, id string) (*cluster.Deployment, error) {
	return readObject(ctx, c, DeploymentKind.pathOf(id), nil, DeploymentKind.newDecoder())
}

// JobDeployments lists a job's deployments, in no order.
func (c *Client) JobDeployments(ctx context.Context, key cluster.JobKey) ([]*cluster.Deployment, error) {
	return readSlice(ctx, c, JobPath(key.ID)+"/deployments", InNamespace(key.Namespace), DeploymentKind.newDecoder())
}

type wireDeployment struct {
	ID, Namespace, JobID, StatusDescription              string
	Status                                               cluster.DeploymentStatus
	TaskGroups                                           map[string]wireDeploymentGroup
	CreateTime, ModifyTime                               unixNanos
	JobVersion, JobCreateIndex, CreateIndex, ModifyIndex uint64
}

type wireDeploymentGroup struct {
	DesiredTotal, PlacedAllocs, HealthyAllocs, UnhealthyAllocs, DesiredCanaries int
	PlacedCanaries                                                              []string
	Promoted, AutoPromote, AutoRevert                                           bool
	ProgressDeadline                                                            durationNanos
	RequireProgressBy                                                           time.Time
}

func (w *wireDeployment) IsValid() bool { return w.ID != "" }

func (w *wireDeployment) ToRecord(names *interner) *cluster.Deployment {
	return &cluster.Deployment{
		ID:                w.ID,
		Namespace:         intern(names, w.Namespace),
		JobID:             intern(names, w.JobID),
		JobVersion:        w.JobVersion,
		JobCreateIndex:    w.JobCreateIndex,
		Status:            intern(names, w.Status),
		StatusDescription: intern(names, w.StatusDescription),
		Groups: sortedByKey(w.TaskGroups, func(name string, g wireDeploymentGroup) cluster.DeploymentGroup {
			return cluster.DeploymentGroup{
				Name:              intern(names, name),
				Desired:           g.DesiredTotal,
				Placed:            g.PlacedAllocs,
				Healthy:           g.HealthyAllocs,
				Unhealthy:         g.UnhealthyAllocs,
				DesiredCanaries:   g.DesiredCanaries,
				Canaries:          g.PlacedCanaries,
				Promoted:          g.Promoted,
				AutoPromote:       g.AutoPromote,
				AutoRevert:        g.AutoRevert,
				ProgressDeadline:  g.ProgressDeadline.duration(),
				RequireProgressBy: localTime(g.RequireProgressBy),
			}
		}),
		Created:     w.CreateTime.time(),
		Modified:    w.ModifyTime.time(),
		CreateIndex: w.CreateIndex,
		ModifyIndex: w.ModifyIndex,
	}
}
