package tui

import (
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
	scopeProgress keyScope = "In an action's progress"
	scopeQuit     keyScope = "When quitting while an action runs"
)

const (
	// progressInterval spaces the reports of a run, of which a cleanup makes thousands.
	progressInterval = 100 * time.Millisecond
	// successShownFor is how long a verified run keeps its line on every screen.
	successShownFor = 30 * time.Second
)

// runList is the actions started from this dashboard, oldest first.
type runList struct {
	// mu guards changes to list against Run, which reads it at exit even if the
	// UI goroutine is stuck on the terminal.
	mu   sync.Mutex
	list []*watchedRun
}

// watchedRun is a run, with the report that the screen shows of it.
type watchedRun struct {
	*actions.Run
	progress       *actions.Progress
	plan           *planPane // that started it
	wasResultShown bool      // in full, in its progress pane
}

type progressMsg struct {
	run      *watchedRun
	progress *actions.Progress
}

func (rs *runList) add(r *watchedRun) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = append(rs.list, r)
}

func (rs *runList) unfinished() []*watchedRun {
	return slices.DeleteFunc(slices.Clone(rs.list), func(r *watchedRun) bool { return r.Latest().IsFinished() })
}

// needsStatusLine reports whether a run is under way, has just succeeded, or
// went wrong and has not been looked at.
func (r *watchedRun) needsStatusLine(now time.Time) bool {
	p := r.progress
	if !p.IsFinished() {
		return true
	}
	return !r.wasResultShown && (p.Outcome != actions.Verified || now.Sub(p.Ended) < successShownFor)
}

// forStatusLine is the newest run that needs a line on every screen, or nil, and the
// number of others that do.
func (rs *runList) forStatusLine(now time.Time) (newest *watchedRun, others int) {
	for _, r := range rs.list {
		if !r.needsStatusLine(now) {
			continue
		}
		if newest != nil {
			others++
		}
		newest = r
	}
	return newest, others
}

// stopAll stops what still runs, and returns how every run ended.
func (rs *runList) stopAll() []*actions.Progress {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.list {
		r.Stop()
	}
	var results []*actions.Progress
	for _, r := range rs.list {
		results = append(results, r.Wait())
	}
	return results
}

// watchRun follows a run that has just started. One that waits for anything
// opens its progress; a quick one leaves the operator where the effect shows.
func (m *model) watchRun(started *actions.Run, plan *planPane) tea.Cmd {
	r := &watchedRun{Run: started, progress: started.Latest(), plan: plan}
	m.runs.add(r)
	m.addRunEvent(r.progress, "drover began: "+r.progress.Plan.Title)
	if r.progress.Plan.HasWaits() {
		m.pushPane(&progressPane{run: r})
	}
	return m.handleProgress(progressMsg{run: r, progress: r.progress})
}

// handleProgress shows a report, and waits for the next unless it is the last.
func (m *model) handleProgress(msg progressMsg) tea.Cmd {
	progress := msg.progress
	msg.run.progress = progress
	if progress.IsFinished() {
		m.addRunEvent(progress, "drover ended: "+progress.Plan.Title+". "+progress.Summary)
		return m.askAgainIfNeeded(msg.run)
	}
	ctx := m.ctx
	return tea.Tick(progressInterval, func(time.Time) tea.Msg {
		return progressMsg{run: msg.run, progress: msg.run.Next(ctx, progress)}
	})
}

// askAgainIfNeeded shows a new plan for a run that has outgrown its own, unless
// the operator has left the run's progress or is typing.
func (m *model) askAgainIfNeeded(r *watchedRun) tea.Cmd {
	shown, isProgress := m.topPane().(*progressPane)
	isWatched := isProgress && shown.run == r || !r.progress.Plan.HasWaits() && m.topList() != nil
	if !r.progress.NeedsNewPlan || !isWatched || m.prompt != nil || !m.isLive() {
		return nil
	}
	m.pushPane(r.plan)
	m.showWarning("The cluster has changed since that plan. Read the new one.")
	return r.plan.replan(m, r.plan.request)
}

// addRunEvent adds a line about a run to the Events view.
func (m *model) addRunEvent(p *actions.Progress, text string) {
	subject := cluster.Subject{Kind: cluster.KindCluster, Name: "cluster"}
	if len(p.Plan.Targets) > 0 {
		subject = cluster.Subject(p.Plan.Targets[0])
	}
	m.ownEvents.add(cluster.Event{
		Time: m.liveNow(), Subject: subject, Job: jobOf(m.live.snap, subject), Text: text,
		IsProblem: p.IsFinished() && p.Outcome != actions.Verified,
	})
}

