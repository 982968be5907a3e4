package tui

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"drover/theme"
	"drover/views"
)

// A prompt reads one line in the footer, and takes every key until enter or
// esc. Any of its functions may be nil.
type prompt struct {
	label    string
	hint     string                    // shown at the right
	onChange func(text string) tea.Cmd // after each edit
	onEnter  func(text string) tea.Cmd // on enter
	onCancel func() tea.Cmd            // on esc
	// refusesPaste refuses a paste.
	refusesPaste bool

	input textinput.Model
}

const maxPromptLength = 512

// openPrompt opens a prompt with text already in it.
func (m *model) openPrompt(p prompt, text string) {
	p.input = textinput.New()
	p.input.CharLimit = maxPromptLength
	p.input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program on this machine
	p.input.SetVirtualCursor(false)
	p.input.SetValue(text)
	p.input.Focus()
	m.prompt = &p
}

// handleInput takes a key or a paste.
func (p *prompt) handleInput(m *model, msg tea.Msg) tea.Cmd {
	before := p.input.Value()
	if key, ok := msg.(tea.KeyPressMsg); ok {
		switch key.String() {
		case "enter":
			m.prompt = nil
			if p.onEnter != nil {
				return p.onEnter(before)
			}
			return nil
		case "esc", "ctrl+c":
			m.prompt = nil
			if p.onCancel != nil {
				return p.onCancel()
			}
			return nil
		case "up":
			m.topPane().move(m, -1)
			return nil
		case "down":
			m.topPane().move(m, 1)
			return nil
		case "pgup":
			return movePages(-1)(m)
		case "pgdown":
			return movePages(1)(m)
		}
	}
	p.input, _ = p.input.Update(msg)
	if text := p.input.Value(); text != before && p.onChange != nil {
		return p.onChange(text)
	}
	return nil
}

// view draws the prompt, and gives the column of its cursor.
func (p *prompt) view(f views.Frame) (line views.Line, cursor int) {
	text := []rune(p.input.Value())
	label := views.Spaces(1).Add(theme.Accent|theme.Bold, p.label)
	typed := views.Plain(string(text[:p.input.Position()]))
	const rightMargin = 3
	overflow := label.Width() + typed.Width() + rightMargin - f.Width
	if overflow > 0 {
		_, typed = typed.SplitAtWidth(overflow)
	}
	line = views.Join(label, typed)
	cursor = min(line.Width(), f.Width-1)
	line = line.Add(theme.Plain, string(text[p.input.Position():]))
	if hint := views.Text(theme.Dim, p.hint+" "); line.Width()+hint.Width()+2 <= f.Width {
		line = f.AlignLeftAndRight(line, hint)
	}
	return line, cursor
}
