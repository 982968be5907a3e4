package tui

import (
	"cmp"
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/logs"
	"drover/nomad"
	"drover/views"
)

// logFlushDelay is how long a task's last output may take to reach its log file.
const logFlushDelay = 2 * time.Second

// failureSection shows how the selected allocation last failed, with what it logged about that.
type failureSection struct {
	output lookup[failureKey, views.LogTail]
	// previousOutput stands in while the output of the same task's next failure is
	// read, so that a restart loop does not flicker.
	previousOutput *views.LogTail
}

type failureKey struct {
	allocID  string
	task     string
	failedAt time.Time
}

// latestFailure finds the allocation whose failure tells most about a subject:
// itself, or for a job the last one to fail that has not been replaced. It may be nil.
func latestFailure(snap *cluster.Snapshot, s cluster.Subject, now time.Time) (*cluster.Alloc, cluster.Failure) {
	var allocs []*cluster.Alloc
	if a := snap.Alloc(s.ID); a != nil {
		allocs = append(allocs, a)
	} else if s.Kind == cluster.KindJob {
		allocs = snap.JobAllocs(s.JobKey())
	} else if d := snap.Deployment(s.ID); d != nil {
		allocs = snap.JobAllocs(d.JobKey())
	}
	var found *cluster.Alloc
	var latest cluster.Failure
	for _, a := range allocs {
		replacedOrComplete := a.NextID != "" || a.ClientStatus == cluster.ClientComplete
		if replacedOrComplete && s.Kind != cluster.KindAlloc {
			continue
		}
		failure, failed := a.LastFailure()
		if !failed || !failure.IsCurrent(now) {
			continue
		}
		if found == nil || failure.Event.Time.After(latest.Event.Time) {
			found = a
			latest = failure
		}
	}
	return found, latest
}

func (s *failureSection) update(m *model, msg tea.Msg) tea.Cmd {
	var key failureKey
	a, failure := latestFailure(m.snap, m.detailSubject(), m.now())
	if a != nil && failure.ProcessRan() && m.past == nil {
		key = failureKey{allocID: a.ID, task: failure.Task.Name, failedAt: failure.Event.Time}
	}
	if s.isFor(key.allocID, key.task) {
		s.previousOutput = cmp.Or(s.output.value, s.previousOutput)
	} else {
		s.previousOutput = nil
	}
	return s.output.update(m, msg, key, m.fetchExcerpt(a, key))
}

func (s *failureSection) isFor(allocID, task string) bool {
	return s.output.key.allocID == allocID && s.output.key.task == task
}

// fetchExcerpt reads the lines of a failed task's logs that tell most.
func (m *model) fetchExcerpt(a *cluster.Alloc, key failureKey) fetchFunc[views.LogTail] {
	fetcher := m.fetcher
	source := m.source
	clock := m.clock
	return func(ctx context.Context) (views.LogTail, time.Duration) {
		excerpt, err := logs.ReadExcerpt(ctx, fetcher, a, key.task)
		if err != nil {
			unreadable := views.LogTail{WhyMissing: logs.WhyUnreadable(source.Latest(), a, "logs", err)}
			if nomad.IsDenied(err) {
				return unreadable, 0
			}
			return unreadable, lookupRetryInterval
		}
		output := views.LogTail{WhyMissing: "It wrote nothing to stderr or stdout."}
		if excerpt.Line != "" {
			output = views.LogTail{Stream: excerpt.Stream, Lines: append(excerpt.Before, excerpt.Line)}
		}
		sinceFailure := source.Latest().ServerTime(clock()).Sub(key.failedAt).Abs()
		if sinceFailure < logFlushDelay {
			return output, logFlushDelay
		}
		return output, 0
	}
}

func (s *failureSection) lines(f views.Frame, subject cluster.Subject) []views.Line {
	a, failure := latestFailure(f.Snap, subject, f.Now)
	if a == nil {
		return nil
	}
	var output *views.LogTail
	if f.IsPast {
		output = &views.LogTail{WhyMissing: "Its logs are not recorded."}
	} else if s.isFor(a.ID, failure.Task.Name) {
		output = cmp.Or(s.output.value, s.previousOutput)
	}
	var allocName string
	if subject.ID != a.ID {
		allocName = a.ShownName()
	}
	return f.TaskFailure(failure, allocName, output)
}
