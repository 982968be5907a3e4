package tui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/human"
	"drover/theme"
	"drover/views"
)

const scopeTime keyScope = "Through time"

func timeKeys() []binding {
	return []binding{
		backwardKey("<", "Rewind a minute. The past is the same dashboard, without actions", stepBy(-time.Minute)),
		forwardKey(">", "Go forward a minute", stepBy(time.Minute)),
		backwardKey(",", "Go to the previous change", previousChange),
		forwardKey(".", "Go to the next change", nextChange),
		backwardKey("{", "Go back to where a problem opened or changed severity", previousFinding),
		forwardKey("}", "Go forward to where one did", nextFinding),
		{
			keys: keys("@"), help: "Go to a time: 15m (ago), 02:04 or 2026-12-25 02:04",
			run: (*model).promptTime, whyDisabled: (*model).whyNoRewind,
		},
		{keys: keys("L"), help: "Go back to live", run: (*model).goLive, whyDisabled: (*model).whyNoLive},
	}
}

func backwardKey(key, help string, step timeStep) binding {
	return binding{
		keys: keys(key), help: help,
		run: func(m *model) tea.Cmd { return m.step(step) }, whyDisabled: (*model).whyNoRewind,
	}
}

func forwardKey(key, help string, step timeStep) binding {
	b := backwardKey(key, help, step)
	b.whyDisabled = func(m *model) string {
		if why := m.whyNoRewind(); why != "" {
			return why
		}
		return reasonUnless(!m.isLive(), "This is the present. Press < to rewind.")
	}
	return b
}

func (m *model) whyNoRewind() string {
	switch m.topPane().(type) {
	case *planPane, *quitPane:
		return "Answer this first, or press esc."
	}
	return reasonUnless(m.seeker.dir != "", "History is off, so there is no past to show.")
}

func (m *model) whyNoLive() string {
	if m.isReplay() {
		return "A replay has no cluster. Run drover to see the present."
	}
	return reasonUnless(!m.isLive(), "This is the present already.")
}

// whyNotLive is why something that is about the present is off, or is empty. What is the
// start of a sentence, such as "Actions are".
func (m *model) whyNotLive(what string) string {
	if m.isReplay() {
		return what + " off in a replay."
	}
	return reasonUnless(m.isLive(), what+" off in the past. Press L to go back to live.")
}

func (m *model) promptTime() tea.Cmd {
	m.openPrompt(prompt{
		label: "Go to: ",
		hint:  "15m   02:04   2026-12-25 02:04",
		onEnter: func(text string) tea.Cmd {
			if strings.TrimSpace(text) == "" {
				return nil
			}
			t, err := human.ParseTime(text, m.liveNow())
			if err != nil {
				m.showWarning("Cannot go there: " + err.Error() + ".")
				return nil
			}
			return m.step(goTo(t))
		},
	}, "")
	return nil
}

// timeHints shows the way into the past, or the ways through it that fit.
func (m *model) timeHints(f views.Frame) views.Line {
	switch {
	case m.past == nil && m.seeker.isSlow(m.clock()):
		return views.Text(theme.Warning, "loading history"+f.Theme.Ellipsis)
	case m.whyNoRewind() != "":
		return nil
	case m.past == nil:
		return views.KeyHint("<", "rewind")
	}
	hints := []views.Line{
		views.KeyHint("< >", "minute"), views.KeyHint(", .", "change"), views.KeyHint("{ }", "problem"), views.KeyHint("@", "time"),
	}
	if !m.isReplay() {
		hints = append(hints, views.KeyHint("L", "live"))
	}
	return views.JoinNonEmpty(views.Spaces(2), hints...)
}
