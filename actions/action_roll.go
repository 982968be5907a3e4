package actions

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// How long a roll waits, unless it is told otherwise.
const (
	defaultDownWithin = 2 * time.Minute
	defaultBackWithin = 15 * time.Minute
)

// Expectation is what shows that a roll's command has done its work.
type Expectation string

// The expectations.
const (
	ExpectReboot Expectation = "reboot" // a new boot time
	ExpectAgent  Expectation = "agent"  // a restarted agent
	ExpectNone   Expectation = "none"   // exit 0, and a node that answers
)

// Roll maintains nodes one after another: it drains each, runs a command, and
// returns the node to service. The same request goes on with a roll that was cut short.
type Roll struct {
	Nodes    []string
	Selector NodeSelector // in place of Nodes
	Command  string
	Expect   Expectation // empty for ExpectReboot

	Deadline     time.Duration // of each drain; 0 for DefaultDeadline
	IgnoreSystem bool
	DownWithin   time.Duration // 0 for the default
	BackWithin   time.Duration // 0 for the default
	Ignore       rules.Ignores

	Resume    bool // the unfinished roll, though its request was another
	StartOver bool
}

var rollAction = declare(declaration[Roll]{
	name:    "roll",
	targets: Targets{kinds: []cluster.Kind{cluster.KindNode}, count: oneOrMore},
	command: &Command{
		Summary:       "Drain nodes in turn, run a command for each, and return it to service",
		AnywayHelp:    "roll even if some work has nowhere to go while its node is away",
		GraceHelp:     "wait this `TIME`, in place of each rule's own, before a finding or a stalled drain holds the roll up",
		ReadsFindings: true,
		helpRank:      2,
	},
	options:  rollOptions,
	selector: func(r *Roll) *NodeSelector { return &r.Selector },
	setTargets: func(r *Roll, targets []namedTarget) error {
		r.Nodes = targetIDs(targets)
		return nil
	},
	validate: Roll.validate,
})

var rollOptions = []option[Roll]{
	{
		flag:  "exec",
		help:  "the `COMMAND` for each node, run here by sh -c with DROVER_NODE_NAME, DROVER_NODE_ID and DROVER_NODE_ADDRESS set",
		value: func(r *Roll) flag.Value { return stringField(&r.Command) },
	},
	{
		flag: "expect", help: "`WHAT` shows that the command worked: reboot, agent (a restarted agent) or none (exit 0)",
		defaultText: string(ExpectReboot),
		value:       func(r *Roll) flag.Value { return choiceField(&r.Expect, ExpectReboot, ExpectAgent, ExpectNone) },
	},
	rollTimeOption("deadline", "in each drain, stop what is left after `TIME`", DefaultDeadline,
		func(r *Roll) *time.Duration { return &r.Deadline }),
	{
		flag: "ignore-system", help: "leave system jobs running",
		value: func(r *Roll) flag.Value { return boolField(&r.IgnoreSystem) },
	},
	rollTimeOption("down-within", "stop at a node that still has not restarted this `TIME` after the command", defaultDownWithin,
		func(r *Roll) *time.Duration { return &r.DownWithin }),
	rollTimeOption("back-within", "stop if a node is not back, or a new critical finding is not over, within `TIME`", defaultBackWithin,
		func(r *Roll) *time.Duration { return &r.BackWithin }),
	{
		flag: "ignore", help: "go on despite the findings of `RULE[:NAME]`; may be repeated",
		value: func(r *Roll) flag.Value { return &r.Ignore },
	},
	{
		flag: "resume", help: "go on with the unfinished roll, though its command or nodes were others",
		value: func(r *Roll) flag.Value { return boolField(&r.Resume) },
	},
	{
		flag: "start-over", help: "roll every node, also those that an unfinished roll has done",
		value: func(r *Roll) flag.Value { return boolField(&r.StartOver) },
	},
}

func rollTimeOption(name, help string, byDefault time.Duration, field func(*Roll) *time.Duration) option[Roll] {
	return option[Roll]{
		flag: name, help: help, defaultText: human.ExactDuration(byDefault),
		value: func(r *Roll) flag.Value { return durationField(field(r)) },
		check: func(r Roll) error {
			if *field(&r) <= 0 {
				return fmt.Errorf("-%s must be above zero", name)
			}
			return nil
		},
	}
}

func (r Roll) validate() error {
	switch {
	case strings.TrimSpace(r.Command) == "":
		return errors.New(`roll needs -exec COMMAND, such as -exec 'ssh "$DROVER_NODE_ADDRESS" sudo reboot'`)
	case r.Resume && r.StartOver:
		return flagConflict("resume", "start-over")
	}
	return nil
}

func (r Roll) expectation() Expectation {
	if r.Expect == "" {
		return ExpectReboot
	}
	return r.Expect
}

// hash is the same for the same command on the same choice of nodes. A selector counts
// as it was typed, since the nodes that -version matches change as the roll goes on.
func (r Roll) hash() string {
	nodes := slices.Compact(slices.Sorted(slices.Values(r.Nodes)))
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", strings.TrimSpace(r.Command), r.expectation(), r.Selector, nodes))
	return fmt.Sprintf("%x", sum[:8])
}
