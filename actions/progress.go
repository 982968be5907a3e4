package actions

import (
	"time"

	"drover/cluster"
)

// Progress is how a run stands, and once Finished its result. It never changes
// after it has been handed out.
type Progress struct {
	RunID   string  `json:"run"` // as in the audit log
	Plan    *Plan   `json:"-"`
	Outcome Outcome `json:"outcome"`
	// Summary says in one sentence how it ended; empty until then.
	Summary string `json:"summary"`
	// Heading says how far a long run has come, such as "c2 is node 2 of 4; about 6m left".
	Heading string `json:"-"`
	// Detail is news that belongs to no step: too few copies serve, or what the run waits for at its end.
	Detail string `json:"-"`
	// NeedsNewPlan means that the run halted because it would have done more harm than
	// its plan said, at a point from which the same request can be planned again.
	NeedsNewPlan bool         `json:"needs_new_plan,omitempty"`
	Stopping     bool         `json:"-"`     // asked to stop, and finishing a call
	Steps        []StepStatus `json:"steps"` // one for each of Plan.Steps
	Verdicts     []Verdict    `json:"verdicts"`
	// Order is what the tasks of a restart or a kill really did, oldest first.
	Order    []LifecycleEvent `json:"order"`
	Warnings []string         `json:"warnings"` // such as an audit log that could not be written
	Started  time.Time        `json:"started"`
	Ended    time.Time        `json:"ended,omitzero"`
}

// IsFinished reports whether this is the run's last report.
func (p *Progress) IsFinished() bool { return p.Outcome != InProgress }

// Count is the number of steps in a state.
func (p *Progress) Count(state StepState) int {
	n := 0
	for i := range p.Steps {
		if p.Steps[i].State == state {
			n++
		}
	}
	return n
}

// Outcome is how a run ended.
type Outcome string

// The outcomes. Only Verified is a success.
const (
	InProgress Outcome = "running"
	Verified   Outcome = "verified"  // every step was done, and seen to have worked
	Halted     Outcome = "failed"    // a step failed, or its target had changed
	Stopped    Outcome = "stopped"   // by the operator
	TimedOut   Outcome = "timed-out" // see Approval.Timeout
	Unverified Outcome = "unknown"   // a call may or may not have taken effect
)

// StepState is how a step stands.
type StepState string

// The states of a step. A finished run has none Waiting or Running.
const (
	Waiting    StepState = "waiting"
	Running    StepState = "running"
	Done       StepState = "done"       // and seen to have worked
	Skipped    StepState = "skipped"    // it turned out not to be needed
	Failed     StepState = "failed"     // Nomad refused it, or it did not work
	NotDone    StepState = "not-done"   // nothing was sent
	Unfinished StepState = "unfinished" // begun; drover stopped watching, and Nomad carries on
	Unknown    StepState = "unknown"    // sent, and nobody knows whether it took effect
)

// Label is the state in words, for a sentence or a list.
func (s StepState) Label() string {
	switch s {
	case NotDone:
		return "not done"
	case Unknown:
		return "outcome unknown"
	default:
		return string(s)
	}
}

// StepStatus is how one step stands.
type StepStatus struct {
	Summary string    `json:"summary"` // the step's own
	State   StepState `json:"state"`
	// Detail is what the step waits for, or how it ended.
	Detail string `json:"detail,omitempty"`
	// Allocs is a drain's progress, allocation by allocation.
	Allocs  []AllocProgress `json:"items,omitempty"`
	Started time.Time       `json:"started,omitzero"`
	Ended   time.Time       `json:"ended,omitzero"`
}

// AllocProgress is how one allocation that a step waits for stands.
type AllocProgress struct {
	Target     Target `json:"target"`
	Done       bool   `json:"done"`
	StatusText string `json:"status"` // "stopping; Nomad kills it in 40s"
}

// Question is what a verdict answers.
type Question string

// The questions.
const (
	SafeToPowerOff Question = "safe to power off"
	RunsElsewhere  Question = "all work runs elsewhere"
	BackInService  Question = "done and back"
	OrderKept      Question = "lifecycle order kept"
)

// Verdict is drover's own judgement of a target, from fresh reads.
type Verdict struct {
	Question Question       `json:"question"`
	Target   Target         `json:"target"`
	Answer   cluster.Answer `json:"answer"`
	Reason   string         `json:"reason"`
}

// String reads "c1 (2f6c81d0): safe to power off: no, 1 allocation still runs here".
func (v Verdict) String() string {
	answer := string(v.Answer)
	if v.Answer == cluster.CannotTell {
		answer = "cannot tell"
	}
	return v.Target.String() + ": " + string(v.Question) + ": " + answer + ", " + v.Reason
}

// LifecycleEvent is one thing that a task did, by its node's clock.
type LifecycleEvent struct {
	Time  time.Time `json:"time"`
	Alloc Target    `json:"alloc"`
	Task  string    `json:"task"`
	Role  string    `json:"role"`  // leader, main, sidecar, prestart, poststart or poststop
	Event string    `json:"event"` // "told to stop", "exited" or "started"
}
