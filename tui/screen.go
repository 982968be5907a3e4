package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

const (
	maxMessageLines = 4
	maxWindowTitle  = 100
)

// screenFrame is a frame the size of the terminal.
func (m *model) screenFrame() views.Frame {
	f := views.Frame{Theme: m.theme, Cluster: m.clusterLabel, Snap: m.snap, Now: m.now(), IsPast: m.past != nil}
	return f.WithSize(m.width, m.height)
}

// paneFrame is the room that a pane has.
func (m *model) paneFrame() views.Frame {
	f := m.screenFrame()
	const dividersAndFooter = 3
	return f.WithSize(f.Width, f.Height-len(m.header(f))-dividersAndFooter)
}

func (m *model) header(f views.Frame) []views.Line {
	tabs := make([]views.Tab, len(m.tabs))
	for i, t := range m.tabs {
		tabs[i] = views.Tab{Name: t.pane.title(), Figure: t.drawFigure}
	}
	h := views.Header{
		Tabs:       tabs,
		CurrentTab: m.currentTab,
		Counts:     m.diagnosis.counts,
		Result:     m.diagnosis.result,
		ReadOnly:   m.readOnly,
		Past:       m.pastHeader(),
	}
	if m.recordingErr != nil {
		h.RecordingErr = m.recordingErr()
	}
	return f.Header(h)
}

// View draws the screen, unless the last message left it as it was.
func (m *model) View() tea.View {
	if !m.cachedViewValid {
		m.cachedView = m.draw()
		m.cachedViewValid = true
	}
	return m.cachedView
}

// keyRedrawDelay is how long a key's frame waits for the rows that the key asked for.
const keyRedrawDelay = 30 * time.Millisecond

// redrawMsg draws what a key did, whether or not its rows are in.
type redrawMsg struct{}

// invalidateView asks for a new frame if a message is worth one. A list that is
// being built gets its frame when the rows are in: a frame before that would only
// delay them, and cost a slow link twice the bytes.
func (m *model) invalidateView(msg tea.Msg) tea.Cmd {
	l := m.topList()
	building := l != nil && l.isBuilding()
	switch msg.(type) {
	case pauseEndedMsg:
		return nil
	case snapshotMsg:
		if m.past != nil || building && m.snap.Connection.IsCurrent() {
			return nil
		}
	case tea.KeyPressMsg, seekMsg:
		if building && l.rowsPending() {
			return tea.Tick(keyRedrawDelay, func(time.Time) tea.Msg { return redrawMsg{} })
		}
	}
	m.cachedViewValid = false
	return nil
}

func (m *model) draw() tea.View {
	view := tea.View{AltScreen: true, WindowTitle: m.windowTitle()}
	f := m.screenFrame()
	if why := views.TooSmall(m.width, m.height); why != "" {
		view.Content = f.Render(f.Wrap(views.Plain(why), 0))
		return view
	}
	body := m.body()
	footer := m.footer(f)
	if m.prompt != nil {
		var column int
		footer, column = m.prompt.view(f)
		view.Cursor = &tea.Cursor{Position: tea.Position{X: column, Y: m.height - 1}}
	}
	lines := slices.Concat(m.header(f), []views.Line{m.upperDivider(f)}, body, []views.Line{m.lowerDivider(f)})
	// A message takes the place of the lower divider, and grows upwards.
	message := m.messageLines(f)
	copy(lines[len(lines)-len(message):], message)
	view.Content = f.Render(append(lines, footer))
	return view
}

// body draws the top pane, dimmed if its data is stale.
func (m *model) body() []views.Line {
	f := m.paneFrame()
	if m.showsGap() && m.past.gap == nil {
		return views.ExactHeight(f.EmptyListMessage("Loading history"+f.Theme.Ellipsis), f.Height)
	}
	if m.showsGap() {
		return views.ExactHeight(f.UnrecordedMessage(m.pastHeader()), f.Height)
	}
	lines := views.ExactHeight(m.drawTopPane(f), f.Height)
	if m.snap.Connection.State == cluster.Stale {
		for i := range lines {
			lines[i] = lines[i].WithTone(theme.Dim)
		}
	}
	return lines
}

// messageLines draws the current message under a divider, or nothing.
func (m *model) messageLines(f views.Frame) []views.Line {
	if len(m.message) == 0 || !m.clock().Before(m.messageUntil) {
		return nil
	}
	text := f.WrapInBox(f.Theme.Boxes.Inset, m.message)
	var hints views.Line
	if m.past != nil {
		hints = m.timeHints(f)
	}
	return append([]views.Line{f.HorizontalLine(nil, hints)}, text[:min(len(text), maxMessageLines)]...)
}

