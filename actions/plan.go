package actions

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

// Plan is what an action would do. It is plain data: the dialog, -dry-run,
// -json and the audit log show the same value that the executor runs.
type Plan struct {
	Action string `json:"action"` // such as restart, drain or cleanup
	Title  string `json:"title"`  // "Drain c1"
	// Cluster is the name of a named cluster, and Region the region if one was asked for.
	Cluster string   `json:"cluster,omitempty"`
	Region  string   `json:"region,omitempty"`
	Targets []Target `json:"targets"`
	Steps   []Step   `json:"steps"` // in order; none if there is nothing to do

	Consequences []string  `json:"consequences"` // what will happen
	Warnings     []string  `json:"warnings"`     // what may hurt, or is not guaranteed
	LeftOut      []LeftOut `json:"left_out"`
	Fit          FitResult `json:"fit,omitempty"` // of a drain

	// Changes lists the fields of a job that change, with the values of counts, resources and
	// images only. ChangesWithValues is the same for a person's own terminal, and masks credentials.
	Changes           []string `json:"changes,omitempty"`
	ChangesWithValues []string `json:"-"`
	// Diff is the same for the dashboard, where a key reveals what is masked.
	Diff cluster.JobDiff `json:"-"`

	// Affected is the work that the steps stop or restart, and Promises says how many
	// copies of each of its groups keep serving. The sentences above tell of both.
	Affected []Target  `json:"affected"`
	Promises []Promise `json:"promises"`

	// Roll is nil unless this is the plan of a roll.
	Roll *RollPlan `json:"roll,omitempty"`

	// Refusal is why the plan must not run; nil if it may.
	Refusal *Refusal `json:"refusal"`
	// Confirm is what the operator must type before the plan runs, and Caution
	// the reason for it. Both are empty where a plain yes will do.
	Confirm string `json:"confirm,omitempty"`
	Caution string `json:"caution,omitempty"`
	// Prepared is false for a draft, which may be shown but cannot be run.
	Prepared bool `json:"prepared"`
	// Message is the operator's reason, and the one field that callers set. It
	// goes to the audit log, and into the metadata of a drain.
	Message string `json:"message,omitempty"`

	prefixes cluster.CommandPrefixes // for the commands that its run prints
}

// Commands lists the nomad commands that come nearest to the steps.
func (p *Plan) Commands() []string {
	var commands []string
	for i := range p.Steps {
		if c := p.Steps[i].Command; c != "" {
			commands = append(commands, c)
		}
	}
	return slices.Compact(commands)
}

// newPlan makes an empty plan, whose lists are [] in JSON and not null.
func newPlan() Plan {
	return Plan{
		Targets: []Target{}, Steps: []Step{}, Consequences: []string{}, Warnings: []string{}, LeftOut: []LeftOut{},
		Affected: []Target{}, Promises: []Promise{},
	}
}

// HasChanges reports whether any step changes the cluster.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return !s.Op.OnlyWaits() })
}

// HasWaits reports whether any step only waits.
func (p *Plan) HasWaits() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Op.OnlyWaits() })
}

// IsRefused reports whether the plan must not run, given whether the operator insists.
func (p *Plan) IsRefused(anyway bool) bool {
	return p.Refusal != nil && (!p.Refusal.Overridable || !anyway)
}

// Refusal is why a plan must not run.
type Refusal struct {
	Reason string `json:"reason"`
	// Overridable means that [Approval.Anyway] runs the plan regardless.
	Overridable bool `json:"overridable"`
}

// LeftOut is something that a plan spares, and why.
type LeftOut struct {
	Target Target `json:"target"`
	Reason string `json:"reason"`
}

// FitResult says whether a drained node's work has somewhere to go.
type FitResult string

// The outcomes of a drain's check. Only the scheduler can promise a fit.
const (
	WillNotFit FitResult = "will not fit"
	NoObstacle FitResult = "no obstacle found"
	NotChecked FitResult = "not checked"
)

// Target is one thing that is acted on.
type Target cluster.Subject

// clusterTarget is the target of a call that names nothing.
var clusterTarget = Target{Kind: cluster.KindCluster, Name: "the cluster"}

// String names the target so that it cannot be taken for another, and is safe
// to print: "web.app[0]@prod (5f2c81d0)".
func (t Target) String() string {
	name := cluster.Clean(cluster.Subject(t).QualifiedName())
	if t.Kind == cluster.KindAlloc || t.Kind == cluster.KindNode || t.Kind == cluster.KindDeployment {
		return fmt.Sprintf("%s (%s)", name, cluster.Clean(cluster.ShortID(t.ID)))
	}
	return name
}

// Step is one call to Nomad, or one wait.
type Step struct {
	Op      Op     `json:"op"`
	Summary string `json:"summary"` // "stop web.app[0] (5f2c81d0) on c1"
	Target  Target `json:"target"`
	// Batch counts from 1. A batch begins once the one before is done. Within
	// it, different targets go side by side, each through its steps in order.
	Batch   int    `json:"batch"`
	Proof   string `json:"proof,omitempty"`   // why a cleanup may remove it
	Command string `json:"command,omitempty"` // the nearest nomad command
	Args    Args   `json:"args,omitzero"`
}

// Args are a step's arguments, and what it expects to find. Each operation
// uses a few.
type Args struct {
	Job   string `json:"job,omitempty"`   // that the target belongs to
	Group string `json:"group,omitempty"` // of that job
	Node  string `json:"node,omitempty"`  // that the target is on
	// Alloc is the allocation behind a registration, or the copy to be kept.
	Alloc string   `json:"alloc,omitempty"`
	Task  string   `json:"task,omitempty"`
	Jobs  []Target `json:"jobs,omitempty"` // whose summaries have drifted
	// Nodes were drained earlier in the plan, and get their verdicts again.
	Nodes []Target `json:"nodes,omitempty"`

	// Deadline is a drain's: 0 for none, negative to force.
	Deadline      Duration `json:"deadline,omitempty"`
	KeepsDeadline bool     `json:"keeps_deadline,omitempty"` // of a drain under way, in place of Deadline
	Extends       bool     `json:"extends,omitempty"`        // a drain under way stops nothing sooner
	IgnoreSystem  bool     `json:"ignore_system,omitempty"`
	Eligible      bool     `json:"eligible,omitempty"`
	Position      int      `json:"position,omitempty"` // of a node in a roll, from 1
	Version       uint64   `json:"version,omitempty"`  // to revert to, or to wait for
	Count         *int     `json:"count,omitempty"`    // to scale to
	// Settle is how long work must stay up, or a task gets to exit before SIGKILL.
	Settle  Duration `json:"settle,omitempty"`
	Timeout Duration `json:"limit,omitempty"` // after which a wait has failed

	// The target as planned. The step does not run if these have changed.
	JobIndex     uint64    `json:"job_index,omitempty"`    // JobModifyIndex
	DrainStarted time.Time `json:"drain_started,omitzero"` // zero if not draining
	Restarts     int       `json:"restarts,omitempty"`     // of Task
}

// Duration is a length of time that reads "1h30m0s" in JSON.
type Duration time.Duration

// MarshalText writes it as Go does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what MarshalText writes.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
