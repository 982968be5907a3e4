package actions

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// stepRun is a Step being carried out.
type stepRun struct {
	*Step
	run    *Run
	client *nomad.Client
	timing timing
	index  int           // in the plan's steps, or noStep
	memory *targetMemory // shared by the steps of its target

	wasSent     bool // its change may have reached the server
	wasAnswered bool // the server said that it did
	// unended are the allocations that had yet to end at its last read of a whole job.
	unended []*cluster.Alloc
}

// noStep is the index of a stepRun that reports through Progress.Detail.
const noStep = -1

// targetMemory is what the steps of one target hand on to each other.
type targetMemory struct {
	wasStopped   bool   // this run has stopped the allocation or the job
	stopsServing bool   // the guard has let a step stop a copy that may have been serving
	evalID       string // of the evaluation that the latest change caused
	newRunID     string // of the job that a dispatch or a launch has made
	// indexBeforeStop is lower than the CreateIndex of the allocation's replacement.
	indexBeforeStop uint64
	restartedTasks  []Args // of the steps that have restarted a task, in order
	taskEvents      taskEventLog
}

// stepError ends a step in a state other than Done.
type stepError struct {
	state  StepState
	detail string
	// isUnverified means that drover could not see the outcome, as opposed to
	// seeing it go wrong.
	isUnverified bool
	// isOutgrown means that the step would have done more harm than the plan said.
	isOutgrown bool
	// recovery is how long that may take to pass by itself; 0 if it will not.
	recovery time.Duration
}

func (e *stepError) Error() string { return e.detail }

func isStepError(err error) bool {
	_, ok := errors.AsType[*stepError](err)
	return ok
}

// stepFailed ends a step that Nomad refused, or that did not work.
func stepFailed(format string, args ...any) error {
	return &stepError{state: Failed, detail: cleanf(format, args...)}
}

// stepSkipped ends a step that turned out not to be needed. The run goes on.
func stepSkipped(format string, args ...any) error {
	return &stepError{state: Skipped, detail: cleanf(format, args...)}
}

// targetChanged ends a step whose target is no longer as it was planned.
func targetChanged(format string, args ...any) error {
	return &stepError{state: NotDone, detail: "changed since the plan: " + cleanf(format, args...)}
}

// completesStop reports whether an allocation that this run has stopped would
// never come back without this step.
func (s *stepRun) completesStop() bool { return operations[s.Op].completesStop && s.memory.wasStopped }

// execute runs the step, and reports whether its target's next one may follow.
func (s *stepRun) execute(ctx context.Context) bool {
	s.updateStatus(func(status *StepStatus) {
		status.State = Running
		status.Started = time.Now()
	})
	err := s.run.audit.write(auditStepBegin, auditLine{Number: s.index + 1, Step: s.Step})
	if err != nil {
		err = &stepError{state: NotDone, detail: cleanf("%v", auditError(err))}
	} else {
		err = s.runOperation(ctx)
	}
	result, wasInterrupted := s.classify(ctx, err)
	s.updateStatus(func(status *StepStatus) {
		status.State = result.state
		status.Ended = time.Now()
		if result.detail != "" {
			status.Detail = s.run.plan.prefixes.Apply(result.detail)
		}
	})
	status := s.status()
	if err := s.run.audit.write(auditStepEnd, auditLine{Number: s.index + 1, Status: &status}); err != nil {
		s.run.warn("%v", auditError(err))
	}
	succeeded := result.state == Done || result.state == Skipped
	if !succeeded && !wasInterrupted {
		s.run.halt(&haltCause{
			reason: s.Summary + ": " + status.Detail, target: s.Target,
			isUnverified: result.isUnverified, isOutgrown: result.isOutgrown,
		})
	}
	return succeeded
}

// classify turns what an operation returned into the step's final state.
func (s *stepRun) classify(ctx context.Context, err error) (result *stepError, wasInterrupted bool) {
	if err == nil {
		return &stepError{state: Done}, false
	}
	if result, ok := errors.AsType[*stepError](err); ok {
		return result, false
	}
	hasBegun := s.wasSent || s.Op.OnlyWaits()
	switch {
	case ctx.Err() != nil && hasBegun:
		return &stepError{state: Unfinished}, true
	case ctx.Err() != nil:
		return &stepError{state: NotDone, detail: "nothing was sent"}, true
	case hasBegun:
		return &stepError{state: Unfinished, detail: cleanf("%v", err), isUnverified: true}, false
	}
	return &stepError{state: NotDone, detail: cleanf("%v", err)}, false
}

func (s *stepRun) updateStatus(change func(*StepStatus)) {
	s.run.update(func(p *Progress) { change(&p.Steps[s.index]) })
}

func (s *stepRun) status() StepStatus {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return s.run.state.Steps[s.index]
}

// setDetail reports what the step waits for, or has found.
func (s *stepRun) setDetail(format string, args ...any) {
	detail := s.run.plan.prefixes.Apply(cleanf(format, args...))
	if s.index == noStep {
		s.run.setDetail(detail)
	} else if detail != s.status().Detail {
		s.updateStatus(func(status *StepStatus) { status.Detail = detail })
	}
}

// setAllocProgress reports how each allocation that the step waits for stands.
func (s *stepRun) setAllocProgress(allocs []AllocProgress) {
	if !slices.Equal(allocs, s.status().Allocs) {
		s.updateStatus(func(status *StepStatus) { status.Allocs = allocs })
	}
}

// setVerdict gives a verdict on the step's target, in place of any earlier one.
func (s *stepRun) setVerdict(question Question, answer cluster.Answer, reason string) {
	s.setVerdictOn(s.Target, question, answer, reason)
}

func (s *stepRun) setVerdictOn(target Target, question Question, answer cluster.Answer, reason string) {
	verdict := Verdict{Question: question, Target: target, Answer: answer, Reason: s.run.plan.prefixes.Apply(cluster.Clean(reason))}
	s.run.mu.Lock()
	isKnown := slices.Contains(s.run.state.Verdicts, verdict)
	s.run.mu.Unlock()
	if isKnown {
		return
	}
	s.run.update(func(p *Progress) {
		i := slices.IndexFunc(p.Verdicts, func(v Verdict) bool { return v.Question == question && v.Target == target })
		if i >= 0 {
			p.Verdicts[i] = verdict
		} else {
			p.Verdicts = append(p.Verdicts, verdict)
		}
	})
}

// dropVerdicts takes back every verdict on the step's target.
func (s *stepRun) dropVerdicts() {
	s.run.update(func(p *Progress) {
		p.Verdicts = slices.DeleteFunc(p.Verdicts, func(v Verdict) bool { return v.Target == s.Target })
	})
}

// wasOverridden reports whether the operator overrode a refusal that gave this reason.
func (s *stepRun) wasOverridden(reason string) bool {
	refusal := s.run.plan.Refusal
	return refusal != nil && strings.Contains(refusal.Reason, s.run.plan.prefixes.Apply(cluster.Clean(reason)))
}

// jobKey is the job that the step's target is or belongs to.
func (s *stepRun) jobKey() cluster.JobKey {
	if s.Target.Kind == cluster.KindJob {
		return cluster.JobKey{Namespace: s.Target.Namespace, ID: s.Target.ID}
	}
	return cluster.JobKey{Namespace: s.Target.Namespace, ID: s.Args.Job}
}

// timeout is how long the plan lets the step wait.
func (s *stepRun) timeout() time.Duration { return time.Duration(s.Args.Timeout) }