// upperDivider shows the way back on the left, and the pane's caption on the right.
func (m *model) upperDivider(f views.Frame) views.Line {
	var caption views.Line
	if c, ok := m.topPane().(captioned); ok && !m.showsGap() {
		caption = f.Truncate(c.caption(m), f.Width*3/4)
	}
	const margins = 8
	room := f.Width - caption.Width() - margins
	return f.HorizontalLine(f.TruncateMiddle(m.breadcrumbs(f, room), room), caption)
}

// breadcrumbs names the top pane, after as many of those under it as fit.
func (m *model) breadcrumbs(f views.Frame, room int) views.Line {
	if len(m.openPanes) == 0 {
		return nil
	}
	separator := " " + f.Theme.BreadcrumbSeparator + " "
	covered := append([]pane{m.tabs[m.currentTab].pane}, m.openPanes[:len(m.openPanes)-1]...)
	line := views.Text(theme.Bold, m.topPane().title())
	for _, p := range slices.Backward(covered) {
		longer := views.Join(views.Text(theme.Dim, p.title()+separator), line)
		if longer.Width() > room {
			break
		}
		line = longer
	}
	return line
}

// lowerDivider shows an action under way, or else the notice and more keys.
func (m *model) lowerDivider(f views.Frame) views.Line {
	_, progressInView := m.topPane().(*progressPane)
	r, others := m.runs.forStatusLine(m.clock())
	if r == nil || progressInView {
		return m.noticeAndHints(f)
	}
	if m.past != nil {
		status := views.Join(views.Plain("now: "), f.RunStatusLine(r.progress))
		if hints := m.timeHints(f); fitsOnDivider(f, status, hints) {
			return f.HorizontalLine(status, hints)
		}
		return f.HorizontalLine(status, views.KeyHint("L", "live"))
	}
	hint := "details"
	if others > 0 {
		hint = fmt.Sprintf("details, %d more", others)
	}
	return f.HorizontalLine(f.RunStatusLine(r.progress), views.KeyHint("p", hint))
}

// noticeAndHints prefers the notice in the present, and the keys that move in time in the past.
// The other keys give way one at a time, from the last.
func (m *model) noticeAndHints(f views.Frame) views.Line {
	notice := views.Text(theme.Dim, m.notice)
	hints := m.timeHints(f)
	keyHints := m.dividerHints()
	for n := len(keyHints); n >= 0; n-- {
		shown := views.JoinNonEmpty(views.Spaces(2), append(keyHints[:n:n], hints)...)
		if fitsOnDivider(f, notice, shown) {
			return f.HorizontalLine(notice, shown)
		}
	}
	if m.isLive() {
		return f.HorizontalLine(notice, nil)
	}
	return f.HorizontalLine(nil, hints)
}

func fitsOnDivider(f views.Frame, left, right views.Line) bool {
	const margins = 8
	return left.Width()+right.Width()+margins <= f.Width
}

func (m *model) footer(f views.Frame) views.Line {
	var hints, pinned []views.Line
	taken := map[string]bool{}
	for _, b := range m.activeBindings() {
		shadowed := taken[b.keys[0]]
		for _, key := range b.keys {
			taken[key] = true
		}
		if shadowed || b.isOnDivider || !m.belongsInFooter(b) {
			continue
		}
		hint := views.KeyHint(b.keys[0], b.footerLabel)
		if b.isPinned {
			pinned = append(pinned, hint)
		} else {
			hints = append(hints, hint)
		}
	}
	return f.Footer(hints, pinned)
}

func (m *model) belongsInFooter(b binding) bool {
	if b.footerLabel == "" || m.whyDisabled(b) != "" {
		return false
	}
	return b.isRelevant == nil || b.isRelevant(m)
}

// windowTitle lets a tab in the background show that something is wrong now.
func (m *model) windowTitle() string {
	if m.isReplay() {
		return "drover replay"
	}
	title := strings.TrimSpace("drover " + m.clusterLabel.String())
	if m.live.snap.Connection.State == cluster.Stale {
		title += ": stale"
	}
	result := m.live.diagnosis.result
	isCritical := func(f *rules.Finding) bool { return f.Severity == rules.Critical }
	if i := slices.IndexFunc(result.Findings, isCritical); i >= 0 {
		worst := result.Findings[i]
		title += fmt.Sprintf(": %d critical (%s %s)", result.Count(rules.Critical), worst.Title(), worst.Name())
	} else if n := result.Count(rules.Warning); n > 0 {
		title += ": " + human.Count(n, "warning")
	}
	// Some terminals read a byte inside a UTF-8 character as the title's end.
	title = strings.Map(printableASCII, title)
	return title[:min(len(title), maxWindowTitle)]
}

func printableASCII(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}
