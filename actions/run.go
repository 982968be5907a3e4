package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"drover/cluster"
	"drover/human"
)

// Why a run ends before its last step.
var (
	errStopped  = errors.New("stopped")
	errTimedOut = errors.New("timed out")
)

// Run is a plan being carried out. It never waits for whoever reads its
// progress, and its methods may be called from any goroutine.
type Run struct {
	executor *Executor
	plan     *Plan
	approval Approval
	id       string
	started  time.Time
	audit    *auditLog
	stop     context.CancelCauseFunc
	done     chan struct{}
	guard    guard
	roll     *rollState // nil unless the plan is a roll
	nodes    nodeMemories

	mu          sync.Mutex
	state       Progress
	latest      *Progress            // a copy of state; nil after a change
	changed     chan struct{}        // closed and replaced at each change
	haltCause   *haltCause           // of the first step that went wrong
	seenServing map[string]copyState // by allocation ID
}

// haltCause is why no further step begins.
type haltCause struct {
	reason         string
	isUnverified   bool // see stepError
	isOutgrown     bool // see stepError
	wasInterrupted bool // the run was stopped while it read its copies for the last time
	target         Target
}

// Latest is how the run stands now.
func (r *Run) Latest() *Progress {
	p, _ := r.current()
	return p
}

// Next waits for a report newer than prev, skipping any in between. It returns
// the latest at once if the run has finished or ctx has ended.
func (r *Run) Next(ctx context.Context, prev *Progress) *Progress {
	p, changed := r.current()
	if p != prev || p.IsFinished() {
		return p
	}
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return r.Latest()
}

// Stop ends the run between steps. A wait ends at once, a call that is under
// way gets a moment to finish, and nothing is undone.
func (r *Run) Stop() {
	r.stop(errStopped)
	r.update(func(p *Progress) { p.Stopping = !p.IsFinished() })
}

// Wait returns the result once the run has finished and the audit log holds
// it. Call it before the program exits, also after a hang-up.
func (r *Run) Wait() *Progress {
	<-r.done
	return r.Latest()
}

// current returns the latest report, and a channel that closes at the next change.
func (r *Run) current() (*Progress, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil {
		p := r.state
		p.Steps = slices.Clone(p.Steps)
		p.Verdicts = slices.Clone(p.Verdicts)
		p.Order = slices.Clone(p.Order)
		p.Warnings = slices.Clone(p.Warnings)
		r.latest = &p
	}
	return r.latest, r.changed
}

func (r *Run) update(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.state)
	r.latest = nil
	close(r.changed)
	r.changed = make(chan struct{})
}

// haltedBy is nil unless a step has gone wrong.
func (r *Run) haltedBy() *haltCause {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.haltCause
}

// halt keeps further changes from beginning. The first cause is the one reported.
func (r *Run) halt(cause *haltCause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.haltCause == nil {
		r.haltCause = cause
	}
}

func (r *Run) warn(format string, args ...any) {
	r.update(func(p *Progress) { p.Warnings = appendUnique(p.Warnings, cleanf(format, args...)) })
}

func (r *Run) execute(ctx context.Context) {
	stopWatching := r.watchPromises(ctx)
	r.executeBatches(ctx)
	stopWatching()
	if p := r.Latest(); p.Count(Done)+p.Count(Skipped) == len(p.Steps) {
		r.verifyStillServing(ctx)
		r.verifyStillSafe(ctx)
	}
	if halt := r.haltedBy(); halt != nil && halt.isOutgrown {
		r.awaitMirror(ctx)
	}
	r.finish(ctx)
}

// stepOutsidePlan lets the run itself read and wait as its last step did.
func (r *Run) stepOutsidePlan() *stepRun {
	return &stepRun{
		Step: &r.plan.Steps[len(r.plan.Steps)-1], index: noStep, memory: &targetMemory{},
		run: r, client: r.executor.client, timing: r.executor.timing,
	}
}

// executeTarget takes one target through its steps.
func (r *Run) executeTarget(ctx context.Context, stepIndexes []int) {
	memory := &targetMemory{}
	for position, i := range stepIndexes {
		s := &stepRun{
			Step: &r.plan.Steps[i], index: i, memory: memory,
			run: r, client: r.executor.client, timing: r.executor.timing,
		}
		// After another target's failure this one is changed no further, but a
		// wait for what was already done to it still runs.
		awaitsEarlierStep := s.Op.OnlyWaits() && position > 0
		isHalted := r.haltedBy() != nil && !awaitsEarlierStep
		stepCtx := ctx
		if s.completesStop() {
			stepCtx = context.WithoutCancel(ctx)
		} else if ctx.Err() != nil || isHalted {
			return
		}
		if !s.execute(stepCtx) {
			return
		}
	}
	r.guard.release(r.plan.Steps[stepIndexes[0]].Target)
}

func (r *Run) finish(ctx context.Context) {
	result := *r.Latest()
	result.Steps = slices.Clone(result.Steps)
	for i := range result.Steps {
		if result.Steps[i].State == Waiting {
			result.Steps[i].State = NotDone
		}
	}
	result.Stopping = false
	result.Ended = time.Now()
	result.Outcome, result.Summary = summarize(&result, r.haltedBy(), context.Cause(ctx))
	if result.Outcome == Verified {
		result.Summary += r.unseenHealthNote()
	}
	if halt := r.haltedBy(); halt != nil && halt.isOutgrown {
		// Planning a restart again would repeat what is done. A node that is drained stays so.
		result.NeedsNewPlan = result.Count(NotDone) == len(result.Steps) || halt.target.Kind == cluster.KindNode
	}
	if err := errors.Join(r.audit.write(auditResult, auditLine{Result: &result}), r.audit.close()); err != nil {
		result.Warnings = append(slices.Clone(result.Warnings), cluster.Clean(auditError(err).Error()))
	}
	r.update(func(p *Progress) { *p = result })
	close(r.done)
}

func summarize(p *Progress, halt *haltCause, stopCause error) (outcome Outcome, summary string) {
	total := len(p.Steps)
	finished := p.Count(Done) + p.Count(Skipped)
	counts := fmt.Sprintf("%d of %s done", finished, human.Count(total, "step"))
	for _, state := range []StepState{Failed, Unfinished, Unknown, NotDone} {
		if n := p.Count(state); n > 0 {
			counts += fmt.Sprintf(", %d %s", n, state.Label())
		}
	}
	switch {
	case total == 0:
		return Verified, "Nothing to do."
	case finished == total && halt == nil:
		return Verified, "Verified: " + counts + "."
	case p.Count(Unknown) > 0:
		return Unverified, "Outcome unknown: " + counts + ". Look before you try again."
	case halt != nil && halt.wasInterrupted:
		counts += ", but the outcome was not read again at the end"
	case halt != nil && halt.isUnverified:
		return Unverified, "Could not verify: " + halt.reason + ". " + counts + "."
	case halt != nil:
		return Halted, "Halted: " + halt.reason + ". " + counts + "."
	}
	if errors.Is(stopCause, errTimedOut) {
		return TimedOut, "Timed out: " + counts + "."
	}
	return Stopped, "Stopped: " + counts + "."
}
