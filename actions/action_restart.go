package actions

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"drover/cluster"
	"drover/human"
)

// RestartMode is a way to restart.
type RestartMode string

// The restart modes.
const (
	// Replace stops each allocation and lets Nomad place a new one. Only this
	// honours shutdown_delay and reruns prestart and poststop tasks.
	Replace RestartMode = "replace"
	// InPlace restarts one task at a time: leader, main tasks, sidecars. The
	// allocation keeps its node, ports and disk.
	InPlace RestartMode = "in-place"
)

// DefaultSettle is how long restarted work must stay up, unless a request says.
const DefaultSettle = 5 * time.Second

// Restart restarts the given allocations or, without any, a job or one of its
// groups. It waits for health between batches and halts at the first failure.
type Restart struct {
	Allocs []string
	Job    cluster.JobKey
	Group  string      // of Job; empty for all
	Mode   RestartMode // empty for Replace
	Batch  int         // allocations at a time; 0 for one
	// SidecarsFirst reverses the order of InPlace, for a leader that connects
	// to its sidecar only when it starts.
	SidecarsFirst bool
	// Settle is how long work must stay up where Nomad gives no verdict on its
	// health; 0 for DefaultSettle.
	Settle time.Duration
}

var restartAction = declare(declaration[Restart]{
	name:    "restart",
	targets: Targets{kinds: []cluster.Kind{cluster.KindJob, cluster.KindAlloc}},
	command: &Command{
		Summary:    "Restart in lifecycle order, waiting for health between batches",
		AnywayHelp: "restart despite a deployment, a blocked evaluation, an ineligible node or other copies that do not serve",
		helpRank:   3,
	},
	key:           &Key{Name: "R", Label: "restart", Help: "Restart allocations or a job, in lifecycle order"},
	options:       restartOptions,
	setTargets:    (*Restart).setTargets,
	fromSelection: restartFromSelection,
	validate:      Restart.validate,
})

var restartOptions = []option[Restart]{
	{
		flag: "mode",
		help: "the `MODE`: replace honours shutdown_delay and reruns prestart tasks; " +
			"in-place keeps node, ports and disk",
		defaultText: string(Replace),
		value:       func(r *Restart) flag.Value { return choiceField(&r.Mode, Replace, InPlace) },
		editor: &editor[Restart]{
			key: "i", label: "mode", help: "Restart: replace the allocations, or restart their tasks in place",
			change: (*Restart).toggleMode,
		},
	},
	{
		flag: "batch", help: "restart `N` allocations at a time", defaultText: "1",
		value: func(r *Restart) flag.Value { return intField(&r.Batch) },
		check: Restart.checkBatch,
		editor: &editor[Restart]{
			key: "b", label: "batch", help: "Restart: how many allocations at a time",
			prompt:  "Allocations at a time: ",
			applies: func(r Restart, _ origin[Restart]) bool { return len(r.Allocs) != 1 },
			change:  (*Restart).changeBatch,
		},
	},
	{
		flag: "sidecars-first", help: "with -mode in-place, restart sidecars first and the leader last",
		value: func(r *Restart) flag.Value { return boolField(&r.SidecarsFirst) },
		editor: &editor[Restart]{
			key: "o", label: "sidecars first", help: "Restart in place: the sidecars before the leader",
			applies: func(r Restart, _ origin[Restart]) bool { return r.Mode == InPlace },
		},
	},
	{
		flag: "settle", help: "where Nomad does not judge health, work must stay up for `TIME`",
		defaultText: human.ExactDuration(DefaultSettle),
		value:       func(r *Restart) flag.Value { return durationField(&r.Settle) },
		check:       Restart.checkSettle,
	},
	{
		flag: "group", help: "restart only this `GROUP` of the job",
		value: func(r *Restart) flag.Value { return stringField(&r.Group) },
		check: Restart.checkGroup,
	},
}

func (r Restart) checkBatch() error {
	if r.Batch < 1 {
		return errors.New("-batch must be at least 1")
	}
	return nil
}

func (r Restart) checkSettle() error {
	if r.Settle <= 0 {
		return errors.New("-settle must be above zero")
	}
	return nil
}

func (r Restart) checkGroup() error {
	if r.Group == "" {
		return errors.New("-group is empty; is a variable unset?")
	}
	return nil
}

func (r Restart) validate() error {
	if r.SidecarsFirst && r.Mode != InPlace {
		return errors.New("-sidecars-first goes with -mode in-place")
	}
	return nil
}

func (r *Restart) toggleMode(origin[Restart], string) error {
	if r.Mode == InPlace {
		r.Mode = Replace
	} else {
		r.Mode = InPlace
	}
	r.SidecarsFirst = false
	return nil
}

func (r *Restart) changeBatch(_ origin[Restart], typed string) error {
	err := intField(&r.Batch).Set(typed)
	if err != nil || r.checkBatch() != nil {
		return errors.New("a batch is a whole number, 1 or more")
	}
	return nil
}

func (r *Restart) setTargets(targets []namedTarget) error {
	target := targets[0]
	switch {
	case target.Kind == cluster.KindJob:
		r.Job = target.JobKey()
	case r.Group != "":
		return fmt.Errorf("-group goes with a job, and %s is an allocation", target.typedName)
	default:
		r.Allocs = []string{target.ID}
	}
	return nil
}

func restartFromSelection(s Selection) (r Restart, whyOff string) {
	if allocIDs := s.ids(cluster.KindAlloc); len(allocIDs) > 0 {
		return Restart{Allocs: allocIDs}, ""
	}
	if s.Rows[0].Kind != cluster.KindJob {
		return r, s.askToSelect("R restarts an allocation or a job.", cluster.KindAlloc, cluster.KindJob)
	}
	if len(s.Rows) == 1 {
		return Restart{Job: s.Rows[0].JobKey()}, ""
	}
	allocIDs := s.childAllocIDs(isMeantToRun)
	if len(allocIDs) == 0 {
		return r, "The marked jobs have nothing running."
	}
	return Restart{Allocs: allocIDs}, ""
}
