package rig

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

const (
	checkName     = "ready"
	checkInterval = 10 * time.Second
	checkTimeout  = 2 * time.Second
)

// checkTable holds what the nodes say of their checks.
type checkTable struct {
	mu sync.Mutex
	// jobOfAlloc has the allocations that have a check, by ID.
	jobOfAlloc map[string]string
	states     map[string]checkState // by job
}

// checkState is the same for every copy of a service.
type checkState struct {
	isFailing bool
	changedAt time.Time
}

type checksReply struct{ Results api.AllocCheckStatuses }

func newCheckTable() *checkTable {
	return &checkTable{jobOfAlloc: map[string]string{}, states: map[string]checkState{}}
}

// add gives a check to those of the allocations that belong to the jobs.
func (t *checkTable) add(jobs []string, allocs []*Alloc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, job := range jobs {
		if _, isKnown := t.states[job]; !isKnown {
			t.states[job] = checkState{changedAt: time.Now()}
		}
	}
	for _, a := range allocs {
		if _, hasCheck := t.states[a.job]; hasCheck {
			t.jobOfAlloc[a.update.ID] = a.job
		}
	}
}

func (t *checkTable) set(job string, state checkState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.states[job] = state
}

func (t *checkTable) reply(allocID string, now time.Time) checksReply {
	t.mu.Lock()
	defer t.mu.Unlock()
	job, hasCheck := t.jobOfAlloc[allocID]
	if !hasCheck {
		return checksReply{}
	}
	state := t.states[job]
	result := api.AllocCheckStatus{
		ID:         fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(allocID+checkName))),
		Group:      job + "." + GroupName,
		Service:    job,
		Check:      checkName,
		Mode:       "healthiness",
		Status:     "success",
		StatusCode: http.StatusOK,
		Output:     "nomad: http ok",
		Timestamp:  max(lastCheckRun(allocID, now).Unix(), state.changedAt.Unix()),
	}
	if state.isFailing {
		result.Status = "failure"
		result.StatusCode = http.StatusServiceUnavailable
		result.Output = "the database does not answer"
	}
	return checksReply{Results: api.AllocCheckStatuses{result.ID: result}}
}

// lastCheckRun gives each allocation its own moment in the interval.
func lastCheckRun(allocID string, now time.Time) time.Time {
	offset := time.Duration(crc32.ChecksumIEEE([]byte(allocID))) * time.Millisecond % checkInterval
	return now.Add(-offset).Truncate(checkInterval).Add(offset)
}

// CheckedJobs names the jobs whose service has a check.
func (r *Rig) CheckedJobs() []string {
	var names []string
	for n := range min(r.checkedJobs, len(r.jobs)) {
		names = append(names, jobName(n))
	}
	return names
}

// FailCheck has every copy of one of CheckedJobs fail its check, from now on.
func (r *Rig) FailCheck(job string) {
	r.checks.set(job, checkState{isFailing: true, changedAt: time.Now()})
}

// PassCheck undoes FailCheck.
func (r *Rig) PassCheck(job string) { r.checks.set(job, checkState{changedAt: time.Now()}) }

// AddChecks gives a check to the services of Grow's first totalJobs jobs. Those that run
// already are updated in place, and later ones start with it.
func (r *Rig) AddChecks(ctx context.Context, totalJobs int) error {
	hadChecks := len(r.CheckedJobs())
	r.checkedJobs = max(r.checkedJobs, totalJobs)
	names := r.CheckedJobs()
	r.checks.add(names, r.restartable)
	for batch := range slices.Chunk(r.jobs[hadChecks:len(names)], jobsPerBatch*parallelBatches) {
		if err := forEachParallel(ctx, parallelRegistrations, batch, r.updateWithCheck); err != nil {
			return err
		}
		if err := r.awaitSchedulerIdle(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) updateWithCheck(ctx context.Context, job *api.Job) error {
	addCheck(job)
	// This updates every copy at once, with no deployment for the nodes to report on.
	job.TaskGroups[0].Update = &api.UpdateStrategy{MaxParallel: new(0)}
	if _, _, err := r.API.Jobs().Register(job, sandbox.WriteOptions(ctx, "")); err != nil {
		return fmt.Errorf("cannot add a check to %s: %w", *job.ID, err)
	}
	return nil
}

// addCheck takes a job that has its service.
func addCheck(job *api.Job) {
	check := api.ServiceCheck{Name: checkName, Type: "http", Path: "/health", Interval: checkInterval, Timeout: checkTimeout}
	job.TaskGroups[0].Services[0].Checks = []api.ServiceCheck{check}
}
