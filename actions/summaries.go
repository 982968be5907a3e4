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

// tally is the part of a job's summary that its allocations can confirm. The
// other counters rightly outlive what has been collected.
type tally struct{ Running, Starting int }

type jobSummary struct {
	Summary     map[string]tally
	ModifyIndex uint64
}

// driftOf says how a summary differs from the job's allocations.
func driftOf(summary jobSummary, job *cluster.Job, allocs []*cluster.Alloc) string {
	for _, group := range slices.Sorted(maps.Keys(summary.Summary)) {
		var counted tally
		for _, a := range allocs {
			if a.Group != group || a.CreateIndex < job.CreateIndex {
				continue
			}
			switch a.Client {
			case cluster.ClientRunning:
				counted.Running++
			case cluster.ClientPending:
				counted.Starting++
			}
		}
		if said := summary.Summary[group]; said != counted {
			return fmt.Sprintf("the summary of group %s says %d running and %d starting, but there are %d and %d",
				group, said.Running, said.Starting, counted.Running, counted.Starting)
		}
	}
	return ""
}

// readDrift compares a summary with allocations read while it stood still.
func readDrift(ctx context.Context, client *nomad.Client, key cluster.JobKey) (string, error) {
	var before, after jobSummary
	read := func(into *jobSummary) error {
		return client.Get(ctx, nomad.JobPath(key.ID)+"/summary", nomad.InNamespace(key.Namespace), into)
	}
	job, err := client.Job(ctx, key)
	if err == nil {
		err = read(&before)
	}
	var allocs []*cluster.Alloc
	if err == nil {
		allocs, err = client.JobAllocs(ctx, key)
	}
	if err == nil {
		err = read(&after)
	}
	if nomad.IsNotFound(err) {
		return "", nil
	}
	if err != nil || before.ModifyIndex != after.ModifyIndex {
		return "", err
	}
	return driftOf(after, job, allocs), nil
}

// findDrift screens all summaries against the snapshot with one list, and reads
// only the suspects properly.
func findDrift(ctx context.Context, client *nomad.Client, snap *cluster.Snapshot, jobs []cluster.JobKey, f *facts) error {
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
		if driftOf(summaries[key], snap.Job(key), snap.JobAllocs(key)) == "" {
			continue
		}
		drift, err := readDrift(ctx, client, key)
		if err != nil {
			return fmt.Errorf("read the summary of %s: %w", key, err)
		}
		f.note(func() { f.drift[key] = drift })
	}
	return nil
}

func (s *step) reconcile(ctx context.Context) error {
	corrected := func(ctx context.Context) (bool, error) {
		for _, job := range s.Args.Jobs {
			if drift, err := readDrift(ctx, s.client, cluster.JobKey{Namespace: job.Namespace, ID: job.ID}); err != nil || drift != "" {
				return false, err
			}
		}
		return true, nil
	}
	err := s.check(ctx, func(ctx context.Context) error {
		done, err := corrected(ctx)
		if done {
			return skipped("the summaries are right by now")
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{method: http.MethodPut, path: "/v1/system/reconcile/summaries", took: corrected})
}
