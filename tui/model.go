// Package tui is the dashboard: its state, its keys, and the commands that read
// from the cluster and act on it. The drawing is in package views.
package tui

import (
	"context"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/monitor"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

// model is the whole state of the dashboard. Only Update and View touch it.
type model struct {
	ctx          context.Context // ends when the dashboard does
	source       monitor.Source  // nil in a replay, as are the monitor and the fetcher
	monitor      *monitor.Monitor
	onReport     func(monitor.Report)
	recordingErr func() error
	fetcher      Fetcher
	setFocus     func(cluster.Focus)
	executor     *actions.Executor
	preparePlan  func(context.Context, *cluster.Snapshot, actions.Request) *actions.Plan
	readOnly     bool
	notice       string
	clock        monitor.Clock
	theme        *theme.Theme
	keyTable     []keySection

	width, height          int
	terminalAnswersQueries bool // whether the terminal answers queries

	// snap and diagnosis are what is on screen: those of live, or of past. A snapshot is
	// never nil, and its Scope is the operator's choice. The live one comes straight from
	// the source, so that no list waits for the rules.
	snap      *cluster.Snapshot
	diagnosis diagnosis
	live      liveState
	liveSince time.Time // when the dashboard started; zero in a replay
	past      *moment   // nil while the present is on screen
	momentID  uint64    // rises with each move in time
	seeker    seeker

	clusterLabel     views.ClusterLabel
	clusters         Clusters
	hasOtherClusters bool
	nextCluster      atomic.Pointer[views.ClusterID] // set by a switch, and read by Run

	ruleOptions rules.Options
	ownEvents   ownEvents
	runs        *runList

	tabs           []tab
	currentTab     int
	openPanes      []pane // opened over the current tab
	previousTop    pane   // the top pane after the last message
	detailSections []detailSection
	overview       overviewState
	prompt         *prompt

	cachedView      tea.View
	cachedViewValid bool

	pressedKey   string    // the one being handled
	queuedInput  []tea.Msg // keys and pastes, waiting for rows that an earlier key asked for
	message      views.Line
	messageUntil time.Time
}

// snapshotMsg says that the cluster, or the link to it, has changed.
type snapshotMsg struct{ snap *cluster.Snapshot }

// tickMsg comes every second.
type tickMsg struct{}

func newModel(ctx context.Context, opts Options) *model {
	m := &model{
		ctx:            ctx,
		source:         opts.Source,
		onReport:       opts.OnReport,
		recordingErr:   opts.RecordingErr,
		seeker:         seeker{dir: opts.HistoryDir},
		fetcher:        opts.Fetcher,
		setFocus:       opts.SetFocus,
		executor:       opts.Executor,
		preparePlan:    opts.Executor.Prepare,
		readOnly:       opts.ReadOnly,
		notice:         opts.Notice,
		clock:          opts.Clock,
		theme:          theme.New(opts.Terminal),
		keyTable:       keyTable(),
		ruleOptions:    opts.Rules,
		runs:           &runList{},
		tabs:           newTabs(),
		detailSections: newDetailSections(),
	}
	if replay := opts.Replay; replay != nil {
		m.snap = cluster.NewBuilder().Snapshot().WithScope(replay.Namespace)
		m.past = &moment{at: replay.At, overview: replay.Reader.Overview()}
		m.seeker.reader = replay.Reader
	} else {
		m.snap = opts.Source.Latest()
		m.monitor = monitor.New(opts.Source, opts.Clock, opts.Rules, monitor.Foreground)
		m.liveSince = m.snap.ServerTime(m.clock())
	}
	m.live.snap = m.snap
	m.setClusters(opts)
	if opts.Query != "" {
		m.currentTab = m.tabIndex(allocsTab)
		m.topList().setSearch(opts.Query)
	}
	return m
}

func (m *model) Init() tea.Cmd {
	if m.isReplay() {
		return tea.Batch(m.step(stay), nextTick(), tea.RequestBackgroundColor)
	}
	return tea.Batch(
		m.awaitSnapshot(m.snap),
		m.awaitReport(),
		nextTick(),
		tea.RequestBackgroundColor,
		tea.RequestCursorPosition,
	)
}

func nextTick() tea.Cmd {
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tickMsg{} })
}

