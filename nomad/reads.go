package nomad

import (
	"context"
	"net/url"
	"path"
	"slices"

	"drover/cluster"
)

// InNamespace is the query that names one namespace, or with "*" all of them.
func InNamespace(namespace string) url.Values { return url.Values{"namespace": {namespace}} }

// JobPath is a job's path. Its ID may hold slashes and any letter.
func JobPath(id string) string { return "/v1/job/" + url.PathEscape(id) }

// Alloc reads an allocation, with the spec of its own job version.
func (c *Client) Alloc(ctx context.Context, id string) (*cluster.Alloc, error) {
	return one[wireAlloc, cluster.Alloc](ctx, c, "/v1/allocation/"+url.PathEscape(id), nil)
}

// Node reads a node in detail.
func (c *Client) Node(ctx context.Context, id string) (*cluster.Node, error) {
	return one[wireNode, cluster.Node](ctx, c, "/v1/node/"+url.PathEscape(id), nil)
}

// Job reads a job with its spec.
func (c *Client) Job(ctx context.Context, key cluster.JobKey) (*cluster.Job, error) {
	// Nomad routes by the end of the path, so it takes a job called "api/scale"
	// for a question about "api". Asking for its versions is unambiguous.
	if endsLikeARoute(key.ID) {
		return one[wireVersions, cluster.Job](ctx, c, JobPath(key.ID)+"/versions", InNamespace(key.Namespace))
	}
	return one[wireJob, cluster.Job](ctx, c, JobPath(key.ID), InNamespace(key.Namespace))
}

func endsLikeARoute(jobID string) bool {
	dir, last := path.Split(jobID)
	return dir != "" && slices.Contains(jobRoutes, last)
}

var jobRoutes = []string{
	"action", "actions", "allocations", "deployment", "deployments", "dispatch", "evaluate", "evaluations", "force", "payload",
	"plan", "revert", "scale", "services", "stable", "submission", "summary", "tag", "versions",
}

// wireVersions stands for the newest version of a job.
type wireVersions struct{ Versions []wireJob }

func (w *wireVersions) Valid() bool { return len(w.Versions) > 0 }

func (w *wireVersions) Record(names *interner) *cluster.Job { return w.Versions[0].Record(names) }

// Eval reads an evaluation.
func (c *Client) Eval(ctx context.Context, id string) (*cluster.Eval, error) {
	return one[wireEval, cluster.Eval](ctx, c, "/v1/evaluation/"+url.PathEscape(id), nil)
}

// Deployment reads a deployment.
func (c *Client) Deployment(ctx context.Context, id string) (*cluster.Deployment, error) {
	return one[wireDeployment, cluster.Deployment](ctx, c, "/v1/deployment/"+url.PathEscape(id), nil)
}

// JobAllocs lists a job's allocations with their tasks, in no order. They lack
// Resources, Spec and Previous.
func (c *Client) JobAllocs(ctx context.Context, key cluster.JobKey) ([]*cluster.Alloc, error) {
	query := InNamespace(key.Namespace)
	query.Set("all", "true") // a purged job of the same name may have left some running
	allocs, err := all[wireAlloc, cluster.Alloc](ctx, c, JobPath(key.ID)+"/allocations", query)
	for _, a := range allocs {
		a.TasksKnown = true
	}
	return allocs, err
}

// NodeAllocs lists a node's allocations whole, in no order. Nomad silently
// leaves out those of namespaces that the token cannot read.
func (c *Client) NodeAllocs(ctx context.Context, id string) ([]*cluster.Alloc, error) {
	return all[wireAlloc, cluster.Alloc](ctx, c, "/v1/node/"+url.PathEscape(id)+"/allocations", nil)
}

// JobEvals lists a job's evaluations, in no order.
func (c *Client) JobEvals(ctx context.Context, key cluster.JobKey) ([]*cluster.Eval, error) {
	return all[wireEval, cluster.Eval](ctx, c, JobPath(key.ID)+"/evaluations", InNamespace(key.Namespace))
}

// JobDeployments lists a job's deployments, in no order.
func (c *Client) JobDeployments(ctx context.Context, key cluster.JobKey) ([]*cluster.Deployment, error) {
	return all[wireDeployment, cluster.Deployment](ctx, c, JobPath(key.ID)+"/deployments", InNamespace(key.Namespace))
}

// JobServices lists a job's service registrations, in no order.
func (c *Client) JobServices(ctx context.Context, key cluster.JobKey) ([]*cluster.Service, error) {
	return all[wireService, cluster.Service](ctx, c, JobPath(key.ID)+"/services", InNamespace(key.Namespace))
}
