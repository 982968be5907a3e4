package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/clock"
	"drover/cluster"
	"drover/logs"
	"drover/search"
	"drover/views"
)

const scopeLogs keyScope = "In logs"

// logRedrawInterval spaces out redraws, however fast a task writes.
const logRedrawInterval = 100 * time.Millisecond

var streamChoices = [][]cluster.LogStream{{cluster.Stdout, cluster.Stderr}, {cluster.Stderr}, {cluster.Stdout}}

// logPane follows the logs of an allocation, or the merged logs of several.
type logPane struct {
	pager
	choice logs.Choice
	// taskChosenByOperator is false while the pane picks the most telling task by itself.
	taskChosenByOperator bool

	follower      *logs.Follower
	ctx           context.Context // the follower's
	cancel        context.CancelFunc
	latest        *logs.State // nil until the follower has looked
	shownDocument logDocument // stays behind latest while paused
}

type logsMsg struct {
	follower *logs.Follower
	state    *logs.State
}

// logDocument is the log lines in the pager.
type logDocument struct {
	dropped     int // lines before the first
	lines       []cluster.LogLine
	labelWidth  int
	bothStreams bool
}

func (d logDocument) bounds() (first, end int) { return d.dropped, d.dropped + len(d.lines) }

func (d logDocument) matches(n int, words search.TextQuery) bool {
	line := d.lines[n-d.dropped]
	return words.Matches(line.Source.Label, line.Text)
}

func (d logDocument) passage(f views.Frame, n int) views.PagerLine {
	return f.LogLine(d.lines[n-d.dropped], d.labelWidth, d.bothStreams)
}

func logKeys() []binding {
	return append([]binding{
		{
			keys: keys("e"), footerLabel: "stream", help: "Show stdout and stderr, only stderr, or only stdout",
			run: onTopPane((*logPane).nextStreams),
		},
		{
			keys: keys("T"), footerLabel: "task", help: "Show the next task, and then all of them",
			run: onTopPane((*logPane).nextTask), whyDisabled: onTopPane((*logPane).whyNoTasks),
		},
		{
			keys: keys("S"), footerLabel: "save", help: "Save the lines that pass the filter to a new file",
			run: onTopPane((*logPane).promptSave),
		},
		{keys: keys("H"), help: "Load again, with all the history that fits", run: onTopPane((*logPane).loadHistory)},
	}, replacementKeys()...)
}

// openLogs is l: on marked rows, it merges their logs.
func (m *model) openLogs() tea.Cmd {
	var subjects []cluster.Subject
	for _, target := range m.targets() {
		if s := m.allocNodeOrJob(target); s.ID != "" && !slices.Contains(subjects, s) {
			subjects = append(subjects, s)
		}
	}
	if len(subjects) == 0 {
		m.showWarning("Only allocations, jobs and nodes have logs.")
		return nil
	}
	p := &logPane{pager: newPager(m, true), choice: logs.Choice{Subjects: subjects, Streams: streamChoices[0]}}
	if m.past != nil {
		m.pushPane(logsNotRecorded(p.title(), p.subject()))
		return nil
	}
	// Only one at a time, or a way through other panes would multiply the connections.
	m.openPanes = slices.DeleteFunc(m.openPanes, func(p pane) bool {
		old, ok := p.(*logPane)
		if ok {
			old.close()
		}
		return ok
	})
	m.pushPane(p)
	return p.restart(m)
}

// restart reads the logs afresh after the choice has changed.
func (p *logPane) restart(m *model) tea.Cmd {
	p.close()
	if a := p.alloc(m); a != nil && !p.taskChosenByOperator {
		p.choice.Task = m.snap.MostRelevantTask(a)
	}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	p.follower = logs.Follow(p.ctx, m.fetcher, m.snap, p.choice)
	p.latest = nil
	p.shownDocument = logDocument{bothStreams: len(p.choice.Streams) > 1}
	p.followEnd()
	p.replaceDocument(p.shownDocument)
	return p.awaitLogs(0)
}

