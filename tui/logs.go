package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/search"
	"drover/theme"
	"drover/views"
	"drover/watch"
)

const scopeLogs scope = "In logs"

// logPace spaces out redraws, however fast a task writes.
const logPace = 100 * time.Millisecond

var streamChoices = [][]cluster.Stream{{cluster.Stdout, cluster.Stderr}, {cluster.Stderr}, {cluster.Stdout}}

// logPane follows the logs of an allocation, or the merged logs of several.
type logPane struct {
	pager
	choice watch.LogChoice
	// chosenTask is false while the pane picks the most telling task by itself.
	chosenTask bool

	follower *watch.Follower
	ctx      context.Context // the follower's
	cancel   context.CancelFunc
	latest   *watch.Logs // nil until the follower has looked
	shown    logText     // stays behind latest while paused
}

type logsMsg struct {
	from *watch.Follower
	logs *watch.Logs
}

// logText is a document of log lines.
type logText struct {
	dropped     int
	lines       []cluster.LogLine
	labelWidth  int
	bothStreams bool
}

func (t logText) bounds() (first, end int) { return t.dropped, t.dropped + len(t.lines) }

func (t logText) matches(n int, words search.Words) bool {
	line := t.lines[n-t.dropped]
	return words.Match(line.Source.Label, line.Text)
}

func (t logText) passage(f views.Frame, n int) views.Passage {
	return f.LogLine(t.lines[n-t.dropped], t.labelWidth, t.bothStreams)
}

func logKeys() []binding {
	return append([]binding{
		{keys: keys("e"), label: "stream", help: "Show stdout and stderr, only stderr, or only stdout", run: on((*logPane).nextStreams)},
		{keys: keys("T"), label: "task", help: "Show the next task, and then all of them", run: on((*logPane).nextTask), disabled: on((*logPane).whyNoTasks)},
		{keys: keys("S"), label: "save", help: "Save the lines that pass the filter to a new file", run: on((*logPane).askSave)},
		{keys: keys("H"), help: "Load again, with all the history that fits", run: on((*logPane).loadHistory)},
	}, chainKeys()...)
}

// openLogs is l: on marked rows, it merges their logs.
func (m *model) openLogs() tea.Cmd {
	var subjects []cluster.Subject
	for _, target := range m.targets() {
		if s := m.owner(target); s.ID != "" && !slices.Contains(subjects, s) {
			subjects = append(subjects, s)
		}
	}
	if len(subjects) == 0 {
		m.warn("Only allocations, jobs and nodes have logs.")
		return nil
	}
	p := &logPane{pager: newPager(m, true), choice: watch.LogChoice{Subjects: subjects, Streams: streamChoices[0]}}
	m.push(p)
	return p.restart(m)
}

// restart reads the logs afresh after the choice has changed.
func (p *logPane) restart(m *model) tea.Cmd {
	p.close()
	if a := p.alloc(m); a != nil && !p.chosenTask {
		p.choice.Task = m.snap.TellingTask(a)
	}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	p.follower, p.latest = watch.FollowLogs(p.ctx, m.client, m.snap, p.choice), nil
	p.shown, p.following, p.current = logText{bothStreams: len(p.choice.Streams) > 1}, true, noLine
	p.replace(p.shown)
	return p.await(0)
}

func (p *logPane) await(after time.Duration) tea.Cmd {
	ctx, follower, prev := p.ctx, p.follower, p.latest
	return func() tea.Msg {
		if !pause(ctx, after) {
			return nil
		}
		logs, err := follower.Next(ctx, prev)
		if err != nil {
			return nil
		}
		return logsMsg{follower, logs}
	}
}

// pause waits, and reports whether ctx lasted that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (p *logPane) close() {
	if p.cancel != nil {
		p.cancel()
	}
}

func (p *logPane) scope() scope { return scopeLogs }

func (p *logPane) title() string {
	if n := len(p.choice.Subjects); n > 1 {
		return fmt.Sprintf("logs of %d marked", n)
	}
	return "logs of " + p.choice.Subjects[0].Name
}

func (p *logPane) subject() cluster.Subject {
	if len(p.choice.Subjects) > 1 {
		return cluster.Subject{}
	}
	return p.choice.Subjects[0]
}

// alloc is the one allocation in view, or nil.
func (p *logPane) alloc(m *model) *cluster.Alloc {
	id, _ := p.choice.Alone()
	return m.snap.Alloc(id)
}

func (p *logPane) turnTo(m *model, a *cluster.Alloc) tea.Cmd {
	p.choice.Subjects = []cluster.Subject{a.Subject()}
	p.chosenTask = p.choice.AllTasks || p.chosenTask && slices.Contains(m.snap.TaskNames(a), p.choice.Task)
	return p.restart(m)
}

func (p *logPane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case snapshotMsg:
		// A prestart task is the most telling only until the main one has started.
		if a := p.alloc(m); a != nil && !p.chosenTask && len(p.shown.lines) == 0 && p.choice.Task != m.snap.TellingTask(a) {
			return p.restart(m)
		}
		p.follower.Track(m.snap)
	case logsMsg:
		if msg.from == p.follower {
			p.latest = msg.logs
			p.catchUp()
			return p.await(logPace)
		}
	}
	return nil
}

