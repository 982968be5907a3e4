package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/human"
	"drover/theme"
	"drover/views"
)

const scopePlan keyScope = "In a plan"

// confirmDelay is how long a plan must have been on screen, with no key pressed,
// before Y confirms it.
const confirmDelay = 300 * time.Millisecond

// planPane shows a plan, and is the only place from which one is run.
type planPane struct {
	scroll
	origin         actions.Origin
	request        actions.Request
	options        []planOption
	unlistedMarks  int // marked rows that the list did not show when the pane opened
	anyway         bool
	message        string
	revealsSecrets bool

	plan          *actions.Plan
	cancelPrepare context.CancelFunc
	guard         confirmGuard

	lines      []views.Line // the plan as drawn, or nil after a change
	linesFrame views.Frame  // that lines were drawn for
}

// confirmGuard keeps a Y that was not meant for this plan from confirming it.
//
// The time alone cannot tell: over a slow link, a key typed blind may arrive
// seconds later. But a terminal answers a query in line with its keys, so every
// key that precedes the answer was typed before the plan was seen.
type confirmGuard struct {
	awaitsTerminal bool      // it has yet to answer the query
	shownAt        time.Time // zero until the plan is known to be on screen
	allowsConfirm  bool
}

type (
	// preparedMsg brings the checked plan that replaces a draft.
	preparedMsg struct{ draft, plan *actions.Plan }
	// confirmDelayMsg says that confirmDelay has passed since shownAt.
	confirmDelayMsg struct{ shownAt time.Time }
)

func (m *model) openPlan(req actions.Request) tea.Cmd {
	p := &planPane{origin: actions.Origin{Request: req, Snapshot: m.snap}, options: planOptions()}
	if list := m.topList(); list != nil {
		p.unlistedMarks = list.unlistedMarks()
	}
	m.pushPane(p)
	cmd := p.replan(m, req)
	p.askForRequiredSetting(m)
	return cmd
}

// replan shows a draft at once, and has the server check it.
func (p *planPane) replan(m *model, req actions.Request) tea.Cmd {
	p.close()
	ctx, cancel := context.WithCancel(m.ctx)
	// The command runs on another goroutine, and must not read the model.
	snap := m.snap
	prepare := m.preparePlan
	draft := actions.Draft(snap, req, m.now())
	p.request = req
	p.plan = draft
	p.cancelPrepare = cancel
	p.guard = confirmGuard{}
	p.lines = nil
	p.anyway = false
	return func() tea.Msg {
		defer cancel()
		return preparedMsg{draft: draft, plan: prepare(ctx, snap, req)}
	}
}

func (p *planPane) close() {
	if p.cancelPrepare != nil {
		p.cancelPrepare()
	}
}

// resetGuard blocks Y until the plan has been on screen for confirmDelay again.
func (p *planPane) resetGuard(m *model) tea.Cmd {
	p.guard = confirmGuard{awaitsTerminal: m.terminalAnswersQueries && p.plan.Prepared}
	switch {
	case !p.plan.Prepared:
		return nil
	case p.guard.awaitsTerminal:
		return tea.RequestCursorPosition
	}
	return p.startConfirmDelay(m)
}

func (p *planPane) startConfirmDelay(m *model) tea.Cmd {
	shownAt := m.clock()
	p.guard = confirmGuard{shownAt: shownAt}
	return tea.Tick(confirmDelay, func(time.Time) tea.Msg { return confirmDelayMsg{shownAt: shownAt} })
}

func (p *planPane) refresh(m *model, revealed bool) tea.Cmd {
	if revealed {
		return p.resetGuard(m)
	}
	return nil
}

func (p *planPane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case preparedMsg:
		if msg.draft == p.plan {
			p.plan = msg.plan
			p.lines = nil
			return p.resetGuard(m)
		}
	case tea.WindowSizeMsg:
		return p.resetGuard(m)
	case tea.CursorPositionMsg:
		if p.guard.awaitsTerminal {
			return p.startConfirmDelay(m)
		}
	case confirmDelayMsg:
		if msg.shownAt.Equal(p.guard.shownAt) {
			p.guard.allowsConfirm = true
		}
	}
	return nil
}

func (p *planPane) keyScope() keyScope       { return scopePlan }
func (p *planPane) title() string            { return "Plan" }
func (p *planPane) subject() cluster.Subject { return cluster.Subject{} }

