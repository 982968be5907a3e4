package tui

import (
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

const scopePlan scope = "In a plan"

// readingTime is how long a plan must have been on screen, with no key pressed,
// before Y confirms it.
const readingTime = 300 * time.Millisecond

// planPane shows a plan, and is the only place from which one is run.
type planPane struct {
	scroll
	first    actions.Request // as the key made it, before any option
	request  actions.Request
	draining bool // whether a node that it is about was draining then
	unlisted int  // marked rows that the list did not show then
	anyway   bool
	message  string

	plan   *actions.Plan
	cancel context.CancelFunc // of the preparation under way
	guard  guard

	lines []views.Line // the plan, as drawn for drawn
	drawn views.Frame
}

// guard keeps a Y that was not meant for this plan from confirming it.
//
// The time alone cannot tell: over a slow link, a key typed blind may arrive
// seconds later. But a terminal answers a query in line with its keys, so every
// key that precedes the answer was typed before the plan was seen.
type guard struct {
	asking bool      // the terminal has yet to answer
	since  time.Time // zero until the plan is known to be on screen
	open   bool
}

type (
	preparedMsg struct{ draft, plan *actions.Plan }
	guardMsg    struct{ since time.Time }
)

func (m *model) openPlan(req actions.Request) tea.Cmd {
	p := &planPane{first: req}
	if drain, ok := req.(actions.Drain); ok {
		p.draining = slices.ContainsFunc(drain.Nodes, func(id string) bool { n := m.snap.Node(id); return n != nil && n.Draining })
	}
	if t := m.table(); t != nil {
		p.unlisted = t.unlistedMarks()
	}
	m.push(p)
	return p.replan(m, req)
}

// replan shows a draft at once, and has the server check it.
func (p *planPane) replan(m *model, req actions.Request) tea.Cmd {
	p.close()
	ctx, cancel := context.WithCancel(m.ctx)
	snap, prepare := m.snap, m.prepare
	draft := actions.Draft(snap, req, snap.Now(m.clock()))
	p.request, p.plan, p.cancel, p.guard, p.lines, p.anyway = req, draft, cancel, guard{}, nil, false
	return func() tea.Msg {
		defer cancel()
		return preparedMsg{draft, prepare(ctx, snap, req)}
	}
}

func (p *planPane) close() {
	if p.cancel != nil {
		p.cancel()
	}
}

// rearm starts the wait for the plan to have been seen.
func (p *planPane) rearm(m *model) tea.Cmd {
	p.guard = guard{asking: m.answers && p.plan.Prepared}
	switch {
	case !p.plan.Prepared:
		return nil
	case p.guard.asking:
		return tea.RequestCursorPosition
	}
	return p.startTimer(m)
}

func (p *planPane) startTimer(m *model) tea.Cmd {
	since := m.clock()
	p.guard = guard{since: since}
	return tea.Tick(readingTime, func(time.Time) tea.Msg { return guardMsg{since} })
}

func (p *planPane) refresh(m *model, revealed bool) tea.Cmd {
	if revealed {
		return p.rearm(m)
	}
	return nil
}

func (p *planPane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case preparedMsg:
		if msg.draft == p.plan {
			p.plan, p.lines = msg.plan, nil
			return p.rearm(m)
		}
	case tea.WindowSizeMsg:
		return p.rearm(m)
	case tea.CursorPositionMsg:
		if p.guard.asking {
			return p.startTimer(m)
		}
	case guardMsg:
		p.guard.open = p.guard.open || msg.since.Equal(p.guard.since)
	}
	return nil
}

func (p *planPane) scope() scope             { return scopePlan }
func (p *planPane) title() string            { return "Plan" }
func (p *planPane) subject() cluster.Subject { return cluster.Subject{} }

func planKeys() []binding {
	notY := func(m *model) tea.Cmd { m.warn("Only a capital Y confirms. Press esc to cancel."); return nil }
	return slices.Concat([]binding{
		{
			keys: keys("Y"), label: "confirm", changes: true,
			help: "Run the plan. Enter, a paste and keys typed ahead never do",
			run:  on((*planPane).confirm), disabled: on((*planPane).whyNot),
			relevant: on(func(p *planPane, _ *model) bool { return p.guard.open }),
		},
		{keys: keys("esc", "n", "N", "q"), shown: "esc n q", label: "cancel", help: "Cancel", run: (*model).back},
		{keys: keys("enter", "y"), help: "Nothing, on purpose", run: notY},
	}, optionKeys())
}

func (p *planPane) whyNot(*model) string {
	switch refusal := p.plan.Refusal; {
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
	case !p.guard.open:
		m.warn("That Y came too early. Read the plan, then press Y again.")
		return p.rearm(m)
	case p.plan.Confirm == "":
		return p.start(m, "")
	}
	m.ask(prompt{
		label: "Type " + p.plan.Confirm + " to go ahead: ", hint: "esc back", typedOnly: true,
		done: func(text string) tea.Cmd {
			if text = strings.TrimSpace(text); text != p.plan.Confirm {
				m.warn("That is not " + p.plan.Confirm + ". Nothing has been changed.")
				return nil
			}
			return p.start(m, text)
		},
	}, "")
	return nil
}

func (p *planPane) start(m *model, typed string) tea.Cmd {
	if why := m.whyNoChanges(); why != "" {
		m.warn(why)
		return nil
	}
	plan := *p.plan
	plan.Message = p.message
	run, err := m.executor.Start(m.ctx, &plan, actions.Approval{Anyway: p.anyway, Typed: typed})
	if err != nil {
		m.warn("Nothing has been changed: " + err.Error())
		return nil
	}
	m.pop()
	if t := m.table(); t != nil {
		t.clearMarks()
	}
	return m.watchRun(run)
}

func (p *planPane) view(m *model, f views.Frame) []views.Line {
	if p.lines == nil || p.drawn.Width != f.Width || p.drawn.Theme != f.Theme {
		p.lines, p.drawn = f.Plan(p.plan), f
	}
	verdict := views.Text(theme.Bold, "Nothing has been changed yet. Y runs this plan.")
	switch why := m.whyNoChanges(); {
	case why != "":
		verdict = views.Text(theme.Warning, why)
	case p.whyNot(m) != "":
		verdict = views.Text(theme.Warning, p.whyNot(m))
	case p.plan.Confirm != "":
		verdict = views.Text(theme.Warning|theme.Bold, sentence(p.plan.Caution)+" Press Y, then type "+p.plan.Confirm+".")
	}
	var caution []views.Line
	if p.unlisted > 0 {
		text := "This covers " + human.Count(p.unlisted, "marked row") + " that the list does not show. In the list, esc clears the search and then the marks."
		caution = f.Sized(f.Width-2, 0).Wrap(views.Text(theme.Warning|theme.Bold, text), 0)
	}
	foot := slices.Concat(f.Settings(p.settings()), views.Indent(1, slices.Concat(caution, f.Sized(f.Width-2, 0).Wrap(verdict, 0))))
	height := max(f.Height-len(foot)-1, 1)
	body := views.Fill(p.window(p.lines, height), height)
	return slices.Concat(body, []views.Line{f.Rule(nil, p.scroll.caption(m))}, foot)
}

func (p *planPane) caption(*model) views.Line { return nil }

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
