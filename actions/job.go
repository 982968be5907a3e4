package actions

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/nomad"
)

// oneJob is the target of the actions on a job.
var oneJob = Targets{kinds: []cluster.Kind{cluster.KindJob}}

// selectedJob is the job that the selected row is or belongs to. whyNot says
// why an action does not apply to a job, or is empty.
func (s Selection) selectedJob(whyNot func(*cluster.Snapshot, *cluster.Job) string) (key cluster.JobKey, whyOff string) {
	job := s.Snapshot.Job(s.Job)
	switch {
	case len(s.Rows) > 1:
		return key, "it takes one job, and several rows are marked"
	case job == nil:
		return key, "this row belongs to no job"
	}
	return s.Job, whyNot(s.Snapshot, job)
}

// findStoredJob is findJob with the spec that the server holds now, which the mirror lacks
// for a job that is stopped or finished. In a draft the spec may be nil.
func (p *planner) findStoredJob(key cluster.JobKey) *cluster.Job {
	mirrored := p.findJob(key)
	if mirrored == nil {
		return nil
	}
	p.toRead.versionsOf = &key
	if !p.facts.isRead {
		return mirrored
	}
	job := *p.facts.versions[0].Job
	job.Status = mirrored.Status
	return &job
}

func (f *serverFacts) readVersions(ctx context.Context, client *nomad.Client, key cluster.JobKey) error {
	versions, err := client.StoredVersions(ctx, key)
	if err != nil {
		return fmt.Errorf("read the versions of %s: %w", key, err)
	}
	f.update(func() { f.versions = versions })
	return nil
}

// activeDeployment is nil if the job has none.
func activeDeployment(snap *cluster.Snapshot, key cluster.JobKey) *cluster.Deployment {
	if d := snap.LatestDeployment(key); d != nil && d.IsActive() {
		return d
	}
	return nil
}

// liveCopies lists the allocations of a job that are meant to run, on nodes that Nomad hears from.
func liveCopies(snap *cluster.Snapshot, key cluster.JobKey) []*cluster.Alloc {
	return filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool { return isMeantToRun(a) && !isLostOrUnknown(a) })
}

// numberField binds an option that is a decimal number, or is not given. The
// number may follow a prefix, such as the v of a version.
func numberField(field **uint64, prefix string) flag.Value {
	return numberValue{field: field, prefix: prefix}
}

type numberValue struct {
	field  **uint64
	prefix string
}

func (v numberValue) String() string {
	if v.field == nil || *v.field == nil {
		return ""
	}
	return strconv.FormatUint(**v.field, 10)
}

func (v numberValue) Set(text string) error {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), v.prefix)
	n, err := strconv.ParseUint(digits, 10, 31)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("it is too large")
	case strings.HasPrefix(digits, "+") || strings.HasPrefix(digits, "-"):
		return errors.New("give the number itself, without a sign")
	case err != nil:
		return errors.New("it must be a whole number, 0 or more")
	}
	*v.field = &n
	return nil
}
