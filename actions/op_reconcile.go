package actions

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// OpReconcile has Nomad recount every job's summary.
var OpReconcile = declareOp(operation{name: "reconcile-summaries", permission: management, run: (*stepRun).reconcile})

// groupCounts is the part of a job's summary that its allocations can confirm.
// The other counters rightly outlive what has been collected.
type groupCounts struct{ Running, Starting int }

type jobSummary struct {
	Summary     map[string]groupCounts
	ModifyIndex uint64
}

// describeDrift says how a summary differs from the job's allocations, or is empty.
func describeDrift(summary jobSummary, job *cluster.Job, allocs []*cluster.Alloc) string {
	for _, group := range slices.Sorted(maps.Keys(summary.Summary)) {
		var actual groupCounts
		for _, a := range allocs {
			if a.Group != group || a.CreateIndex < job.CreateIndex {
				continue
			}
			switch a.ClientStatus {
			case cluster.ClientRunning:
				actual.Running++
			case cluster.ClientPending:
				actual.Starting++
			}
		}
		if reported := summary.Summary[group]; reported != actual {
			return fmt.Sprintf("the summary of group %s says %d running and %d starting, but there are %d and %d",
				group, reported.Running, reported.Starting, actual.Running, actual.Starting)
		}
	}
	return ""
}

// readDrift describes the drift of one job. A job that is gone has none.
func readDrift(ctx context.Context, client *nomad.Client, key cluster.JobKey) (string, error) {
	drift, err := compareSummary(ctx, client, key)
	if nomad.IsNotFound(err) {
		return "", nil
	}
	return drift, err
}

// compareSummary reads the summary before and after the allocations, and reports
// drift only if it stood still meanwhile.
func compareSummary(ctx context.Context, client *nomad.Client, key cluster.JobKey) (drift string, err error) {
	readSummary := func() (summary jobSummary, err error) {
		err = client.Get(ctx, nomad.JobPath(key.ID)+"/summary", nomad.InNamespace(key.Namespace), &summary)
		return summary, err
	}
	job, err := client.Job(ctx, key)
	if err != nil {
		return "", err
	}
	before, err := readSummary()
	if err != nil {
		return "", err
	}
	allocs, err := client.JobAllocs(ctx, key)
	if err != nil {
		return "", err
	}
	after, err := readSummary()
	if err != nil || before.ModifyIndex != after.ModifyIndex {
		return "", err
	}
	return describeDrift(after, job, allocs), nil
}

// readSummaryDrift compares all summaries with the snapshot by one list, and
// reads consistently only the jobs that seem to differ.
func (f *serverFacts) readSummaryDrift(
	ctx context.Context, client *nomad.Client, snap *cluster.Snapshot, jobs []cluster.JobKey,
) error {
	var listed []struct {
		ID, Namespace string
		JobSummary    jobSummary
	}
	if err := client.Get(ctx, "/v1/jobs", nomad.InNamespace("*"), &listed); err != nil {
		return fmt.Errorf("list the job summaries: %w", err)
	}
	summaries := map[cluster.JobKey]jobSummary{}
	for _, j := range listed {
		summaries[cluster.JobKey{Namespace: j.Namespace, ID: j.ID}] = j.JobSummary
	}
	for _, key := range jobs {
		if describeDrift(summaries[key], snap.Job(key), snap.JobAllocs(key)) == "" {
			continue
		}
		drift, err := readDrift(ctx, client, key)
		if err != nil {
			return fmt.Errorf("read the summary of %s: %w", key, err)
		}
		f.update(func() { f.summaryDrift[key] = drift })
	}
	return nil
}

func (s *stepRun) reconcile(ctx context.Context) error {
	areSummariesRight := func(ctx context.Context) (bool, error) {
		for _, job := range s.Args.Jobs {
			drift, err := readDrift(ctx, s.client, cluster.Subject(job).JobKey())
			if err != nil || drift != "" {
				return false, err
			}
		}
		return true, nil
	}
	err := s.recheck(ctx, func(ctx context.Context) error {
		areRight, err := areSummariesRight(ctx)
		if areRight {
			return stepSkipped("the summaries are right by now")
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       "/v1/system/reconcile/summaries",
		tookEffect: areSummariesRight,
	})
}