func (m *model) awaitSnapshot(previous *cluster.Snapshot) tea.Cmd {
	ctx := m.ctx
	source := m.source
	return func() tea.Msg {
		snap, err := source.Next(ctx, previous)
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
		m.queuedInput = append(m.queuedInput, splitAltKey(msg)...)
	case tea.PasteMsg:
		m.queuedInput = append(m.queuedInput, msg)
	default:
		cmds = append(cmds, m.updateGlobal(msg), m.updatePanes(msg))
	}
	cmds = append(cmds, m.refreshTop(), m.handleQueuedInput())
	for _, section := range m.detailSections {
		cmds = append(cmds, section.update(m, msg))
	}
	cmds = append(cmds, m.updateOverview(msg))
	if !m.isReplay() {
		m.monitor.SetPace(m.monitorPace())
		m.updateFocus(msg)
	}
	cmds = append(cmds, m.invalidateView(msg))
	return m, tea.Batch(cmds...)
}

func (m *model) updatePanes(msg tea.Msg) tea.Cmd {
	var cmds []tea.Cmd
	for _, p := range m.allPanes() {
		cmds = append(cmds, p.update(m, msg))
	}
	return tea.Batch(cmds...)
}

// handleQueuedInput takes keys and pastes in order, until one has to wait.
func (m *model) handleQueuedInput() tea.Cmd {
	var cmds []tea.Cmd
	for len(m.queuedInput) > 0 && !m.inputMustWait() {
		input := m.queuedInput[0]
		m.queuedInput = m.queuedInput[1:]
		if key, ok := input.(tea.KeyPressMsg); ok {
			cmds = append(cmds, m.handleKey(key))
		} else if m.prompt != nil && !m.prompt.refusesPaste {
			cmds = append(cmds, m.prompt.handleInput(m, input))
		}
		cmds = append(cmds, m.refreshTop())
	}
	return tea.Batch(cmds...)
}

// inputMustWait keeps a key back while the rows that it would act on are not the
// ones that the operator has asked for. Otherwise a quick "/web", enter, R would
// restart whatever was selected before the search.
func (m *model) inputMustWait() bool {
	l := m.topList()
	return m.isSwitching() || l != nil && l.rowsPending() && m.prompt == nil && !m.isUnrecorded()
}

// updateGlobal takes the messages that concern the whole dashboard.
func (m *model) updateGlobal(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		return m.resize(msg.Width, msg.Height)
	case tea.BackgroundColorMsg:
		terminal := m.theme.Terminal
		terminal.HasLightBackground = !msg.IsDark()
		m.theme = theme.New(terminal)
	case tea.CursorPositionMsg:
		m.terminalAnswersQueries = true
	case tickMsg:
		return nextTick()
	case snapshotMsg:
		m.live.snap = msg.snap.WithScope(m.live.snap.Scope)
		if m.past == nil {
			m.snap = m.live.snap
		}
		return m.awaitSnapshot(msg.snap)
	case reportMsg:
		bell := m.applyReport(msg)
		return tea.Batch(bell, m.awaitReport())
	case seekMsg:
		return m.finishSeek(msg)
	case progressMsg:
		return m.handleProgress(msg)
	case shellEndedMsg:
		m.showShellResult(msg)
	case logsSavedMsg:
		m.showSaveResult(msg)
	}
	return nil
}

func (m *model) resize(width, height int) tea.Cmd {
	heightChanged := m.height != 0 && m.height != height
	m.width = width
	m.height = height
	if !heightChanged {
		return nil
	}
	// A scroll drawn for the old height may reach the terminal after the resize,
	// and leaves that height behind as the scroll region.
	const resetScrollRegion = "\x1b[r"
	return tea.Sequence(tea.Raw(resetScrollRegion), tea.ClearScreen)
}

// refreshTop lets the top pane start the work that it does only while in view.
func (m *model) refreshTop() tea.Cmd {
	top := m.topPane()
	revealed := top != m.previousTop
	m.previousTop = top
	if r, ok := top.(refresher); ok && !m.isUnrecorded() {
		return r.refresh(m, revealed)
	}
	return nil
}

// targets is the marked rows, or else the top pane's subject.
func (m *model) targets() []cluster.Subject {
	if l := m.topList(); l != nil && len(l.markedSubjects()) > 0 {
		return l.markedSubjects()
	}
	return []cluster.Subject{m.topPane().subject()}
}