func planKeys() []binding {
	warnOnlyY := func(m *model) tea.Cmd {
		m.showWarning("Only a capital Y confirms. Press esc to cancel.")
		return nil
	}
	return slices.Concat([]binding{
		{
			keys: keys("Y"), footerLabel: "confirm", changesCluster: true,
			help:        "Run the plan. Enter, a paste and keys typed ahead never do",
			run:         onTopPane((*planPane).confirm),
			whyDisabled: onTopPane(func(p *planPane, _ *model) string { return p.whyCannotRun() }),
			isRelevant:  onTopPane(func(p *planPane, _ *model) bool { return p.guard.allowsConfirm }),
		},
		{keys: keys("esc", "n", "N", "q"), keysInHelp: "esc n q", footerLabel: "cancel", help: "Cancel", run: (*model).goBack},
		{keys: keys("enter", "y"), help: "Nothing, on purpose", run: warnOnlyY},
	}, planOptionKeys())
}

func (p *planPane) whyCannotRun() string {
	refusal := p.plan.Refusal
	switch {
	case !p.plan.Prepared:
		return "Checking the plan with Nomad. Nothing has been changed."
	case refusal != nil && !refusal.Overridable:
		return "This plan cannot run. Nothing has been changed."
	case refusal != nil && !p.anyway:
		return "Refused. Press ! to go ahead anyway."
	case len(p.plan.Steps) == 0:
		return "There is nothing to do."
	}
	return ""
}

func (p *planPane) confirm(m *model) tea.Cmd {
	switch {
	case !p.guard.allowsConfirm:
		m.showWarning("That Y came too early. Read the plan, then press Y again.")
		return p.resetGuard(m)
	case p.plan.Confirm == "":
		return p.start(m, "")
	}
	m.openPrompt(prompt{
		label: "Type " + p.plan.Confirm + " to go ahead: ", hint: "esc back", refusesPaste: true,
		onEnter: func(text string) tea.Cmd {
			typed := strings.TrimSpace(text)
			if typed != p.plan.Confirm {
				m.showWarning("That is not " + p.plan.Confirm + ". Nothing has been changed.")
				return nil
			}
			return p.start(m, typed)
		},
	}, "")
	return nil
}

func (p *planPane) start(m *model, typed string) tea.Cmd {
	if why := m.whyNoChanges(); why != "" {
		m.showWarning(why)
		return nil
	}
	plan := *p.plan
	plan.Message = p.message
	run, err := m.executor.Start(m.ctx, &plan, actions.Approval{Anyway: p.anyway, Typed: typed})
	if err != nil {
		m.showWarning("Nothing has been changed: " + err.Error())
		return nil
	}
	m.popPane()
	if list := m.topList(); list != nil {
		list.clearMarks()
	}
	return m.watchRun(run, p)
}

func (p *planPane) view(m *model, f views.Frame) []views.Line {
	if p.lines == nil || p.linesFrame.Width != f.Width || p.linesFrame.Theme != f.Theme {
		p.lines = f.Plan(p.plan, p.revealsSecrets)
		p.linesFrame = f
	}
	footer := f.Settings(p.settings())
	if p.unlistedMarks > 0 {
		text := "This covers " + human.Count(p.unlistedMarks, "marked row") + " that the list does not show. " +
			"In the list, esc clears the search and then the marks."
		footer = append(footer, f.WrapInBox(f.Theme.Boxes.Inset, views.Text(theme.Warning|theme.Bold, text))...)
	}
	footer = append(footer, f.WrapInBox(f.Theme.Boxes.Inset, p.instruction(m))...)
	height := max(f.Height-len(footer)-1, 1)
	body := views.ExactHeight(p.visibleLines(p.lines, height), height)
	return slices.Concat(body, []views.Line{f.HorizontalLine(nil, p.scroll.caption(m))}, footer)
}

// instruction says how to run the plan, or why it cannot be run.
func (p *planPane) instruction(m *model) views.Line {
	if why := cmp.Or(m.whyNoChanges(), p.whyCannotRun()); why != "" {
		return views.Text(theme.Warning, why)
	}
	if p.plan.Confirm != "" {
		return views.Text(theme.Warning|theme.Bold, p.plan.Caution+" Press Y, then type "+p.plan.Confirm+".")
	}
	return views.Text(theme.Bold, "Nothing has been changed yet. Y runs this plan.")
}

// caption is empty, because view draws the scroll's own above the settings.
func (p *planPane) caption(*model) views.Line { return nil }