// progressPane shows one run, step by step.
type progressPane struct {
	scroll
	run         *watchedRun
	wasScrolled bool // by the operator, so it no longer follows the running step

	drawn         views.ProgressView
	drawnProgress *actions.Progress
	drawnWidth    int
}

func (m *model) whyNoProgress() string {
	if !m.isLive() {
		return m.whyNotLive("The progress of actions is")
	}
	return reasonUnless(len(m.runs.list) > 0, "No action has been started from this dashboard.")
}

// openProgress shows the run that matters most, and from there each earlier one.
func (m *model) openProgress() tea.Cmd {
	list := m.runs.list
	r, _ := m.runs.forStatusLine(m.clock())
	if p, ok := m.topPane().(*progressPane); ok {
		previous := (slices.Index(list, p.run) + len(list) - 1) % len(list)
		r = list[previous]
		m.popPane()
	} else if r == nil {
		r = list[len(list)-1]
	}
	m.pushPane(&progressPane{run: r})
	return nil
}

func progressKeys() []binding {
	return []binding{
		{
			keys: keys("S"), footerLabel: "stop", help: "Stop between steps. What is done stays done, and a drain goes on",
			run: onTopPane((*progressPane).stopRun),
			whyDisabled: onTopPane(func(p *progressPane, _ *model) string {
				return reasonUnless(!p.run.progress.IsFinished(), "This action has ended.")
			}),
		},
		{
			keys: keys("p"), footerLabel: "earlier", help: "Show the action before this one", run: (*model).openProgress,
			whyDisabled: func(m *model) string { return reasonUnless(len(m.runs.list) > 1, "There is no other action.") },
		},
	}
}

func (p *progressPane) stopRun(*model) tea.Cmd {
	p.run.Stop()
	return nil
}

func (p *progressPane) keyScope() keyScope             { return scopeProgress }
func (p *progressPane) title() string                  { return "Progress" }
func (p *progressPane) subject() cluster.Subject       { return cluster.Subject{} }
func (p *progressPane) update(*model, tea.Msg) tea.Cmd { return nil }

func (p *progressPane) move(m *model, n int) {
	p.wasScrolled = true
	p.scroll.move(m, n)
}

func (p *progressPane) view(_ *model, f views.Frame) []views.Line {
	if progress := p.run.progress; p.drawnProgress != progress || p.drawnWidth != f.Width {
		p.drawn = f.Progress(progress)
		p.drawnProgress = progress
		p.drawnWidth = f.Width
		p.run.wasResultShown = progress.IsFinished()
	}
	if !p.wasScrolled {
		const linesAboveRunningStep = 2
		p.offset = max(p.drawn.RunningLine-linesAboveRunningStep, 0)
	}
	return slices.Concat(p.drawn.Header, p.visibleLines(p.drawn.Body, max(f.Height-len(p.drawn.Header), 1)))
}

// quitPane asks before leaving actions unfinished.
type quitPane struct{ scroll }

func (m *model) quit() tea.Cmd {
	if len(m.runs.unfinished()) == 0 {
		return tea.Quit
	}
	m.pushPane(&quitPane{})
	return nil
}

func quitKeys() []binding {
	return []binding{
		{
			keys: keys("Y", "ctrl+c"), footerLabel: "stop and quit", help: "Stop between steps, and quit",
			run: func(*model) tea.Cmd { return tea.Quit },
		},
		{keys: keys("esc", "n", "q"), footerLabel: "stay", help: "Stay", run: (*model).goBack},
	}
}

func (q *quitPane) keyScope() keyScope             { return scopeQuit }
func (q *quitPane) title() string                  { return "Quit?" }
func (q *quitPane) subject() cluster.Subject       { return cluster.Subject{} }
func (q *quitPane) update(*model, tea.Msg) tea.Cmd { return nil }

func (q *quitPane) view(m *model, f views.Frame) []views.Line {
	unfinished := m.runs.unfinished()
	if len(unfinished) == 0 {
		return f.EmptyListMessage("Every action has ended now. Press Y to quit, or esc to stay.")
	}
	const explanation = "drover then takes no further step, undoes nothing, and prints what was and was not done. " +
		"A drain that has begun goes on in Nomad."
	box := f.Theme.Boxes.Inset
	f = f.Inside(box)
	question := "Quit with " + human.Count(len(unfinished), "action") + " still running?"
	lines := []views.Line{nil, views.Text(theme.Warning|theme.Bold, question), nil}
	for _, r := range unfinished {
		lines = append(lines, f.Wrap(f.RunStatusLine(r.progress), 2)...)
	}
	lines = append(lines, nil)
	lines = append(lines, f.Wrap(views.Plain(explanation), 0)...)
	return q.visibleLines(views.Boxed(box, lines), f.Height)
}