func (p *logPane) awaitLogs(after time.Duration) tea.Cmd {
	ctx := p.ctx
	follower := p.follower
	previous := p.latest
	return func() tea.Msg {
		if clock.Sleep(ctx, after) != nil {
			return nil
		}
		state, err := follower.Next(ctx, previous)
		if err != nil {
			return nil
		}
		return logsMsg{follower: follower, state: state}
	}
}

func (p *logPane) close() {
	if p.cancel != nil {
		p.cancel()
	}
}

func (p *logPane) keyScope() keyScope { return scopeLogs }

func (p *logPane) title() string {
	if n := len(p.choice.Subjects); n > 1 {
		return fmt.Sprintf("logs of %d marked", n)
	}
	return "logs of " + p.choice.Subjects[0].ShownName()
}

func (p *logPane) subject() cluster.Subject {
	if len(p.choice.Subjects) > 1 {
		return cluster.Subject{}
	}
	return p.choice.Subjects[0]
}

// alloc is the one allocation in view, or nil.
func (p *logPane) alloc(m *model) *cluster.Alloc {
	id, _ := p.choice.SingleAlloc()
	return m.snap.Alloc(id)
}

func (p *logPane) switchToAlloc(m *model, a *cluster.Alloc) tea.Cmd {
	p.choice.Subjects = []cluster.Subject{a.Subject()}
	if !p.choice.AllTasks && !slices.Contains(m.snap.TaskNames(a), p.choice.Task) {
		p.taskChosenByOperator = false
	}
	return p.restart(m)
}

func (p *logPane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case snapshotMsg:
		// A prestart task is the most telling only until the main one has started.
		a := p.alloc(m)
		maySwitchTask := a != nil && !p.taskChosenByOperator && len(p.shownDocument.lines) == 0
		if maySwitchTask && p.choice.Task != m.snap.MostRelevantTask(a) {
			return p.restart(m)
		}
		p.follower.SetSnapshot(m.snap)
	case logsMsg:
		if msg.follower == p.follower {
			p.latest = msg.state
			p.showLatest()
			return p.awaitLogs(logRedrawInterval)
		}
	}
	return nil
}

// showLatest shows the latest lines, unless the reader has paused: at thousands of
// lines a second, the buffer would soon drop the ones in view.
func (p *logPane) showLatest() {
	if p.latest == nil || !p.isFollowing {
		return
	}
	_, end := p.shownDocument.bounds()
	p.shownDocument.dropped = p.latest.DroppedLines
	p.shownDocument.lines = p.latest.Lines
	var last *cluster.LogSource
	for _, line := range p.shownDocument.lines[max(end-p.shownDocument.dropped, 0):] {
		if line.Source != last {
			last = line.Source
			p.shownDocument.labelWidth = max(p.shownDocument.labelWidth, views.Width(line.Source.Label))
		}
	}
	p.extendDocument(p.shownDocument)
}

func (p *logPane) move(m *model, n int) {
	p.pager.move(m, n)
	p.showLatest()
}

func (p *logPane) nextStreams(m *model) tea.Cmd {
	current := slices.IndexFunc(streamChoices, func(streams []cluster.LogStream) bool {
		return slices.Equal(streams, p.choice.Streams)
	})
	p.choice.Streams = streamChoices[(current+1)%len(streamChoices)]
	return p.restart(m)
}

func (p *logPane) loadHistory(m *model) tea.Cmd {
	p.choice.FullHistory = true
	return p.restart(m)
}

// taskNames lists the names of the tasks of every allocation chosen.
func (p *logPane) taskNames(m *model) []string {
	if p.latest != nil {
		return p.latest.TaskNames
	}
	if a := p.alloc(m); a != nil {
		return m.snap.TaskNames(a)
	}
	return nil
}

func (p *logPane) whyNoTasks(m *model) string {
	if len(p.taskNames(m)) < 2 {
		return "There is no other task."
	}
	return ""
}

func (p *logPane) nextTask(m *model) tea.Cmd {
	names := p.taskNames(m)
	next := slices.Index(names, p.choice.Task) + 1
	p.taskChosenByOperator = true
	p.choice.AllTasks = next == len(names)
	p.choice.Task = ""
	if !p.choice.AllTasks {
		p.choice.Task = names[next]
	}
	return p.restart(m)
}
