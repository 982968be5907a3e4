package tui

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"drover/views"
)

// A keyScope is a place where keys mean something. Its value is its heading in
// help and in the manual.
type keyScope string

// A binding is one row of the key table, which drives dispatch, the footer,
// help and docs/keys.md.
type binding struct {
	keys        []string // as Bubble Tea names them
	keysInHelp  string   // in help, where the keys themselves would be too many
	footerLabel string   // one word for the footer; without it the key is only in help
	help        string
	run         func(m *model) tea.Cmd
	// whyDisabled says why the key does nothing now, or is empty. The footer then
	// leaves the key out, and pressing it shows the reason.
	whyDisabled func(m *model) string
	// changesCluster marks a key that can change the cluster. It is off when drover is
	// read-only, its data is stale, or it shows the past.
	changesCluster bool
	// isRelevant, if set, says whether the key deserves its place in the footer now.
	isRelevant func(m *model) bool
	isPinned   bool // stays in the footer when others must give way
	// isOnDivider puts the key's hint on the divider above the footer.
	isOnDivider bool
}

// A keySection is the bindings of one scope.
type keySection struct {
	keyScope keyScope
	bindings []binding
}

func keys(names ...string) []string { return names }

// onTopPane makes a binding's handler from a method of the pane that its scope belongs to.
func onTopPane[P pane, R any](method func(p P, m *model) R) func(*model) R {
	return func(m *model) (result R) {
		if p, ok := m.topPane().(P); ok {
			result = method(p, m)
		}
		return result
	}
}

// reasonUnless gives a reason why a key is disabled, unless it is allowed.
func reasonUnless(allowed bool, reason string) string {
	if allowed {
		return ""
	}
	return reason
}

// activeKeyScopes lists the sections of the key table that apply now, the innermost first.
func (m *model) activeKeyScopes() []keyScope {
	top := m.topPane()
	_, hasPager := top.(pagerPane)
	switch {
	case m.showsGap():
		return []keyScope{scopeTime, scopeEverywhere}
	case hasPager && m.hasSelection():
		// While reading, the other ways to look come before the ways to act.
		return []keyScope{top.keyScope(), scopeText, scopeSubject, scopeAction, scopeEverywhere, scopeTime}
	case hasPager:
		return []keyScope{top.keyScope(), scopeText, scopeEverywhere, scopeTime}
	case m.hasSelection():
		return []keyScope{top.keyScope(), scopeAction, scopeSubject, scopeEverywhere, scopeTime}
	case m.topList() != nil:
		return []keyScope{top.keyScope(), scopeAction, scopeEverywhere, scopeTime}
	}
	return []keyScope{top.keyScope(), scopeEverywhere, scopeTime}
}

// hasSelection reports whether the top pane is about some object.
func (m *model) hasSelection() bool { return m.topPane().subject().Kind != "" }

// activeBindings lists the keys that apply now. Of two for one key, the first wins.
func (m *model) activeBindings() []binding {
	var active []binding
	for _, scope := range m.activeKeyScopes() {
		for _, section := range m.keyTable {
			if section.keyScope == scope {
				active = append(active, section.bindings...)
			}
		}
	}
	return active
}

func (m *model) whyDisabled(b binding) string {
	if why := m.whyNoChanges(); b.changesCluster && why != "" {
		return why
	}
	if b.whyDisabled != nil {
		return b.whyDisabled(m)
	}
	return ""
}

func (m *model) whyNoChanges() string {
	switch {
	case !m.isLive():
		return m.whyNotLive("Actions and the shell are")
	case m.readOnly:
		return "drover is read-only, so actions are off."
	case !m.snap.Connection.IsCurrent():
		return "The data is stale, so actions are off."
	}
	return ""
}

// splitAltKey turns alt and a key into esc followed by that key. A slow link
// delivers those two together, which a terminal cannot tell from alt.
func splitAltKey(key tea.KeyPressMsg) []tea.Msg {
	if key.Code == tea.KeyF3 {
		return nil // a report of the cursor on the first row also reads as F3, with modifiers
	}
	if !key.Mod.Contains(tea.ModAlt) {
		return []tea.Msg{key}
	}
	key.Mod &^= tea.ModAlt
	if unicode.IsPrint(key.Code) {
		switch key.Mod {
		case 0:
			key.Text = string(key.Code)
		case tea.ModShift:
			key.Text = strings.ToUpper(string(key.Code))
		}
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, key}
}

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	m.pressedKey = key.String()
	m.message = nil
	tooSmall := m.width > 0 && views.TooSmall(m.width, m.height) != ""
	switch {
	case tooSmall && m.pressedKey == "ctrl+c":
		return tea.Quit
	case tooSmall && m.pressedKey != "q":
		return nil // nothing may be confirmed that cannot be seen
	case m.prompt != nil:
		return m.prompt.handleInput(m, key)
	}
	for _, b := range m.activeBindings() {
		if slices.Contains(b.keys, m.pressedKey) {
			return m.runBinding(b)
		}
	}
	return nil
}

// runBinding does what a key does, or says why it is off.
func (m *model) runBinding(b binding) tea.Cmd {
	if why := m.whyDisabled(b); why != "" {
		m.showWarning(why)
		return nil
	}
	return b.run(m)
}
