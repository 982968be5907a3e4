package nomad

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// StoredJob is one version of a job, whole. Its spec may hold secrets, so only
// comparisons and requests are made from it. Its Status is that of when it was stored.
type StoredJob struct {
	*cluster.Job
	// Scaling holds the scaling blocks, by group.
	Scaling  map[string]Scaling
	document jsontext.Value
}

// Scaling is a group's scaling block.
type Scaling struct {
	Min, Max int
	Enabled  bool
	// Policy is empty unless an autoscaler is configured.
	Policy map[string]any
}

// ParseStoredJob decodes a job as Nomad's API gives it.
func ParseStoredJob(document []byte) (*StoredJob, error) {
	var job wireJob
	if err := json.Unmarshal(document, &job, wireOptions); err != nil {
		return nil, err
	}
	var scaling struct {
		TaskGroups []struct {
			Name    string
			Scaling *Scaling
		}
	}
	if err := json.Unmarshal(document, &scaling, wireOptions); err != nil {
		return nil, err
	}
	if !job.IsValid() || len(job.TaskGroups) == 0 {
		return nil, errUnexpectedJSON
	}
	stored := &StoredJob{Job: job.ToRecord(new(interner)), Scaling: map[string]Scaling{}, document: document}
	for _, group := range scaling.TaskGroups {
		if group.Scaling != nil {
			stored.Scaling[group.Name] = *group.Scaling
		}
	}
	return stored, nil
}

// StoredVersions reads the versions that Nomad keeps of a job. The first is the current one.
func (c *Client) StoredVersions(ctx context.Context, key cluster.JobKey) ([]*StoredJob, error) {
	var reply struct{ Versions []jsontext.Value }
	if err := c.Get(ctx, JobPath(key.ID)+"/versions", InNamespace(key.Namespace), &reply); err != nil {
		return nil, err
	}
	if len(reply.Versions) == 0 {
		return nil, errUnexpectedJSON
	}
	versions := make([]*StoredJob, len(reply.Versions))
	for i, document := range reply.Versions {
		var err error
		versions[i], err = ParseStoredJob(document)
		if err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// jsonObject lets one field be changed, and leaves the rest as Nomad wrote them.
type jsonObject map[string]jsontext.Value

// RerunMetaKey is set in a sysbatch job to make it run again. Nomad ignores a new version
// of one whose tasks and meta are as they were.
const RerunMetaKey = "drover.rerun"

// StartRequest is the body that registers a job again as not stopped, provided that it
// has not changed. It takes the job's versions, as StoredVersions gives them.
func (c *Client) StartRequest(ctx context.Context, versions []*StoredJob) (map[string]any, error) {
	stopped := versions[0]
	var job jsonObject
	if err := json.Unmarshal(stopped.document, &job, wireOptions); err != nil {
		return nil, err
	}
	job["Stop"] = jsontext.Value("false")
	if stopped.Type == cluster.SysbatchJob && !stopped.IsParent() {
		if err := setMeta(job, RerunMetaKey, strconv.FormatUint(stopped.JobModifyIndex, 10)); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(versions, func(v *StoredJob) bool { return !v.Stop }); i >= 0 {
		if err := restoreScaling(job, stopped, versions[i]); err != nil {
			return nil, err
		}
	}
	body := map[string]any{"Job": job, "EnforceIndex": true, "JobModifyIndex": stopped.JobModifyIndex}

	// The job's source is kept only if it is sent again. Nomad may have none.
	query := InNamespace(stopped.Namespace)
	query.Set("version", strconv.FormatUint(stopped.Spec.Version, 10))
	var submission struct {
		Source, Format, Variables string
		VariableFlags             map[string]string
	}
	err := c.Get(ctx, JobPath(stopped.ID)+"/submission", query, &submission)
	if err == nil && submission.Source != "" {
		body["Submission"] = submission
	}
	return body, ctx.Err()
}

func setMeta(job jsonObject, key, value string) error {
	var meta map[string]string
	err := json.Unmarshal(job["Meta"], &meta, wireOptions)
	if err != nil {
		return err
	}
	changed := map[string]string{}
	maps.Copy(changed, meta)
	changed[key] = value
	job["Meta"], err = json.Marshal(changed, wireOptions)
	return err
}

// restoreScaling enables the scaling policies that Nomad disabled when the job was stopped.
func restoreScaling(job jsonObject, stopped, lastRunning *StoredJob) error {
	var groups []jsonObject
	if err := json.Unmarshal(job["TaskGroups"], &groups, wireOptions); err != nil {
		return err
	}
	for i, group := range stopped.Spec.Groups {
		if _, hasBlock := stopped.Scaling[group.Name]; !hasBlock || !lastRunning.Scaling[group.Name].Enabled {
			continue
		}
		var scaling jsonObject
		err := json.Unmarshal(groups[i]["Scaling"], &scaling, wireOptions)
		if err != nil {
			return err
		}
		scaling["Enabled"] = jsontext.Value("true")
		groups[i]["Scaling"], err = json.Marshal(scaling, wireOptions)
		if err != nil {
			return err
		}
	}
	var err error
	job["TaskGroups"], err = json.Marshal(groups, wireOptions)
	return err
}

// DispatchRequest is the body that dispatches a parameterized job with the payload,
// meta and priority of one of its earlier runs.
func (c *Client) DispatchRequest(ctx context.Context, parent cluster.JobKey, runID string) (map[string]any, error) {
	var declared struct {
		Priority         int
		ParameterizedJob struct{ MetaRequired, MetaOptional []string }
	}
	versions, err := c.StoredVersions(ctx, parent)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(versions[0].document, &declared, wireOptions); err != nil {
		return nil, err
	}
	// Only this endpoint gives the payload uncompressed.
	var run struct {
		Priority int
		Payload  []byte
		Meta     map[string]string
	}
	if err := c.Get(ctx, JobPath(runID), InNamespace(parent.Namespace), &run); err != nil {
		return nil, err
	}
	// A run's meta includes its parent's own, which a dispatch may not set.
	allowed := slices.Concat(declared.ParameterizedJob.MetaRequired, declared.ParameterizedJob.MetaOptional)
	maps.DeleteFunc(run.Meta, func(key, _ string) bool { return !slices.Contains(allowed, key) })
	body := map[string]any{"JobID": parent.ID, "Payload": run.Payload, "Meta": run.Meta}
	if run.Priority != declared.Priority {
		body["Priority"] = run.Priority
	}
	return body, nil
}

// DispatchToken reads the idempotency token with which a run was dispatched.
func (c *Client) DispatchToken(ctx context.Context, run cluster.JobKey) (string, error) {
	var job struct{ DispatchIdempotencyToken string }
	err := c.Get(ctx, JobPath(run.ID), InNamespace(run.Namespace), &job)
	return job.DispatchIdempotencyToken, err
}

// JobChildren lists the launches and dispatched runs of a job, without their specs.
func (c *Client) JobChildren(ctx context.Context, parent cluster.JobKey) ([]*cluster.Job, error) {
	query := InNamespace(parent.Namespace)
	query.Set("prefix", parent.ID+"/")
	jobs, err := readSlice(ctx, c, JobKind.listPath, query, JobKind.newDecoder())
	return slices.DeleteFunc(jobs, func(j *cluster.Job) bool { return j.ParentID != parent.ID }), err
}
