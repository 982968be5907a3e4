package actions

import (
	"flag"
	"slices"
)

// Request is something that the operator wants done. Each action has its own
// request type, which names its targets by full ID.
type Request interface {
	// plan adds a title, steps, consequences and refusals. It reads only the
	// planner's snapshot and facts, and is called again once there are facts.
	plan(*planner)
}

// declaration declares one action, whose request type is R.
// Only the name is required: an action without a command, a key or a menu entry
// is reached as a finding's fix. The permissions that it needs are those of its steps.
type declaration[R Request] struct {
	name    string // of its command, and of its plans in JSON and the audit log
	targets Targets
	command *Command
	key     *Key
	// menu says what it does, in the dashboard's actions menu. One with a key is listed by its key's help.
	menu    string
	options []option[R] // the plan screen shows them in this order

	// selector gives the command the flags that choose nodes, in place of naming them. It may be nil.
	selector func(r *R) *NodeSelector
	// setTargets writes into a request the targets that were named or selected.
	// Its error is a usage error.
	setTargets func(r *R, targets []namedTarget) error
	// fromSelection makes the request for what is selected in the dashboard, or
	// says why there is none. If it is nil, the selected rows of the kinds in
	// targets go to setTargets.
	fromSelection func(Selection) (r R, whyOff string)

	// validate checks the options against each other. Its error is a usage error
	// on the command line, and otherwise the plan's refusal.
	validate func(r R) error
	// validateTargetCount checks the options against the number of targets on
	// the command line, before anything is read from Nomad.
	validateTargetCount func(r R, count int) error
}

// Command describes an action's command. One that changes something also gets
// -yes, -dry-run and -m, and every one gets -json and -timeout.
type Command struct {
	Summary string // one line for help, without a full stop
	// OnlyWaits marks a command that never changes anything. It connects
	// read-only, and neither prints its plan nor asks.
	OnlyWaits bool
	// ReadsFindings marks a command that needs every finding, and so the health checks of the whole cluster.
	ReadsFindings bool
	AnywayHelp    string // the help of -anyway; empty if the command has no such flag
	GraceHelp     string // the help of -grace; empty if the command has no such flag

	// helpRank is its place in help, from 1. Those without one follow.
	helpRank int
}

// Key describes the dashboard key that opens an action's plan.
type Key struct {
	Name   string // as Bubble Tea names it, such as "D"
	Label  string // one word for the footer
	Help   string
	Footer FooterRule

	// whatItDoes, such as "D drains a node.", is shown before "Select one in …" when
	// the key is pressed on a row of the wrong kind. It may be empty.
	whatItDoes string
}

// FooterRule says when a key that works is also shown in the footer.
type FooterRule int

// The rules. Under a problem, a key in the footer reads as advice.
const (
	ShowUnlessProblem FooterRule = iota // unless the selected row is a problem
	ShowOnTargetKinds                   // only on a row of one of the action's kinds
	ShowAlways
)

// Action is a declaration without its request type, for the command line and
// the dashboard.
type Action struct {
	Name    string
	Targets Targets
	Command *Command // nil if it has none
	Key     *Key     // nil if it has none
	// Menu is its description in the actions menu, and is empty if it has a key or no entry.
	Menu string
	// Usage is the command's arguments, such as "NODE...".
	Usage string
	// Settings are the options that the plan screen can change.
	Settings []Setting

	// DefineFlags declares the command's own flags, for one run of it.
	DefineFlags func(*flag.FlagSet) ArgsParser
	// FromSelection makes the request for what is selected in the dashboard, or
	// says why the action is off.
	FromSelection func(Selection) (req Request, whyOff string)

	isOwnRequest func(Request) bool
	validate     func(Request) error
}

// declare makes an action, which must then be added to the list in list.go.
func declare[R Request](d declaration[R]) *Action {
	if d.selector != nil {
		d.options = slices.Concat(d.options, selectorOptions(d.selector))
	}
	return &Action{
		Name:          d.name,
		Targets:       d.targets,
		Command:       d.command,
		Key:           d.key,
		Menu:          d.menu,
		Usage:         d.usage(),
		Settings:      d.settings(),
		DefineFlags:   d.defineFlags,
		FromSelection: d.requestForSelection,
		isOwnRequest:  isRequestOf[R],
		validate:      d.validateRequest,
	}
}

func isRequestOf[R Request](req Request) bool {
	_, ok := req.(R)
	return ok
}

func (d *declaration[R]) validateRequest(req Request) error {
	if d.validate == nil {
		return nil
	}
	return d.validate(req.(R))
}
