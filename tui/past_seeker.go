package tui

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/history"
	"drover/rules"
	"drover/views"
)

// slowSeek is how long a step may take before the screen says that it is loading.
const slowSeek = 150 * time.Millisecond

// seeker moves through history off the UI goroutine, one seek at a time. The keys
// that come meanwhile are taken together in the next one.
type seeker struct {
	dir    string          // empty if history is off
	reader *history.Reader // nil until it is needed; a running seek owns it

	steps     []timeStep // not yet begun
	isRunning bool
	isDropped bool // the running seek's result is no longer wanted
	startedAt time.Time
}

// seekMsg is the result of a seek.
type seekMsg struct {
	reader *history.Reader
	moment *moment // nil if no step could be taken
	note   string  // about the last step
	err    error   // why the last step could not be taken
}

func (s *seeker) isSeeking() bool { return s.isRunning && !s.isDropped || len(s.steps) > 0 }

func (s *seeker) isSlow(now time.Time) bool { return s.isSeeking() && now.Sub(s.startedAt) >= slowSeek }

func (s *seeker) cancel() {
	s.steps = nil
	s.isDropped = true
}

// step moves in time, after any steps that are under way.
func (m *model) step(step timeStep) tea.Cmd {
	m.seeker.steps = append(m.seeker.steps, step)
	return m.startSeek()
}

func (m *model) startSeek() tea.Cmd {
	s := &m.seeker
	if s.isRunning || len(s.steps) == 0 {
		return nil
	}
	run := m.newSeek()
	ctx := m.ctx
	steps := s.steps
	s.steps = nil
	s.isRunning = true
	s.isDropped = false
	s.startedAt = m.clock()
	return tea.Batch(
		func() tea.Msg { return run.take(ctx, steps) },
		tea.Tick(slowSeek, func(time.Time) tea.Msg { return redrawMsg{} }),
	)
}

func (m *model) newSeek() *seek {
	run := &seek{
		dir: m.seeker.dir, reader: m.seeker.reader, at: m.now(), isFromLive: m.past == nil,
		scope: m.live.snap.Scope, options: m.ruleOptions, ownEvents: m.ownEvents.events, liveSince: m.liveSince,
	}
	// What the operator mutes now was not hidden then.
	run.options.Muted = rules.Muted{}
	return run
}

func (m *model) finishSeek(msg seekMsg) tea.Cmd {
	s := &m.seeker
	s.reader = msg.reader
	s.isRunning = false
	if s.isDropped {
		return m.startSeek()
	}
	var cmd tea.Cmd
	if msg.moment != nil {
		cmd = m.showMoment(msg.moment)
	}
	if msg.err != nil {
		m.showWarning(msg.err.Error())
	} else if msg.note != "" {
		m.showMessage(msg.note)
	}
	return tea.Batch(cmd, m.startSeek())
}

// seek is one run of steps. It holds nothing of the model that may change.
type seek struct {
	dir        string
	reader     *history.Reader
	at         time.Time
	isFromLive bool
	note       string

	scope     string
	options   rules.Options
	ownEvents []*cluster.Event
	liveSince time.Time // zero in a replay
}

// seekError is a sentence for the operator.
type seekError string

func (e seekError) Error() string { return string(e) }

func (s *seek) take(ctx context.Context, steps []timeStep) seekMsg {
	if s.isFromLive || s.reader == nil {
		if err := s.refresh(); err != nil {
			return seekMsg{reader: s.reader, err: err}
		}
	}
	var msg seekMsg
	hasMoved := false
	for _, step := range steps {
		s.note = ""
		msg.err = step(s)
		hasMoved = hasMoved || msg.err == nil
	}
	if hasMoved {
		msg.moment = s.load()
		s.reader.ReadAhead(ctx, s.at)
	}
	msg.reader = s.reader
	msg.note = s.note
	return msg
}

// refresh takes in what has been recorded since. It reads the growing segment again,
// so a step does it only when it runs off the end.
func (s *seek) refresh() (err error) {
	if s.reader == nil {
		s.reader, err = history.Open(s.dir)
	} else {
		err = s.reader.Refresh()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return seekError("Cannot read history: " + err.Error())
	}
	overview := s.reader.Overview()
	switch {
	case !overview.IsEmpty():
		return nil
	case len(overview.Damage) > 0:
		return seekError("Cannot read history: " + overview.Damage[0])
	}
	return seekError("Nothing has been recorded yet.")
}

// load judges the moment by today's rules, at its own time.
func (s *seek) load() *moment {
	snap := s.reader.At(s.at)
	past := &moment{at: s.at, overview: s.reader.Overview()} // which may just have learnt of damage
	past.gap = gapAt(past.overview, s.at, snap != nil)
	if snap == nil {
		return past
	}
	past.snap = snap.WithScope(s.scope)
	past.result = rules.Evaluate(past.snap, s.at, s.options)
	past.counts = views.Count(past.snap)
	past.ownEvents = s.ownEventsUntil(past)
	return past
}

// gapAt is nil for a recorded time at which drover could see.
func gapAt(o *history.Overview, t time.Time, isRecorded bool) *history.Gap {
	for _, gap := range o.Gaps {
		isBlind := gap.WhyBlind != ""
		if isBlind == isRecorded && gap.Contains(t) && (t.Before(gap.To) || t.Equal(o.To)) {
			return &gap
		}
	}
	switch {
	case isRecorded:
		return nil
	case t.Before(o.From): // its segment has just been removed, or found damaged
		return &history.Gap{Span: history.Span{From: t, To: o.From}}
	case o.IsEmpty():
		return &history.Gap{Span: history.Span{From: t, To: t}}
	}
	return &history.Gap{Span: history.Span{From: o.To, To: t}}
}

// ownEventsUntil gives this dashboard's own events up to a moment. For the time before
// it started, it makes one of each finding that history has.
func (s *seek) ownEventsUntil(past *moment) []*cluster.Event {
	var recorded []history.FindingSpan
	for _, f := range past.overview.Findings {
		if !f.From.After(past.at) && (s.liveSince.IsZero() || f.From.Before(s.liveSince)) {
			recorded = append(recorded, f)
		}
	}
	var own ownEvents
	for _, f := range recorded[max(len(recorded)-cluster.MaxEvents, 0):] {
		own.add(cluster.Event{
			Time: f.From, Subject: f.Subject, Job: jobOf(past.snap, f.Subject), IsProblem: true,
			Text: "found: " + titleOf(f.Finding) + " (" + f.Severity.String() + ")",
		})
	}
	isLater := func(e *cluster.Event) bool { return e.Time.After(past.at) }
	return append(own.events, slices.DeleteFunc(slices.Clone(s.ownEvents), isLater)...)
}

func titleOf(f history.Finding) string {
	return (&rules.Finding{Rule: f.Rule, Severity: f.Severity}).Title()
}
