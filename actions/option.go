package actions

import (
	"cmp"
	"flag"
	"slices"

	"drover/cluster"
)

// option is one choice that the operator has in an action whose request type is
// R. It is a flag or an argument on the command line, a setting on the plan
// screen, or both.
type option[R Request] struct {
	flag string // without the dash
	// argument, in place of flag, makes it an argument that follows the
	// command's one target. It is the placeholder in the usage line: "COUNT".
	argument string
	// isOptional lets the last argument be left out.
	isOptional bool
	help       string // of the flag; a `WORD` in backquotes names its value
	// defaultText is what the field's zero value stands for, as help and the plan
	// screen show it. The action's plan method applies the default.
	defaultText string

	// value binds the option to a field of the request: see option_values.go.
	value func(r *R) flag.Value
	// check refuses a value that was given and could be parsed. It may be nil.
	check func(r R) error

	editor *editor[R] // nil if the plan screen does not offer it
}

// placeholder is an argument as the usage line shows it.
func (o option[R]) placeholder() string {
	if o.isOptional {
		return "[" + o.argument + "]"
	}
	return o.argument
}

// editor is how the plan screen shows and changes an option. Its functions may
// be nil: the option's value then shows, parses, toggles or steps to its next choice.
type editor[R Request] struct {
	key   string
	label string // shown before the value
	help  string
	// prompt asks for the new value. Without one, the key itself changes the value.
	prompt string

	applies func(r R, from origin[R]) bool
	show    func(r R, from origin[R]) SettingValue
	// change gets what was typed at the prompt, if there is one.
	change func(r *R, from origin[R], typed string) error
}

// origin is what a plan screen was opened with.
type origin[R Request] struct {
	request R
	snap    *cluster.Snapshot
}

// Origin is the request that a plan screen was opened with, before any setting
// was changed, and the snapshot of that moment.
type Origin struct {
	Request  Request
	Snapshot *cluster.Snapshot
}

// Setting is an option as the plan screen sees it.
type Setting struct {
	Key   string
	Label string
	Help  string
	// Prompt asks for the new value. If it is empty, the key itself changes the value.
	Prompt string
	// IsRequired means that a plan needs a value, so the plan screen asks as it opens.
	IsRequired bool

	// Show gives the value, or false if the setting does not apply to the request.
	Show func(req Request, from Origin) (value SettingValue, applies bool)
	// Change returns the changed request. The setting must apply to it.
	Change func(req Request, from Origin, typed string) (Request, error)
}

// SettingValue is a setting's value in words.
type SettingValue struct {
	Text      string
	IsChanged bool // from its default
}

// YesOrNo is the value of a setting that is off by default.
func YesOrNo(isOn bool) SettingValue {
	if isOn {
		return SettingValue{Text: "yes", IsChanged: true}
	}
	return SettingValue{Text: "no"}
}

func (d *declaration[R]) settings() []Setting {
	var settings []Setting
	for _, o := range d.options {
		if o.editor == nil {
			continue
		}
		settings = append(settings, Setting{
			Key: o.editor.key, Label: o.editor.label, Help: o.editor.help, Prompt: o.editor.prompt,
			IsRequired: o.argument != "" && !o.isOptional,
			Show:       o.showSetting, Change: o.changeSetting,
		})
	}
	return settings
}

func typedOrigin[R Request](from Origin) origin[R] {
	return origin[R]{request: from.Request.(R), snap: from.Snapshot}
}

func (o option[R]) showSetting(req Request, from Origin) (value SettingValue, applies bool) {
	r, ok := req.(R)
	if !ok {
		return SettingValue{}, false
	}
	if o.editor.applies != nil && !o.editor.applies(r, typedOrigin[R](from)) {
		return SettingValue{}, false
	}
	if o.editor.show != nil {
		return o.editor.show(r, typedOrigin[R](from)), true
	}
	return o.showValue(r), true
}

func (o option[R]) showValue(r R) SettingValue {
	value := o.value(&r)
	if isOn, ok := value.(*boolValue); ok {
		return YesOrNo(bool(*isOn))
	}
	var zero R
	zeroText := o.value(&zero).String()
	defaultText := cmp.Or(o.defaultText, zeroText, "none")
	text := value.String()
	if text == zeroText {
		text = defaultText
	}
	return SettingValue{Text: text, IsChanged: text != defaultText}
}

func (o option[R]) changeSetting(req Request, from Origin, typed string) (Request, error) {
	r := req.(R)
	var err error
	if o.editor.change != nil {
		err = o.editor.change(&r, typedOrigin[R](from), typed)
	} else {
		err = o.changeValue(&r, typed)
	}
	return r, err
}

func (o option[R]) changeValue(r *R, typed string) error {
	value := o.value(r)
	if isOn, ok := value.(*boolValue); ok {
		*isOn = !*isOn
		return nil
	}
	if chooser, ok := value.(Chooser); ok && o.editor.prompt == "" {
		choices := chooser.Choices()
		current := slices.Index(choices, o.showValue(*r).Text)
		typed = choices[(current+1)%len(choices)]
	}
	if err := value.Set(typed); err != nil || o.check == nil {
		return err
	}
	return o.check(*r)
}
