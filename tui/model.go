// Package tui is the dashboard: its state, its keys, and the commands that read
// from the cluster and act on it. The drawing is in package views.
package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/theme"
	"drover/views"
)

// model is the whole state of the dashboard. Only Update and View touch it.
type model struct {
	ctx      context.Context // ends when the dashboard does
	readOnly bool
	clock    func() time.Time
	theme    *theme.Theme
	keys     []section

	width, height int
	snap          *cluster.Snapshot // never nil

	tabs   []pane
	tab    int
	stack  []pane
	extras []extra
	prompt *prompt
	key    string // the one being handled
	flash  views.Line
}

// snapshotMsg says that the cluster, or the link to it, has changed.
type snapshotMsg struct{ snap *cluster.Snapshot }

// tickMsg comes every second.
type tickMsg struct{}

// newExtras lists what the detail pane fetches.
func newExtras() []extra { return []extra{} }

// frame is the room that a pane has.
func (m *model) frame() views.Frame {
	return views.Frame{Theme: m.theme, Snap: m.snap, Now: m.snap.Now(m.clock())}.Sized(m.width, m.height-5)
}

// say shows a message in the footer for a few seconds.
func (m *model) say(text string) { m.flash = views.Plain(text) }

// warn is say for what did not work.
func (m *model) warn(text string) { m.flash = views.Text(theme.Warning, text) }

// copyText puts text on the clipboard and shows it, since multiplexers may drop it.
func (m *model) copyText(text string) tea.Cmd {
	m.say("Copied: " + text)
	return tea.SetClipboard(text)
}

// targets is the marked rows, or else the top pane's subject.
func (m *model) targets() []cluster.Subject { return []cluster.Subject{m.top().subject()} }

// inspect is enter on an allocation, and the way to any subject's timeline.
func (m *model) inspect(subject cluster.Subject) tea.Cmd {
	m.say(subject.Name)
	return nil
}