// catchUp shows the latest lines, unless the reader has paused: at thousands of
// lines a second, the buffer would soon drop the ones in view.
func (p *logPane) catchUp() {
	if p.latest == nil || !p.following {
		return
	}
	_, end := p.shown.bounds()
	p.shown.dropped, p.shown.lines = p.latest.Dropped, p.latest.Lines
	var last *cluster.LogSource
	for _, line := range p.shown.lines[max(end-p.shown.dropped, 0):] {
		if line.Source != last {
			last, p.shown.labelWidth = line.Source, max(p.shown.labelWidth, views.Width(line.Source.Label))
		}
	}
	p.extend(p.shown)
}

func (p *logPane) move(m *model, n int) {
	p.pager.move(m, n)
	p.catchUp()
}

func (p *logPane) nextStreams(m *model) tea.Cmd {
	now := slices.IndexFunc(streamChoices, func(s []cluster.Stream) bool { return slices.Equal(s, p.choice.Streams) })
	p.choice.Streams = streamChoices[(now+1)%len(streamChoices)]
	return p.restart(m)
}

func (p *logPane) loadHistory(m *model) tea.Cmd {
	p.choice.History = true
	return p.restart(m)
}

// tasks lists the names of the tasks of every allocation chosen.
func (p *logPane) tasks(m *model) (names []string) {
	if p.latest != nil {
		return p.latest.TaskNames
	}
	if a := p.alloc(m); a != nil {
		return m.snap.TaskNames(a)
	}
	return nil
}

func (p *logPane) whyNoTasks(m *model) string {
	if len(p.tasks(m)) < 2 {
		return "There is no other task."
	}
	return ""
}

func (p *logPane) nextTask(m *model) tea.Cmd {
	names := p.tasks(m)
	next := slices.Index(names, p.choice.Task) + 1
	p.choice.Task, p.choice.AllTasks, p.chosenTask = "", next == len(names), true
	if !p.choice.AllTasks {
		p.choice.Task = names[next]
	}
	return p.restart(m)
}

func (p *logPane) caption(*model) views.Line {
	switch _, end := p.shown.bounds(); {
	case p.latest == nil:
		return nil
	case !p.following:
		words := "paused"
		if n := p.latest.Dropped + len(p.latest.Lines) - end; n > 0 {
			words += ", " + cluster.Count(n, "new line")
		}
		return views.Text(theme.Warning, words).Add(theme.Dim, " (G follows)")
	case p.latest.Open > 0 && p.latest.Open > p.latest.Broken:
		return views.Text(theme.Good, "following")
	case p.latest.Open > 0:
		return views.Text(theme.Warning, "retrying")
	}
	return nil
}

func (p *logPane) view(m *model, f views.Frame) []views.Line {
	head := []views.Line{f.Spread(p.selection(m, f), views.Join(p.state(f), views.Spaces(1)))}
	if a := p.alloc(m); a != nil && (a.Terminal() || a.Next != "" || m.snap.Predecessor(a) != nil) {
		head = append(head, f.Dotted(views.Text(theme.Dim, " This one is "+string(a.Client)), f.Chain(a)))
	}
	if p.latest == nil {
		return p.draw(f, head, "Reading the logs"+f.Theme.Ellipsis)
	}
	const mostRemarks = 3
	remarks := p.remarks()
	for _, remark := range remarks[:min(len(remarks), mostRemarks)] {
		lines := f.Notice(theme.Warning, remark)
		head = append(head, lines[:min(len(lines), mostRemarks)]...)
	}
	return p.draw(f, head, p.whyEmpty(f))
}

// selection says whose logs these are.
func (p *logPane) selection(m *model, f views.Frame) views.Line {
	var whose, tasks views.Line
	if a := p.alloc(m); a != nil {
		whose = views.Plain(cluster.ShortID(a.ID) + " on " + a.NodeName)
	} else if _, alone := p.choice.Alone(); !alone && p.latest != nil {
		whose = views.Plain(cluster.Count(p.latest.Tasks, "task"))
	}
	switch names := p.tasks(m); {
	case len(names) == 1:
		tasks = views.Text(theme.Accent, names[0])
	case p.choice.AllTasks:
		tasks = f.Choices(append(slices.Clip(names), "all"), len(names), f.Width/2)
	case p.choice.Task != "":
		tasks = f.Choices(append(slices.Clip(names), "all"), slices.Index(names, p.choice.Task), f.Width/2)
	}
	return views.Join(views.Spaces(1), f.Dotted(whose, views.Streams(p.choice.Streams), tasks))
}

func (p *logPane) remarks() (remarks []string) {
	if n := p.latest.LeftOut; n > 0 {
		how := "Mark allocations to pick others."
		if len(p.choice.Streams) > 1 {
			how = "Press e to follow twice as many, or mark allocations."
		}
		remarks = append(remarks, fmt.Sprintf("%d of %d tasks are left out: drover reads at most %d logs at once. %s", n, p.latest.Tasks, watch.MaxLogStreams, how))
	}
	return append(remarks, p.latest.Trouble...)
}

func (p *logPane) whyEmpty(f views.Frame) string {
	id, alone := p.choice.Alone()
	switch logs := p.latest; {
	case len(logs.Trouble) > 0:
		return ""
	case logs.Pending > 0:
		return "Reading the logs" + f.Theme.Ellipsis
	case alone && f.Snap.Alloc(id) == nil:
		return "Nomad has garbage-collected this allocation, so its logs are gone."
	case logs.Tasks == 0:
		return "There is no allocation to read logs from. New ones join as they start."
	case logs.Open > 0:
		return "Nothing has been written yet."
	}
	return "Nothing was written."
}
