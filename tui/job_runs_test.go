package tui

import (
	"fmt"
	"testing"
	"time"

	"drover/cluster"
)

func addPeriodicJob(b *cluster.Builder, id, zone string, crons ...string) *cluster.Job {
	j := addJob(b, "default", id, 1, 64, time.Now().Add(-72*time.Hour))
	j.Type = cluster.BatchJob
	j.Periodic = true
	j.Spec.Schedule = &cluster.Schedule{Enabled: true, Crons: crons, TimeZone: zone}
	return j
}

// addRun adds a launch that has ended.
func addRun(b *cluster.Builder, parent *cluster.Job, at time.Time, exitCode int32) {
	run := addJob(b, parent.Namespace, fmt.Sprintf("%s/periodic-%d", parent.ID, at.Unix()), 1, 64, at)
	run.Type = cluster.BatchJob
	run.ParentID = parent.ID
	run.Status = cluster.JobDead
	run.CreateIndex = uint64(at.Unix())
	addAlloc(b, run, 0, "c2", exited(at, exitCode), func(a *cluster.Alloc) { a.CreateIndex = run.CreateIndex })
}

func exited(at time.Time, code int32) func(*cluster.Alloc) {
	return func(a *cluster.Alloc) {
		a.ClientStatus = cluster.ClientComplete
		if code != 0 {
			a.ClientStatus = cluster.ClientFailed
		}
		a.Modified = at
		task := &a.Tasks[0]
		task.State = cluster.TaskDead
		task.Failed = code != 0
		task.FinishedAt = at
		task.Events = append(task.Events, cluster.TaskEvent{Type: cluster.TaskTerminated, Time: at, ExitCode: code})
	}
}

// The clock of a story begins at 2000-01-01 00:00 UTC.
func TestJobsShowTheirLastRunAndTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(*cluster.Job)
		shows []string
	}{
		"the nearest of its crons, in its time zone": {
			func(*cluster.Job) {},
			[]string{"failed 1h ago, next 2h", "failed 1h ago: exit 3", "in 2h30m, at 2000-01-01 03:30 CET (2000-01-01 02:30 UTC)"},
		},
		"disabled": {
			func(j *cluster.Job) { j.Spec.Schedule.Enabled = false },
			[]string{"failed 1h ago, disabled", "none: its schedule is disabled"},
		},
		"stopped":       {func(j *cluster.Job) { j.Stop = true }, []string{"none: the job is stopped"}},
		"parameterized": {func(j *cluster.Job) { j.Parameterized = true }, []string{"when it is dispatched"}},
		"a cron that is over": {
			func(j *cluster.Job) { j.Spec.Schedule.Crons = []string{"0 0 1 1 * 1999"} },
			[]string{"none: its schedule has no later time"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
				backup := addPeriodicJob(b, "backup", "Europe/Berlin", "0 22 * * *", "30 3 * * *")
				c.edit(backup)
				addRun(b, backup, time.Now().Add(-2*time.Hour), 0)
				addRun(b, backup, time.Now().Add(-time.Hour), 3)
				d.show(b.Snapshot())
				d.press("4 /^backup enter")
				d.shows(c.shows...)
			})
		})
	}
}

func TestEnterShowsTheNewestRunFirst(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		backup := addPeriodicJob(b, "backup", "", "@hourly")
		launches := []time.Time{time.Now().Add(-time.Hour), time.Now().Add(-2 * time.Hour), time.Now().Add(-3 * time.Hour)}
		for i, at := range launches {
			addRun(b, backup, at, int32(i%2))
		}
		d.show(b.Snapshot())
		d.press("4 /^backup enter")
		d.shows("ok 1h ago")
		d.press("enter")
		for _, at := range launches {
			d.selects(fmt.Sprintf("backup/periodic-%d.app[0]", at.Unix()))
			d.press("j")
		}
	})
}
