package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/logs"
	"drover/nomad"
	"drover/views"
)

const evidenceLines = 3

// evidence shows how the selected allocation last failed, with its last output.
type evidence struct {
	output lookup[failureKey, views.Output]
	// earlier stands in while the output of the same task's next failure is
	// read, so that a restart loop does not flicker.
	earlier *views.Output
}

type failureKey struct {
	allocID, task string
	at            time.Time
}

// failing finds the allocation whose failure tells most about a subject: itself,
// or for a job the last one to fail that has no healthy successor.
func failing(snap *cluster.Snapshot, s cluster.Subject, now time.Time) (found *cluster.Alloc, last cluster.Failure) {
	var allocs []*cluster.Alloc
	if a := snap.Alloc(s.ID); a != nil {
		allocs = append(allocs, a)
	} else if s.Kind == cluster.KindJob {
		allocs = snap.JobAllocs(s.JobKey())
	} else if d := snap.Deployment(s.ID); d != nil {
		allocs = snap.JobAllocs(d.Job())
	}
	for _, a := range allocs {
		over := s.Kind != cluster.KindAlloc && (a.Next != "" || a.Client == cluster.ClientComplete)
		if f, failed := a.LastFailure(); failed && !over && f.Current(now) && (found == nil || f.Event.Time.After(last.Event.Time)) {
			found, last = a, f
		}
	}
	return found, last
}

func (e *evidence) update(m *model, msg tea.Msg) tea.Cmd {
	var key failureKey
	a, failure := failing(m.snap, m.detailed(), m.snap.Now(m.clock()))
	if a != nil && failure.ProcessRan() {
		key = failureKey{a.ID, failure.Task.Name, failure.Event.Time}
	}
	if was := e.output.key; was.allocID != key.allocID || was.task != key.task {
		e.earlier = nil
	} else if e.output.answer != nil {
		e.earlier = e.output.answer
	}
	client, source := m.client, m.source
	return e.output.update(m, msg, key, func(ctx context.Context) (views.Output, time.Duration) {
		for _, stream := range []cluster.Stream{cluster.Stderr, cluster.Stdout} {
			switch lines, err := logs.LastLines(ctx, client, a, key.task, stream, evidenceLines); {
			case nomad.IsDenied(err):
				return views.Output{Missing: logs.Unreadable(source.Latest(), a, "logs", err)}, 0
			case err != nil:
				return views.Output{Missing: logs.Unreadable(source.Latest(), a, "logs", err)}, lookupRetry
			case len(lines) > 0:
				return views.Output{Stream: stream, Lines: lines}, untilFlushed(source.Latest(), key.at)
			}
		}
		return views.Output{Missing: "It wrote nothing to stderr or stdout."}, untilFlushed(source.Latest(), key.at)
	})
}

// untilFlushed asks for one more read of a fresh failure, whose last words may
// not have reached the log file yet.
func untilFlushed(snap *cluster.Snapshot, failed time.Time) time.Duration {
	const flush = 2 * time.Second
	if snap.Now(time.Now()).Sub(failed).Abs() < flush {
		return flush
	}
	return 0
}

func (e *evidence) lines(f views.Frame, subject cluster.Subject) []views.Line {
	a, failure := failing(f.Snap, subject, f.Now)
	if a == nil {
		return nil
	}
	var output *views.Output
	if key := e.output.key; key.allocID == a.ID && key.task == failure.Task.Name {
		if output = e.output.answer; output == nil {
			output = e.earlier
		}
	}
	whose := ""
	if subject.ID != a.ID {
		whose = a.Name
	}
	return f.Evidence(failure, whose, output)
}
