package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/nomad"
	"drover/theme"
	"drover/views"
	"drover/watch"
)

const (
	// cursorRest is how long the cursor must stay on a row before its node is asked anything.
	cursorRest    = 150 * time.Millisecond
	evidenceLines = 3
	evidenceRetry = 5 * time.Second
	usagePace     = 2 * time.Second
)

// A lookup keeps asking about one key, until the key changes. It holds only an
// answer to the current key, so nothing shows under the wrong row.
type lookup[K comparable, V any] struct {
	key    K // zero for none
	answer *V
	ctx    context.Context
	cancel context.CancelFunc
	// ask also says when to ask again, with 0 for never.
	ask func(context.Context) (V, time.Duration)
}

type answerMsg[V any] struct {
	ctx    context.Context // the question's
	answer V
	again  time.Duration
}

func (l *lookup[K, V]) update(m *model, msg tea.Msg, key K, ask func(context.Context) (V, time.Duration)) tea.Cmd {
	var none K
	l.ask = ask
	if key != l.key {
		if l.cancel != nil {
			l.cancel()
		}
		if l.key, l.answer, l.ctx, l.cancel = key, nil, nil, nil; key == none {
			return nil
		}
		l.ctx, l.cancel = context.WithCancel(m.ctx)
		return l.after(cursorRest)
	}
	if msg, ok := msg.(answerMsg[V]); ok && msg.ctx == l.ctx {
		if l.answer = &msg.answer; msg.again > 0 {
			return l.after(msg.again)
		}
	}
	return nil
}

func (l *lookup[K, V]) after(d time.Duration) tea.Cmd {
	ctx, ask := l.ctx, l.ask
	return func() tea.Msg {
		if !pause(ctx, d) {
			return nil
		}
		answer, again := ask(ctx)
		return answerMsg[V]{ctx, answer, again}
	}
}

// detailed is the subject whose detail is in view, or zero.
func (m *model) detailed() cluster.Subject {
	switch top := m.top().(type) {
	case table, *detailPane:
		return top.subject()
	}
	return cluster.Subject{}
}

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
func failing(snap *cluster.Snapshot, s cluster.Subject) (found *cluster.Alloc, last cluster.Failure) {
	var allocs []*cluster.Alloc
	if a := snap.Alloc(s.ID); a != nil {
		allocs = append(allocs, a)
	} else if s.Kind == cluster.KindJob {
		allocs = snap.JobAllocs(jobKey(s))
	} else if d := snap.Deployment(s.ID); d != nil {
		allocs = snap.JobAllocs(d.Job())
	}
	for _, a := range allocs {
		over := s.Kind != cluster.KindAlloc && (a.Next != "" || a.Client == cluster.ClientComplete)
		if f, failed := a.LastFailure(); failed && !over && (found == nil || f.Event.Time.After(last.Event.Time)) {
			found, last = a, f
		}
	}
	return found, last
}

func (e *evidence) update(m *model, msg tea.Msg) tea.Cmd {
	var key failureKey
	a, failure := failing(m.snap, m.detailed())
	if a != nil && failure.Event.Type == cluster.TaskTerminated {
		key = failureKey{a.ID, failure.Task.Name, failure.Event.Time}
	}
	if was := e.output.key; was.allocID != key.allocID || was.task != key.task {
		e.earlier = nil
	} else if e.output.answer != nil {
		e.earlier = e.output.answer
	}
	client, snap := m.client, m.snap
	return e.output.update(m, msg, key, func(ctx context.Context) (views.Output, time.Duration) {
		for _, stream := range []cluster.Stream{cluster.Stderr, cluster.Stdout} {
			switch lines, err := watch.LastLines(ctx, client, a, key.task, stream, evidenceLines); {
			case nomad.IsDenied(err):
				return views.Output{Missing: watch.Unreadable(snap, a, "logs", err)}, 0
			case err != nil:
				return views.Output{Missing: watch.Unreadable(snap, a, "logs", err)}, evidenceRetry
			case len(lines) > 0:
				return views.Output{Stream: stream, Lines: lines}, untilFlushed(snap, key.at)
			}
		}
		return views.Output{Missing: "It wrote nothing to stderr or stdout."}, untilFlushed(snap, key.at)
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
	a, failure := failing(f.Snap, subject)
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

// usage shows what the selected allocation consumes.
type usage struct{ reading lookup[string, usageReading] }

type usageReading struct {
	tasks   []cluster.TaskUsage
	missing string
}

func (u *usage) update(m *model, msg tea.Msg) tea.Cmd {
	var key string
	a := m.snap.Alloc(m.detailed().ID)
	if a != nil && a.Live() && m.snap.Link.Current() {
		key = a.ID
	}
	client, snap := m.client, m.snap
	return u.reading.update(m, msg, key, func(ctx context.Context) (usageReading, time.Duration) {
		// Without a limit, a node that hangs would leave old figures looking live.
		ctx, cancel := context.WithTimeout(ctx, evidenceRetry)
		defer cancel()
		tasks, err := client.Usage(ctx, a)
		if err != nil {
			return usageReading{missing: watch.Unreadable(snap, a, "usage figures", err)}, evidenceRetry
		}
		return usageReading{tasks: tasks}, usagePace
	})
}

func (u *usage) lines(f views.Frame, subject cluster.Subject) []views.Line {
	a, reading := f.Snap.Alloc(subject.ID), u.reading.answer
	switch {
	case a == nil || reading == nil || u.reading.key != a.ID:
		return nil
	case reading.missing != "":
		return []views.Line{views.Text(theme.Dim, reading.missing)}
	}
	return f.Usage(a, reading.tasks)
}
