package nomad

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"drover/cluster"
)

// JobKind declares jobs. A list lacks their specs.
var JobKind = declare(&Kind[cluster.JobKey, cluster.Job]{
	KindSpec: KindSpec{
		Plural:          "jobs",
		listPath:        "/v1/jobs",
		listQuery:       url.Values{"meta": {"true"}},
		objectPath:      jobObjectPath,
		notFoundReplies: []string{"job not found", "job versions not found"},
		topic:           "Job",
		payloadField:    "Job",
		permission:      jobPermission,
	},
	Table:       cluster.JobTable,
	newDecoder:  newWireDecoder[wireJob, cluster.Job],
	adjustEvent: markPurge,
})

// markPurge makes a purge a removal. Before 1.11.3 it differs from a stop only
// in carrying the job as it last was.
func markPurge(e *Event, eventType string, job *cluster.Job) {
	isDeregistration := eventType == "JobDeregistered" || eventType == "JobBatchDeregistered"
	if isDeregistration && job.ModifyIndex < e.Index {
		e.IsRemoval = true
	}
}

// JobPath is a job's path. Its ID may hold slashes and any letter.
func JobPath(id string) string {
	escaped := url.PathEscape(id)
	if id == "." || id == ".." {
		// Left as they are, these are redirected to another path.
		escaped = strings.Repeat("%2E", len(id))
	}
	return "/v1/job/" + escaped
}

// WhyJobCannotBeStopped is empty for all but a job whose ID ends like a route. Nomad
// would take a request to stop or purge it for one about another job.
func WhyJobCannotBeStopped(id string) string {
	if !endsLikeARoute(id) {
		return ""
	}
	return "Nomad's API cannot stop or purge a job whose ID ends in /" + path.Base(id)
}

// jobObjectPath allows for Nomad routing by the end of the path, so that it takes
// a job called "api/scale" for a question about "api". Asking for such a job's
// versions is unambiguous.
func jobObjectPath(job cluster.Subject) string {
	if endsLikeARoute(job.ID) {
		return JobPath(job.ID) + "/versions"
	}
	return JobPath(job.ID)
}

func endsLikeARoute(jobID string) bool {
	return slices.ContainsFunc(jobRoutes, func(route string) bool { return strings.HasSuffix(jobID, "/"+route) })
}

var jobRoutes = []string{
	"action", "actions", "allocations", "deployment", "deployments", "dispatch", "evaluate", "evaluations",
	"dispatch/payload", "periodic/force", "plan", "revert", "scale", "services", "stable", "submission", "summary", "tag", "versions",
}

// Job reads a job with its spec.
func (c *Client) Job(ctx context.Context, key cluster.JobKey) (*cluster.Job, error) {
	decoder := JobKind.newDecoder()
	if endsLikeARoute(key.ID) {
		decoder = newWireDecoder[wireJobVersions, cluster.Job]()
	}
	return readObject(ctx, c, jobObjectPath(key.Subject()), InNamespace(key.Namespace), decoder)
}

// wireJobVersions is a job's versions, newest first. Its record is the newest.
type wireJobVersions struct{ Versions []wireJob }

func (w *wireJobVersions) IsValid() bool { return len(w.Versions) > 0 }

func (w *wireJobVersions) ToRecord(names *interner) *cluster.Job {
	return w.Versions[0].ToRecord(names)
}
