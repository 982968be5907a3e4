package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/history"
	"drover/rules"
	"drover/views"
)

// liveState is the present. It goes on while the past is on screen.
type liveState struct {
	snap      *cluster.Snapshot
	diagnosis diagnosis
}

// moment is one time of the past, ready to be shown.
type moment struct {
	at       time.Time
	overview *history.Overview
	gap      *history.Gap      // nil unless the moment lies in one
	snap     *cluster.Snapshot // nil if none is recorded
	result   rules.Result
	counts   views.Counts
	// ownEvents are the findings and actions up to the moment.
	ownEvents []*cluster.Event
}

// momentChangedMsg tells the panes that m.snap is now of another time.
type momentChangedMsg struct{}

// isReplay reports whether the dashboard has only history, and no cluster.
func (m *model) isReplay() bool { return m.source == nil }

// isLive reports whether the present is on screen, and is to stay there.
func (m *model) isLive() bool { return m.past == nil && !m.seeker.isSeeking() }

// isUnrecorded reports whether the moment has no snapshot. m.snap is then of another
// time, and must not be drawn.
func (m *model) isUnrecorded() bool { return m.past != nil && m.past.snap == nil }

// now is the time that is on screen, on the servers' clock.
func (m *model) now() time.Time {
	if m.past != nil {
		return m.past.at.In(m.clock().Location())
	}
	return m.liveNow()
}

// latestTimeOfDay keeps "until:02:04" on the same day when a step goes back past 02:04.
func (m *model) latestTimeOfDay() time.Time {
	halfADayLater := m.now().Add(12 * time.Hour)
	if halfADayLater.Before(m.liveNow()) {
		return halfADayLater
	}
	return m.liveNow()
}

func (m *model) liveNow() time.Time { return m.live.snap.ServerTime(m.clock()) }

// latestShown returns a function, for any goroutine, that gives the snapshot of the time that
// is on screen now: the newest live one, or that of the moment.
func (m *model) latestShown() func() *cluster.Snapshot {
	if m.past == nil {
		return m.source.Latest
	}
	snap := m.snap
	return func() *cluster.Snapshot { return snap }
}

// showMoment puts a moment of the past on screen.
func (m *model) showMoment(past *moment) tea.Cmd {
	m.past = past
	m.momentID++
	m.snap = m.snap.WithScope(m.live.snap.Scope)
	m.diagnosis = diagnosis{}
	if past.snap != nil {
		m.snap = past.snap.WithScope(m.live.snap.Scope)
		m.diagnosis = diagnosis{
			result: past.result, counts: past.counts, namespace: past.snap.Scope, reportCount: 1, hasLoaded: true,
		}
	}
	m.closeLivePanes()
	return m.updatePanes(momentChangedMsg{})
}

// goLive also drops the steps that have yet to be taken.
func (m *model) goLive() tea.Cmd {
	m.seeker.cancel()
	if m.past == nil {
		return nil
	}
	m.past = nil
	m.momentID++
	m.snap = m.live.snap
	m.diagnosis = m.live.diagnosis
	m.openPanes = slices.DeleteFunc(m.openPanes, func(p pane) bool {
		_, isStandIn := p.(*notRecordedPane)
		return isStandIn
	})
	return m.updatePanes(momentChangedMsg{})
}

// closeLivePanes takes what is about the present off the stack.
func (m *model) closeLivePanes() {
	var kept []pane
	for _, p := range m.openPanes {
		switch p := p.(type) {
		case *logPane:
			p.close()
			kept = append(kept, logsNotRecorded(p.title(), p.subject()))
		case *jsonPane:
			p.close()
			kept = append(kept, jsonNotRecorded(p.title(), p.subject()))
		case *directoryPane:
			p.close()
			if p.path == "" {
				kept = append(kept, filesNotRecorded(p.title(), p.subject()))
			}
		case *filePane:
			p.close()
		case *planPane:
			p.close()
		case *progressPane:
		default:
			kept = append(kept, p)
		}
	}
	m.openPanes = kept
}

// pastHeader is nil in the present.
func (m *model) pastHeader() *views.Past {
	if m.past == nil {
		return nil
	}
	past := &views.Past{
		Overview: m.past.overview, Dir: m.seeker.dir, Gap: m.past.gap,
		Present: m.liveNow(), IsLoading: m.seeker.isSlow(m.clock()),
	}
	if !m.isReplay() {
		past.Live = &views.Live{Snap: m.live.snap, Result: m.live.diagnosis.result}
	}
	return past
}

// showsGap reports whether the top pane gives way to the message about a gap.
func (m *model) showsGap() bool {
	switch m.topPane().(type) {
	case *helpPane, *quitPane, *picker, *palette:
		return false
	}
	return m.isUnrecorded()
}

// notRecordedPane stands in for a pane that reads from the cluster.
type notRecordedPane struct {
	name   string
	object cluster.Subject
	why    string
}

func logsNotRecorded(title string, subject cluster.Subject) pane {
	return &notRecordedPane{name: title, object: subject, why: "Logs are not recorded, since they may hold secrets."}
}

func jsonNotRecorded(title string, subject cluster.Subject) pane {
	return &notRecordedPane{name: title, object: subject, why: "JSON is not recorded, since it may hold secrets."}
}

func (p *notRecordedPane) keyScope() keyScope             { return scopeNone }
func (p *notRecordedPane) title() string                  { return p.name }
func (p *notRecordedPane) subject() cluster.Subject       { return p.object }
func (p *notRecordedPane) update(*model, tea.Msg) tea.Cmd { return nil }
func (p *notRecordedPane) move(*model, int)               {}

func (p *notRecordedPane) view(_ *model, f views.Frame) []views.Line {
	return f.EmptyListMessage(p.why + " Press esc to go back.")
}
