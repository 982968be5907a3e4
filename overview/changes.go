package overview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

// MaxChanges is as many as the tallest panel has rows for.
const MaxChanges = 60

// clockTolerance is how much earlier than a job's own date the event of its submission may be.
const clockTolerance = 5 * time.Second

// latestChanges leaves out the routine of allocations, evaluations and registrations, which
// would push all else away. For a version that was submitted while no events were
// kept, it has the job's own date.
func latestChanges(snap *cluster.Snapshot) []*cluster.Event {
	var changes []*cluster.Event
	latestEventAt := map[cluster.JobKey]time.Time{}
	for _, e := range slices.Backward(snap.Events()) {
		if len(changes) == MaxChanges {
			break
		}
		if !snap.InScope(e.Subject.Namespace) || isRoutine(snap, e) {
			continue
		}
		changes = append(changes, e)
		if e.Subject.Kind == cluster.KindJob && e.Time.After(latestEventAt[e.Job]) {
			latestEventAt[e.Job] = e.Time
		}
	}
	for _, job := range latestSubmitted(snap) {
		if job.Submitted.Sub(latestEventAt[job.Key()]) > clockTolerance {
			text := fmt.Sprintf("version %d submitted", job.Spec.Version)
			changes = append(changes, &cluster.Event{Time: job.Submitted, Subject: job.Key().Subject(), Job: job.Key(), Text: text})
		}
	}
	return NewestFirst(changes)
}

func isRoutine(snap *cluster.Snapshot, e *cluster.Event) bool {
	switch e.Subject.Kind {
	case cluster.KindAlloc, cluster.KindEval, cluster.KindService:
		return !e.IsProblem
	case cluster.KindJob:
		job := snap.Job(e.Job)
		return job != nil && job.ParentID != ""
	default:
		return false
	}
}

// latestSubmitted leaves out stopped jobs, since older servers do not date a stop.
func latestSubmitted(snap *cluster.Snapshot) []*cluster.Job {
	var jobs []*cluster.Job
	for _, job := range snap.Jobs() {
		if job.Spec != nil && job.ParentID == "" && !job.Stop && !job.Submitted.IsZero() && snap.InScope(job.Namespace) {
			jobs = append(jobs, job)
		}
	}
	slices.SortStableFunc(jobs, func(a, b *cluster.Job) int { return b.Submitted.Compare(a.Submitted) })
	return jobs[:min(len(jobs), MaxChanges)]
}

// NewestFirst sorts events in place, and returns at most MaxChanges of them.
func NewestFirst(events []*cluster.Event) []*cluster.Event {
	slices.SortStableFunc(events, func(a, b *cluster.Event) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Seq, a.Seq))
	})
	return events[:min(len(events), MaxChanges)]
}
