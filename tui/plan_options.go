package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/views"
)

const settingPromptHint = "enter set   esc back"

// A planOption is one setting on the plan screen, with its key.
type planOption struct {
	key    string
	label  string
	help   string
	show   func(p *planPane) (value actions.SettingValue, applies bool)
	change func(p *planPane, m *model) tea.Cmd
}

// planOptions lists the settings that actions declare, and then those of every plan.
func planOptions() []planOption {
	var options []planOption
	for _, action := range actions.All() {
		for _, setting := range action.Settings {
			options = append(options, planOption{
				key: setting.Key, label: setting.Label, help: setting.Help,
				show:   func(p *planPane) (actions.SettingValue, bool) { return setting.Show(p.request, p.origin) },
				change: func(p *planPane, m *model) tea.Cmd { return p.editSetting(m, setting) },
			})
		}
	}
	return append(options,
		planOption{
			key: unmaskKey, label: "unmask", help: "Revert and abort: reveal the templates and credentials in the diff",
			show: (*planPane).showUnmask, change: (*planPane).toggleUnmask,
		},
		planOption{
			key: "!", label: "anyway", help: "Go ahead with a refused plan, where that is allowed",
			show: (*planPane).showAnyway, change: (*planPane).toggleAnyway,
		},
		planOption{
			key: "m", label: "message", help: "Give a reason, for the audit log and a drain's metadata",
			show: (*planPane).showMessage, change: (*planPane).editMessage,
		},
	)
}

// askForRequiredSetting opens the prompt of a setting without which there is no plan.
func (p *planPane) askForRequiredSetting(m *model) {
	for _, action := range actions.All() {
		for _, setting := range action.Settings {
			if value, applies := setting.Show(p.request, p.origin); applies && setting.IsRequired && !value.IsChanged {
				p.editSetting(m, setting)
			}
		}
	}
}

// editSetting changes the request, after asking for the value if the setting needs one.
func (p *planPane) editSetting(m *model, setting actions.Setting) tea.Cmd {
	apply := func(typed string) tea.Cmd {
		req, err := setting.Change(p.request, p.origin, strings.TrimSpace(typed))
		if err != nil {
			m.showWarning("Not changed: " + err.Error() + ".")
			return p.resetGuard(m)
		}
		return p.replan(m, req)
	}
	if setting.Prompt == "" {
		return apply("")
	}
	m.openPrompt(prompt{label: setting.Prompt, hint: settingPromptHint, onEnter: apply}, "")
	return nil
}

func (p *planPane) showUnmask() (value actions.SettingValue, applies bool) {
	return actions.YesOrNo(p.revealsSecrets), p.plan.Diff.HasSecrets()
}

func (p *planPane) toggleUnmask(m *model) tea.Cmd {
	p.revealsSecrets = !p.revealsSecrets
	p.lines = nil
	return p.resetGuard(m)
}

func (p *planPane) showAnyway() (value actions.SettingValue, applies bool) {
	refusal := p.plan.Refusal
	return actions.YesOrNo(p.anyway), refusal != nil && refusal.Overridable && p.plan.Prepared
}

func (p *planPane) toggleAnyway(m *model) tea.Cmd {
	p.anyway = !p.anyway
	return p.resetGuard(m)
}

func (p *planPane) showMessage() (value actions.SettingValue, applies bool) {
	return actions.SettingValue{Text: cmp.Or(p.message, "none")}, true
}

func (p *planPane) editMessage(m *model) tea.Cmd {
	setMessage := func(text string) tea.Cmd {
		p.message = strings.TrimSpace(text)
		return p.resetGuard(m)
	}
	m.openPrompt(prompt{label: "Message: ", hint: settingPromptHint, onEnter: setMessage}, p.message)
	return nil
}

// planOptionKeys binds each key once. Different actions may use the same one,
// since a plan belongs to one action.
func planOptionKeys() []binding {
	var bindings []binding
	for _, option := range planOptions() {
		if i := slices.IndexFunc(bindings, func(b binding) bool { return b.keys[0] == option.key }); i >= 0 {
			bindings[i].help += ". " + option.help
			continue
		}
		bindings = append(bindings, binding{
			keys: keys(option.key), help: option.help,
			run: onTopPane(func(p *planPane, m *model) tea.Cmd { return p.optionFor(option.key).change(p, m) }),
			whyDisabled: onTopPane(func(p *planPane, _ *model) string {
				return reasonUnless(p.optionFor(option.key) != nil, "That option does not apply to this plan.")
			}),
		})
	}
	return bindings
}

// optionFor finds the option that a key stands for in this plan, or returns nil.
func (p *planPane) optionFor(key string) *planOption {
	for i := range p.options {
		if p.options[i].key != key {
			continue
		}
		if _, applies := p.options[i].show(p); applies {
			return &p.options[i]
		}
	}
	return nil
}

// settings lists the options that apply, with their values.
func (p *planPane) settings() []views.Setting {
	var settings []views.Setting
	for _, option := range p.options {
		if value, applies := option.show(p); applies {
			settings = append(settings, views.Setting{Key: option.key, Label: option.label, SettingValue: value})
		}
	}
	return settings
}
