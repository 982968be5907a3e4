package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/theme"
	"drover/views"
)

const (
	messageShownFor = 8 * time.Second
	// copiedShownFor is long enough to select the text by hand.
	copiedShownFor = time.Minute
)

// showMessage shows a message above the footer, until the next key or for a few seconds.
func (m *model) showMessage(text string) {
	m.message = views.Plain(text)
	m.messageUntil = m.clock().Add(messageShownFor)
}

// showWarning shows a message about something that did not work.
func (m *model) showWarning(text string) {
	m.showMessage(text)
	m.message = m.message.WithTone(theme.Warning)
}

// copyText puts text on the clipboard and shows it, since multiplexers may drop it.
func (m *model) copyText(text string) tea.Cmd {
	m.showMessage("Copied: " + text)
	m.messageUntil = m.clock().Add(copiedShownFor)
	return tea.SetClipboard(cluster.Clean(text))
}
