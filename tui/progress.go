package tui

import (
	"fmt"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/human"
	"drover/theme"
	"drover/views"
)

const (
	scopeProgress scope = "In an action's progress"
	scopeQuit     scope = "When quitting while an action runs"
)

// runs is the actions started from this dashboard, oldest first.
type runs struct {
	// mu guards changes to list against Run, which reads it at exit even if the
	// UI goroutine is stuck on the terminal.
	mu   sync.Mutex
	list []*run
}

type run struct {
	*actions.Run
	progress *actions.Progress
	seen     bool // how it ended has been on screen in full
}

type progressMsg struct {
	run      *run
	progress *actions.Progress
}

func (rs *runs) active() []*run {
	return slices.DeleteFunc(slices.Clone(rs.list), func(r *run) bool { return r.Latest().Finished() })
}

// notable is the newest run worth a line on every screen: one under way, one
// that has just succeeded, or one that went wrong and has not been looked at.
func (rs *runs) notable(now time.Time) (newest *run, others int) {
	for _, r := range rs.list {
		p := r.progress
		if !p.Finished() || !r.seen && (p.Outcome != actions.Verified || now.Sub(p.Ended) < 30*time.Second) {
			newest = r
			others++
		}
	}
	return newest, others - 1
}

// finish stops what still runs, and returns how every run ended.
func (rs *runs) finish() (results []*actions.Progress) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.list {
		r.Stop()
	}
	for _, r := range rs.list {
		results = append(results, r.Wait())
	}
	return results
}

// watchRun follows a run that has just started. One that waits for anything
// opens its progress; a quick one leaves the operator where the effect shows.
func (m *model) watchRun(started *actions.Run) tea.Cmd {
	r := &run{Run: started, progress: started.Latest()}
	m.runs.mu.Lock()
	m.runs.list = append(m.runs.list, r)
	m.runs.mu.Unlock()
	m.recordRun(r.progress, "drover began: "+r.progress.Plan.Title)
	if slices.ContainsFunc(r.progress.Plan.Steps, func(s actions.Step) bool { return !s.Op.Changes() }) {
		m.push(&progressPane{run: r})
	}
	return m.takeProgress(progressMsg{r, r.progress})
}

func (m *model) takeProgress(msg progressMsg) tea.Cmd {
	r, p, ctx := msg.run, msg.progress, m.ctx
	if r.progress = p; p.Finished() {
		m.recordRun(p, "drover ended: "+p.Plan.Title+". "+p.Summary)
		return nil
	}
	// A cleanup reports thousands of steps; ten reports a second are plenty.
	return tea.Tick(100*time.Millisecond, func(time.Time) tea.Msg { return progressMsg{r, r.Next(ctx, p)} })
}

func (m *model) recordRun(p *actions.Progress, text string) {
	subject := cluster.Subject{Kind: cluster.KindCluster, Name: "cluster"}
	if len(p.Plan.Targets) > 0 {
		subject = cluster.Subject(p.Plan.Targets[0])
	}
	m.history.add(cluster.Event{
		Time: m.snap.Now(m.clock()), Subject: subject, Job: jobOf(m.snap, subject), Text: text,
		Trouble: p.Finished() && p.Outcome != actions.Verified,
	})
}

// progressPane shows one run, step by step.
type progressPane struct {
	scroll
	run      *run
	scrolled bool // by the operator, so it no longer follows the running step

	drawn       *actions.Progress
	width       int
	head, lines []views.Line
	active      int
}

func (m *model) whyNoProgress() string {
	return unless(len(m.runs.list) > 0, "No action has been started from this dashboard.")
}

// openProgress shows the run that matters most, and from there each earlier one.
func (m *model) openProgress() tea.Cmd {
	list := m.runs.list
	r, _ := m.runs.notable(m.clock())
	if p, ok := m.top().(*progressPane); ok {
		r = list[(slices.Index(list, p.run)+len(list)-1)%len(list)]
		m.pop()
	} else if r == nil {
		r = list[len(list)-1]
	}
	m.push(&progressPane{run: r})
	return nil
}

func progressKeys() []binding {
	return []binding{{
		keys: keys("S"), label: "stop", help: "Stop between steps. What is done stays done, and a drain goes on",
		run: on(func(p *progressPane, _ *model) tea.Cmd { p.run.Stop(); return nil }),
		disabled: on(func(p *progressPane, _ *model) string {
			return unless(!p.run.progress.Finished(), "This action has ended.")
		}),
	}, {
		keys: keys("p"), label: "earlier", help: "Show the action before this one", run: (*model).openProgress,
		disabled: func(m *model) string { return unless(len(m.runs.list) > 1, "There is no other action.") },
	}}
}

func (p *progressPane) scope() scope                   { return scopeProgress }
func (p *progressPane) title() string                  { return "Progress" }
func (p *progressPane) subject() cluster.Subject       { return cluster.Subject{} }
func (p *progressPane) update(*model, tea.Msg) tea.Cmd { return nil }

func (p *progressPane) move(m *model, n int) {
	p.scrolled = true
	p.scroll.move(m, n)
}

func (p *progressPane) view(_ *model, f views.Frame) []views.Line {
	if now := p.run.progress; p.drawn != now || p.width != f.Width {
		p.head, p.lines, p.active = f.Progress(now)
		p.drawn, p.width, p.run.seen = now, f.Width, now.Finished()
	}
	if !p.scrolled {
		p.offset = max(p.active-2, 0)
	}
	return slices.Concat(p.head, p.window(p.lines, max(f.Height-len(p.head), 1)))
}

// quitPane asks before leaving actions unfinished.
type quitPane struct{ scroll }

func (m *model) quit() tea.Cmd {
	if len(m.runs.active()) == 0 {
		return tea.Quit
	}
	m.push(&quitPane{})
	return nil
}

func quitKeys() []binding {
	return []binding{
		{keys: keys("Y", "ctrl+c"), label: "stop and quit", help: "Stop between steps, and quit", run: func(*model) tea.Cmd { return tea.Quit }},
		{keys: keys("esc", "n", "q"), label: "stay", help: "Stay", run: (*model).back},
	}
}

func (q *quitPane) scope() scope                   { return scopeQuit }
func (q *quitPane) title() string                  { return "Quit?" }
func (q *quitPane) subject() cluster.Subject       { return cluster.Subject{} }
func (q *quitPane) update(*model, tea.Msg) tea.Cmd { return nil }

func (q *quitPane) view(m *model, f views.Frame) []views.Line {
	active := m.runs.active()
	if len(active) == 0 {
		return f.Empty("Every action has ended now. Press Y to quit, or esc to stay.")
	}
	f = f.Sized(f.Width-2, f.Height)
	lines := []views.Line{nil, views.Text(theme.Warning|theme.Bold, fmt.Sprintf("Quit with %s still running?", human.Count(len(active), "action"))), nil}
	for _, r := range active {
		lines = append(lines, f.Wrap(f.Activity(r.progress), 2)...)
	}
	lines = append(append(lines, nil), f.Wrap(views.Plain("drover then takes no further step, undoes nothing, and prints what was and was not done. "+
		"A drain that has begun goes on in Nomad."), 0)...)
	return q.window(views.Indent(1, lines), f.Height)
}
