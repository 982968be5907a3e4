package actions

import (
	"cmp"
	"errors"
	"flag"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// DefaultDeadline is the deadline of a drain that names none.
const DefaultDeadline = time.Hour

// Drain drains nodes one after another. On a node that is draining already, a
// Deadline, NoDeadline or Force extends, shortens or forces that drain; with
// none of them it is only watched to its end.
type Drain struct {
	Nodes        []string
	Selector     NodeSelector  // in place of Nodes
	Deadline     time.Duration // from the start of each drain; 0 for DefaultDeadline
	NoDeadline   bool
	Force        bool // stop everything now
	IgnoreSystem bool // leave system jobs running
	Detach       bool // start the drain and do not wait for it; one node only

	// Cancel ends the drains instead. What has been stopped does not come back.
	// As in Nomad, it also makes a node eligible whose drain is over.
	Cancel         bool
	KeepIneligible bool // with Cancel
}

var drainAction = declare(declaration[Drain]{
	name:    "drain",
	targets: Targets{kinds: []cluster.Kind{cluster.KindNode}, count: oneOrMore},
	command: &Command{
		Summary:    "Drain nodes in turn, if their work fits elsewhere, until each is safe to power off",
		AnywayHelp: "drain even if the work will not fit elsewhere",
		GraceHelp:  "call a drain stalled after `TIME` without progress, in place of 2m",
		helpRank:   1,
	},
	key: &Key{
		Name: "D", Label: "drain", Help: "Drain nodes; extend, force or cancel a drain", Footer: ShowAlways,
		whatItDoes: "D drains a node.",
	},
	options:  drainOptions,
	selector: func(d *Drain) *NodeSelector { return &d.Selector },
	setTargets: func(d *Drain, targets []namedTarget) error {
		d.Nodes = targetIDs(targets)
		return nil
	},
	validate:            Drain.validate,
	validateTargetCount: Drain.validateNodeCount,
})

var drainOptions = []option[Drain]{
	{
		flag: "deadline", help: "stop what is left after `TIME`; changes a drain that is under way",
		defaultText: human.ExactDuration(DefaultDeadline),
		value:       func(d *Drain) flag.Value { return durationField(&d.Deadline) },
		check:       Drain.checkDeadline,
		editor: &editor[Drain]{
			key: "d", label: "deadline", help: "Drain: set the deadline, which also extends or shortens a drain under way",
			prompt:  "Deadline, such as 30m, 2h or none: ",
			applies: func(d Drain, _ origin[Drain]) bool { return !d.Cancel && !d.Force },
			show:    Drain.showDeadline,
			change:  (*Drain).changeDeadline,
		},
	},
	{
		flag: "no-deadline", help: "wait for the work for ever",
		value: func(d *Drain) flag.Value { return boolField(&d.NoDeadline) },
	},
	{
		flag: "force", help: "stop everything now; shutdown_delay and kill_timeout still apply",
		value: func(d *Drain) flag.Value { return boolField(&d.Force) },
		editor: &editor[Drain]{
			key: "f", label: "force", help: "Drain: stop everything now",
			applies: func(d Drain, _ origin[Drain]) bool { return !d.Cancel },
			change:  (*Drain).toggleForce,
		},
	},
	{
		flag: "cancel", help: "end the drain, and make the node eligible",
		value: func(d *Drain) flag.Value { return boolField(&d.Cancel) },
		editor: &editor[Drain]{
			key: "c", label: "cancel the drain", help: "Drain: cancel a drain under way",
			applies: func(d Drain, from origin[Drain]) bool { return d.isAnyNodeDraining(from.snap) },
			change:  (*Drain).toggleCancel,
		},
	},
	{
		flag: "ignore-system", help: "leave system jobs running",
		value: func(d *Drain) flag.Value { return boolField(&d.IgnoreSystem) },
		editor: &editor[Drain]{
			key: "s", label: "keep system jobs", help: "Drain: leave system jobs running",
			applies: func(d Drain, _ origin[Drain]) bool { return !d.Cancel },
		},
	},
	{
		flag: "keep-ineligible", help: "with -cancel, leave the node ineligible",
		value: func(d *Drain) flag.Value { return boolField(&d.KeepIneligible) },
		editor: &editor[Drain]{
			key: "x", label: "stay ineligible", help: "Cancelling a drain: leave the node ineligible",
			applies: func(d Drain, _ origin[Drain]) bool { return d.Cancel },
		},
	},
	{
		flag: "detach", help: "start the drain of one node and do not wait",
		value: func(d *Drain) flag.Value { return boolField(&d.Detach) },
	},
}

func (d Drain) checkDeadline() error {
	if d.Deadline <= 0 {
		return errors.New("-deadline must be above zero; use -force to stop everything now, or -no-deadline")
	}
	return nil
}

func (d Drain) validate() error {
	hasDeadline := d.Deadline != 0
	switch {
	case d.Cancel && hasDeadline:
		return flagConflict("cancel", "deadline")
	case d.Cancel && d.NoDeadline:
		return flagConflict("cancel", "no-deadline")
	case d.Cancel && d.Force:
		return flagConflict("cancel", "force")
	case d.Cancel && d.IgnoreSystem:
		return flagConflict("cancel", "ignore-system")
	case d.Force && hasDeadline:
		return flagConflict("force", "deadline")
	case d.Force && d.NoDeadline:
		return flagConflict("force", "no-deadline")
	case hasDeadline && d.NoDeadline:
		return flagConflict("deadline", "no-deadline")
	case d.KeepIneligible && !d.Cancel:
		return errors.New("-keep-ineligible goes with -cancel")
	case hasDeadline:
		return d.checkDeadline()
	}
	return nil
}

func (d Drain) validateNodeCount(count int) error {
	if d.Detach && !d.Cancel && count > 1 {
		return errors.New("-detach takes one node: several drain one after another, which means waiting")
	}
	return nil
}

func (d Drain) isAnyNodeDraining(snap *cluster.Snapshot) bool {
	return slices.ContainsFunc(d.Nodes, func(id string) bool {
		node := snap.Node(id)
		return node != nil && node.Draining
	})
}

func (d Drain) showDeadline(from origin[Drain]) SettingValue {
	switch {
	case d.NoDeadline:
		return SettingValue{Text: "none", IsChanged: true}
	case d.Deadline == 0 && d.isAnyNodeDraining(from.snap):
		return SettingValue{Text: "as it is"}
	}
	return SettingValue{Text: human.ExactDuration(cmp.Or(d.Deadline, DefaultDeadline)), IsChanged: d.Deadline != 0}
}

func (d *Drain) changeDeadline(_ origin[Drain], typed string) error {
	d.Deadline = 0
	d.NoDeadline = strings.EqualFold(typed, "none")
	if d.NoDeadline {
		return nil
	}
	if err := durationField(&d.Deadline).Set(typed); err != nil {
		return err
	}
	if d.checkDeadline() != nil {
		return errors.New("a deadline must be above zero; f forces the drain")
	}
	return nil
}

func (d *Drain) toggleForce(origin[Drain], string) error {
	d.Force = !d.Force
	d.Deadline = 0
	d.NoDeadline = false
	return nil
}

// toggleCancel also resets the other options, none of which suits both ways.
func (d *Drain) toggleCancel(origin[Drain], string) error {
	*d = Drain{Nodes: d.Nodes, Cancel: !d.Cancel}
	return nil
}
