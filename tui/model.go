// Package tui is the dashboard: its state, its keys, and the commands that read
// from the cluster and act on it. The drawing is in package views.
package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/nomad"
	"drover/theme"
	"drover/views"
)

// model is the whole state of the dashboard. Only Update and View touch it.
type model struct {
	ctx           context.Context // ends when the dashboard does
	source        Source
	client        *nomad.Client
	executor      *actions.Executor
	prepare       func(context.Context, *cluster.Snapshot, actions.Request) *actions.Plan
	readOnly      bool
	notice        string
	parseDuration func(string) (time.Duration, error)
	clock         func() time.Time
	theme         *theme.Theme
	keys          []section

	width, height int
	answers       bool              // whether the terminal answers queries
	snap          *cluster.Snapshot // never nil; its Scope is the operator's choice
	diagnosis     diagnosis
	history       history
	runs          *runs

	tabs   []pane
	tab    int
	stack  []pane
	shown  pane // the top pane after the last message
	extras []extra
	prompt *prompt

	drawn       tea.View
	undisturbed bool // whether drawn still holds

	key        string    // the one being handled
	held       []tea.Msg // keys and pastes, waiting for rows that an earlier key asked for
	flash      views.Line
	flashUntil time.Time
}

// snapshotMsg says that the cluster, or the link to it, has changed.
type snapshotMsg struct{ snap *cluster.Snapshot }

// tickMsg comes every second.
type tickMsg struct{}

// newExtras lists what the detail pane fetches.
func newExtras() []extra { return []extra{&evidence{}, &usage{}} }

func newModel(ctx context.Context, opts Options) *model {
	m := &model{
		ctx: ctx, source: opts.Source, client: opts.Client, executor: opts.Executor, prepare: opts.Executor.Prepare,
		readOnly: opts.ReadOnly, notice: opts.Notice, parseDuration: opts.ParseDuration,
		clock: time.Now, theme: theme.New(opts.Terminal), keys: keyTable(),
		snap: opts.Source.Latest(), diagnosis: newDiagnosis(opts.Rules), runs: &runs{},
		tabs: newTabs(), extras: newExtras(),
	}
	if opts.Query != "" {
		m.tab = tabAllocs
		m.table().search(opts.Query)
	}
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.awaitSnapshot(m.snap), tick(), tea.RequestBackgroundColor, tea.RequestCursorPosition)
}

func tick() tea.Cmd { return tea.Every(time.Second, func(time.Time) tea.Msg { return tickMsg{} }) }

func (m *model) awaitSnapshot(prev *cluster.Snapshot) tea.Cmd {
	ctx, source := m.ctx, m.source
	return func() tea.Msg {
		snap, err := source.Next(ctx, prev)
		if err != nil {
			return nil
		}
		return snapshotMsg{snap}
	}
}

// Update routes a message, and then starts whatever the new state calls for.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmds []tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.held = append(m.held, unglue(msg)...)
	case tea.PasteMsg:
		m.held = append(m.held, msg)
	default:
		cmds = append(cmds, m.absorb(msg))
		for _, p := range slices.Concat(m.tabs, m.stack) {
			cmds = append(cmds, p.update(m, msg))
		}
	}
	cmds = append(cmds, m.settle())
	for len(m.held) > 0 && !m.mustHold() {
		input := m.held[0]
		m.held = m.held[1:]
		if key, ok := input.(tea.KeyPressMsg); ok {
			cmds = append(cmds, m.press(key), m.settle())
		} else if m.prompt != nil && !m.prompt.typedOnly {
			cmds = append(cmds, m.prompt.edit(m, input), m.settle())
		}
	}
	for _, e := range m.extras {
		cmds = append(cmds, e.update(m, msg))
	}
	return m, tea.Batch(append(cmds, m.disturb(msg))...)
}

// mustHold keeps a key back while the rows that it would act on are not the
// ones that the operator has asked for. Otherwise a quick "/web", enter, R would
// restart whatever was selected before the search.
func (m *model) mustHold() bool {
	t := m.table()
	return t != nil && t.pending() && m.prompt == nil
}

// absorb takes the messages that concern the whole dashboard.
func (m *model) absorb(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		was := m.height
		if m.width, m.height = msg.Width, msg.Height; was != 0 && was != m.height {
			// A scroll drawn for the old height may reach the terminal after the
			// resize, and leaves that height behind as the scroll region.
			return tea.Sequence(tea.Raw("\x1b[r"), tea.ClearScreen)
		}
	case tea.BackgroundColorMsg:
		term := m.theme.Terminal
		term.Light = !msg.IsDark()
		m.theme = theme.New(term)
	case tea.CursorPositionMsg:
		m.answers = true
	case tickMsg:
		return tick()
	case snapshotMsg:
		m.snap = scoped(msg.snap, m.snap.Scope)
		return m.awaitSnapshot(msg.snap)
	case verdictMsg:
		return m.takeVerdict(msg)
	case progressMsg:
		return m.takeProgress(msg)
	case shellEndedMsg:
		msg.report(m)
	case savedMsg:
		msg.report(m)
	}
	return nil
}

func (m *model) settle() tea.Cmd {
	top := m.top()
	revealed := top != m.shown
	m.shown = top
	if r, ok := top.(refresher); ok {
		return tea.Batch(m.diagnose(), r.refresh(m, revealed))
	}
	return m.diagnose()
}

func scoped(snap *cluster.Snapshot, namespace string) *cluster.Snapshot {
	if snap.Scope == namespace {
		return snap
	}
	narrowed := *snap
	narrowed.Scope = namespace
	return &narrowed
}

const flashTime = 8 * time.Second

// say shows a message above the footer, until the next key or for a few seconds.
func (m *model) say(text string) { m.flash, m.flashUntil = views.Plain(text), m.clock().Add(flashTime) }

// warn is say for what did not work.
func (m *model) warn(text string) {
	m.say(text)
	m.flash = m.flash.Toned(theme.Warning)
}

// copyText puts text on the clipboard and shows it, since multiplexers may drop it.
func (m *model) copyText(text string) tea.Cmd {
	m.say("Copied: " + text)
	m.flashUntil = m.clock().Add(time.Minute) // long enough to select it by hand
	return tea.SetClipboard(cluster.Clean(text))
}

// targets is the marked rows, or else the top pane's subject.
func (m *model) targets() []cluster.Subject {
	if t := m.table(); t != nil && len(t.marked()) > 0 {
		return t.marked()
	}
	return []cluster.Subject{m.top().subject()}
}
