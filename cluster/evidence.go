package cluster

import (
	"cmp"
	"time"
)

// evidenceTables hold what is read only for work that is in trouble: a job's
// versions, and the end of a failed task's log.
type evidenceTables struct {
	histories tableData[JobKey, JobHistory]
	logs      tableData[TaskLogKey, TaskLog]
}

// JobHistory is the versions that Nomad keeps of a job.
type JobHistory struct {
	Job      JobKey
	Versions []JobVersion // newest first
}

// JobHistoryTable holds the histories of jobs that may be in trouble.
var JobHistoryTable = &Table[JobKey, JobHistory]{
	Key:     func(h *JobHistory) JobKey { return h.Job },
	field:   func(s *Snapshot) *tableData[JobKey, JobHistory] { return &s.evidence.histories },
	compare: func(x, y *JobHistory) int { return x.Job.Compare(y.Job) },
}

// LogExcerpt is the part of a task's logs that tells most about a failure. Its text is
// clean, bounded and masked. It is zero if both logs are empty.
type LogExcerpt struct {
	Stream LogStream
	Line   string
	Before []string // the few lines that lead up to it
	// IsError means that the line reads like an error, and is not merely the last.
	IsError bool
}

// TaskLogKey names one way in which a task fails. Copies that fail alike share a key,
// so that the log of one stands for them all.
type TaskLogKey struct {
	Job         JobKey
	Group, Task string
	Failure     string // its summary; empty for a task that runs, and does not do its work
}

// TaskLogKeyOf is the key for an allocation's failure.
func TaskLogKeyOf(a *Alloc, failure Failure) TaskLogKey {
	return TaskLogKey{Job: a.JobKey(), Group: a.Group, Task: failure.Task.Name, Failure: failure.Summary()}
}

// TaskLog is what a task in trouble wrote.
type TaskLog struct {
	Key     TaskLogKey
	AllocID string // of the copy that was read
	LogExcerpt
	// IsCollected means that its node has deleted the logs.
	IsCollected bool
}

// TaskLogTable holds the logs of tasks in trouble.
var TaskLogTable = &Table[TaskLogKey, TaskLog]{
	Key:   func(l *TaskLog) TaskLogKey { return l.Key },
	field: func(s *Snapshot) *tableData[TaskLogKey, TaskLog] { return &s.evidence.logs },
	compare: func(x, y *TaskLog) int {
		return cmp.Or(
			x.Key.Job.Compare(y.Key.Job),
			cmp.Compare(x.Key.Group, y.Key.Group),
			cmp.Compare(x.Key.Task, y.Key.Task),
			cmp.Compare(x.Key.Failure, y.Key.Failure),
		)
	},
}

// FailedBeforeVersion reports whether an allocation was placed, and failed at a time,
// before the job's present version. One that was updated in place may fail after it.
func (a *Alloc) FailedBeforeVersion(job *Job, failedAt time.Time) bool {
	return a.CreateIndex < job.CreateIndex || a.CreateIndex < job.JobModifyIndex && failedAt.Before(job.Submitted)
}

// What Unchecked calls the evidence.
const (
	UncheckedVersions = "job versions"
	UncheckedLogs     = "failed tasks' logs"
)

// IsEvidence reports whether it is about versions or logs, which raise no finding.
func (u Unchecked) IsEvidence() bool { return u.What == UncheckedVersions || u.What == UncheckedLogs }
