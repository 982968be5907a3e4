package tui

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

// whole is a frame the size of the terminal.
func (m *model) whole() views.Frame {
	return views.Frame{Theme: m.theme, Snap: m.snap, Now: m.snap.Now(m.clock())}.Sized(m.width, m.height)
}

// frame is the room that a pane has.
func (m *model) frame() views.Frame {
	f := m.whole()
	const rulesAndFooter = 3
	return f.Sized(f.Width, f.Height-len(m.header(f))-rulesAndFooter)
}

func (m *model) header(f views.Frame) []views.Line {
	names := make([]string, len(m.tabs))
	for i, tab := range m.tabs {
		names[i] = tab.title()
	}
	return f.Header(views.Header{Tabs: names, Current: m.tab, Counts: m.diagnosis.counts, Result: m.diagnosis.result, ReadOnly: m.readOnly})
}

// View draws the screen, unless the last message left it as it was.
func (m *model) View() tea.View {
	if !m.undisturbed {
		m.drawn, m.undisturbed = m.draw(), true
	}
	return m.drawn
}

// echoWait is how long a key's frame waits for the rows that the key asked for.
const echoWait = 30 * time.Millisecond

// echoMsg draws what a key did, whether or not its rows are in.
type echoMsg struct{}

// disturb asks for a new frame if a message is worth one. A list that is being
// built gets its frame when the rows are in: a frame before that would only
// delay them, and cost a slow link twice the bytes.
func (m *model) disturb(msg tea.Msg) tea.Cmd {
	t := m.table()
	building := t != nil && t.busy()
	switch msg.(type) {
	case wakeMsg:
		if t != nil {
			return nil
		}
	case snapshotMsg:
		if building && m.snap.Link.Current() {
			return nil
		}
	case tea.KeyPressMsg:
		if building && t.pending() {
			return tea.Tick(echoWait, func(time.Time) tea.Msg { return echoMsg{} })
		}
	}
	m.undisturbed = false
	return nil
}

func (m *model) draw() tea.View {
	v := tea.View{AltScreen: true, WindowTitle: m.windowTitle()}
	f := m.whole()
	if why := views.TooSmall(m.width, m.height); why != "" {
		v.Content = f.Render(f.Wrap(views.Plain(why), 0))
		return v
	}
	room := m.frame()
	body := views.Fill(m.top().view(m, room), room.Height)
	if m.snap.Link.State == cluster.Stale {
		for i := range body {
			body[i] = body[i].Toned(theme.Dim)
		}
	}
	footer := m.footer(f)
	if m.prompt != nil {
		var column int
		footer, column = m.prompt.view(f)
		v.Cursor = &tea.Cursor{Position: tea.Position{X: column, Y: m.height - 1}}
	}
	lines := slices.Concat(m.header(f), []views.Line{m.topRule(f)}, body, []views.Line{m.statusRule(f), footer})
	if len(m.flash) > 0 && m.clock().Before(m.flashUntil) {
		// A message takes the place of the lower rule, and grows upwards.
		message := views.Indent(1, f.Sized(f.Width-2, 0).Wrap(m.flash, 0))
		message = append([]views.Line{f.Rule(nil, nil)}, message[:min(len(message), 4)]...)
		copy(lines[len(lines)-1-len(message):], message)
	}
	v.Content = f.Render(lines)
	return v
}

// topRule shows the way back on the left, and how the pane stands on the right.
func (m *model) topRule(f views.Frame) views.Line {
	var trail, caption views.Line
	if c, ok := m.top().(captioned); ok {
		caption = f.Cut(c.caption(m), f.Width*3/4)
	}
	if len(m.stack) > 0 {
		crumb := " " + f.Theme.Crumb + " "
		trail = views.Text(theme.Bold, m.top().title())
		for _, p := range slices.Backward(append([]pane{m.tabs[m.tab]}, m.stack[:len(m.stack)-1]...)) {
			longer := views.Join(views.Text(theme.Dim, p.title()+crumb), trail)
			if longer.Width()+caption.Width()+8 > f.Width {
				break
			}
			trail = longer
		}
	}
	return f.Rule(f.CutMiddle(trail, f.Width-caption.Width()-8), caption)
}

// statusRule shows an action under way, or else the notice.
func (m *model) statusRule(f views.Frame) views.Line {
	_, watching := m.top().(*progressPane)
	if r, others := m.runs.notable(m.clock()); r != nil && !watching {
		hint := views.Hint("p", "details")
		if others > 0 {
			hint = views.Hint("p", fmt.Sprintf("details, %d more", others))
		}
		return f.Rule(f.Activity(r.progress), hint)
	}
	return f.Rule(views.Text(theme.Dim, m.notice), nil)
}

func (m *model) footer(f views.Frame) views.Line {
	var hints, last []views.Line
	taken := map[string]bool{}
	for _, b := range m.bindings() {
		shadowed := taken[b.keys[0]]
		for _, key := range b.keys {
			taken[key] = true
		}
		switch {
		case shadowed || b.label == "" || m.whyDisabled(b) != "" || b.relevant != nil && !b.relevant(m):
		case b.pinned:
			last = append(last, views.Hint(b.keys[0], b.label))
		default:
			hints = append(hints, views.Hint(b.keys[0], b.label))
		}
	}
	return f.Footer(hints, last)
}

// windowTitle lets a tab in the background show that something is wrong.
func (m *model) windowTitle() string {
	title, result := "drover", m.diagnosis.result
	if m.snap.Link.State == cluster.Stale {
		title += ": stale"
	}
	if n := result.Count(rules.Critical); n > 0 {
		worst := result.Findings[slices.IndexFunc(result.Findings, func(f *rules.Finding) bool { return f.Severity == rules.Critical })]
		title += fmt.Sprintf(": %d critical (%s %s)", n, worst.Title(), worst.Name())
	} else if n := result.Count(rules.Warning); n > 0 {
		title += ": " + human.Count(n, "warning")
	}
	// Some terminals read a byte inside a UTF-8 character as the title's end.
	safe := []rune(title)
	for i, r := range safe {
		if r < ' ' || r > '~' {
			safe[i] = '?'
		}
	}
	return string(safe[:min(len(safe), 100)])
}
