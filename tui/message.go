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

// say shows a message above the footer, until the next key or for a few seconds.
func (m *model) say(text string) {
	m.message = views.Plain(text)
	m.messageUntil = m.clock().Add(messageShownFor)
}

// warn shows a message about something that did not work.
func (m *model) warn(text string) {
	m.say(text)
	m.message = m.message.Toned(theme.Warning)
}

// copyText puts text on the clipboard and shows it, since multiplexers may drop it.
func (m *model) copyText(text string) tea.Cmd {
	m.say("Copied: " + text)
	m.messageUntil = m.clock().Add(copiedShownFor)
	return tea.SetClipboard(cluster.Clean(text))
}
