package tui

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"drover/views"
)

// A scope is a place where keys mean something. Its value is its heading in
// help and in the manual.
type scope string

// A binding is one row of the key table, which drives dispatch, the footer,
// help and docs/keys.md.
type binding struct {
	keys  []string // as Bubble Tea names them
	shown string   // in help, where the keys themselves would be too many
	label string   // one word for the footer; without it the key is only in help
	help  string
	run   func(m *model) tea.Cmd
	// disabled says why the key does nothing now, or is empty. The footer then
	// leaves the key out, and pressing it shows the reason.
	disabled func(m *model) string
	// changes marks a key that can change the cluster. It is off when drover is
	// read-only or its data is stale.
	changes bool
	// relevant, if set, says whether the key deserves its place in the footer now.
	relevant func(m *model) bool
	pinned   bool // stays in the footer when others must give way
}

// A section is the bindings of one scope.
type section struct {
	scope    scope
	bindings []binding
}

func keys(names ...string) []string { return names }

// on makes a binding's handler from a method of the pane that its scope belongs to.
func on[P pane, R any](method func(p P, m *model) R) func(*model) R {
	return func(m *model) (result R) {
		if p, ok := m.top().(P); ok {
			result = method(p, m)
		}
		return result
	}
}

// scopes lists the sections of the key table that apply now, the innermost first.
func (m *model) scopes() []scope {
	scopes := []scope{m.top().scope()}
	if _, ok := m.top().(paged); ok {
		scopes = append(scopes, scopeText)
		if m.top().subject().Kind != "" {
			// While reading, the other ways to look come before the ways to act.
			return append(scopes, scopeSubject, scopeAction, scopeEverywhere)
		}
	}
	if m.top().subject().Kind != "" {
		scopes = append(scopes, scopeAction, scopeSubject)
	} else if m.table() != nil {
		scopes = append(scopes, scopeAction)
	}
	return append(scopes, scopeEverywhere)
}

// bindings lists the keys that work now. The first of a name wins.
func (m *model) bindings() (active []binding) {
	for _, want := range m.scopes() {
		for _, s := range m.keys {
			if s.scope == want {
				active = append(active, s.bindings...)
			}
		}
	}
	return active
}

func (m *model) whyDisabled(b binding) string {
	if why := m.whyNoChanges(); b.changes && why != "" {
		return why
	}
	if b.disabled != nil {
		return b.disabled(m)
	}
	return ""
}

func (m *model) whyNoChanges() string {
	switch {
	case m.readOnly:
		return "drover is read-only, so actions are off."
	case !m.snap.Link.Current():
		return "The data is stale, so actions are off."
	}
	return ""
}

// unglue parts esc from the next key. A slow link delivers the two together,
// which reads as alt and that key.
func unglue(key tea.KeyPressMsg) []tea.Msg {
	if key.Code == tea.KeyF3 {
		return nil // a report of the cursor on the first row also reads as F3, with modifiers
	}
	if key.Mod&tea.ModAlt == 0 {
		return []tea.Msg{key}
	}
	if key.Mod &^= tea.ModAlt; key.Mod&^tea.ModShift == 0 && unicode.IsPrint(key.Code) {
		if key.Text = string(key.Code); key.Mod == tea.ModShift {
			key.Text = strings.ToUpper(key.Text)
		}
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, key}
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.key, m.flash = key.String(), nil
	switch tooSmall := m.width > 0 && views.TooSmall(m.width, m.height) != ""; {
	case tooSmall && m.key == "ctrl+c":
		return tea.Quit
	case tooSmall && m.key != "q":
		return nil // nothing may be confirmed that cannot be seen
	case m.prompt != nil:
		return m.prompt.edit(m, key)
	}
	for _, b := range m.bindings() {
		if !slices.Contains(b.keys, m.key) {
			continue
		}
		if why := m.whyDisabled(b); why != "" {
			m.warn(why)
			return nil
		}
		return b.run(m)
	}
	return nil
}
