package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
	"drover/human"
)

// Why a run ends before its last step.
var (
	errStopped  = errors.New("stopped")
	errTimedOut = errors.New("timed out")
)

// cleanupLanes bounds the calls that a cleanup makes side by side. A restart's
// are bounded by its batch size.
const cleanupLanes = 4

// Run is a plan being carried out. It never waits for whoever reads its
// progress, and its methods may be called from any goroutine.
type Run struct {
	exec    *Executor
	plan    *Plan
	id      string
	started time.Time
	audit   *auditLog
	stop    context.CancelCauseFunc
	done    chan struct{}

	mu      sync.Mutex
	state   Progress
	latest  *Progress     // a copy of state; nil after a change
	changed chan struct{} // closed and replaced at each change
	halt    *halt         // the first step that went wrong
}

// halt is why no further step begins.
type halt struct {
	reason string
	blind  bool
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
	if p != prev || p.Finished() {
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
	r.update(func(p *Progress) { p.Stopping = !p.Finished() })
}

// Wait returns the result once the run has finished and the audit log holds
// it. Call it before the program exits, also after a hang-up.
func (r *Run) Wait() *Progress {
	<-r.done
	return r.Latest()
}

func (r *Run) current() (*Progress, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil {
		p := r.state
		p.Steps, p.Verdicts = slices.Clone(p.Steps), slices.Clone(p.Verdicts)
		p.Order, p.Warnings = slices.Clone(p.Order), slices.Clone(p.Warnings)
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

func (r *Run) halted() *halt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.halt
}

func (r *Run) haltAt(reason string, blind bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.halt == nil {
		r.halt = &halt{reason, blind}
	}
}

func (r *Run) carryOut(ctx context.Context) {
	steps := r.plan.Steps
	for from, to := 0, 0; from < len(steps); from = to {
		var targets []Target
		lanes := map[Target][]int{}
		for ; to < len(steps) && steps[to].Batch == steps[from].Batch; to++ {
			t := steps[to].Target
			if lanes[t] == nil {
				targets = append(targets, t)
			}
			lanes[t] = append(lanes[t], to)
		}
		var batch errgroup.Group
		if r.plan.Action == "cleanup" {
			batch.SetLimit(cleanupLanes)
		}
		for _, t := range targets {
			batch.Go(func() error {
				defer crash.Guard()
				r.follow(ctx, lanes[t])
				return nil
			})
		}
		_ = batch.Wait() // lanes report through the run
	}
	r.finish(ctx)
}

// follow takes one target through its steps.
func (r *Run) follow(ctx context.Context, numbers []int) {
	memory := &lane{}
	for _, i := range numbers {
		s := &step{Step: &r.plan.Steps[i], run: r, client: r.exec.client, timing: r.exec.timing, index: i, lane: memory}
		stepCtx := ctx
		if s.completesAStop() {
			stepCtx = context.WithoutCancel(ctx)
		} else if ctx.Err() != nil || r.halted() != nil && (s.Op.Changes() || i == numbers[0]) {
			// After another target's failure this one is changed no further,
			// but what was done to it is still seen through.
			return
		}
		if !s.carryOut(stepCtx) {
			return
		}
	}
}

func (r *Run) finish(ctx context.Context) {
	result := *r.Latest()
	result.Steps = slices.Clone(result.Steps)
	for i := range result.Steps {
		if result.Steps[i].State == Waiting {
			result.Steps[i].State = NotDone
		}
	}
	result.Stopping, result.Ended = false, time.Now()
	result.Outcome, result.Summary = sumUp(&result, r.halted(), context.Cause(ctx))
	if err := errors.Join(r.audit.write("result", auditLine{Result: &result}), r.audit.close()); err != nil {
		result.Warnings = append(slices.Clone(result.Warnings), cluster.Clean(auditError(err).Error()))
	}
	r.update(func(p *Progress) { *p = result })
	close(r.done)
}

func sumUp(p *Progress, h *halt, interrupted error) (Outcome, string) {
	total, finished := len(p.Steps), p.Count(Done)+p.Count(Skipped)
	tally := fmt.Sprintf("%d of %s done", finished, human.Count(total, "step"))
	for _, state := range []State{Failed, Unfinished, Unknown, NotDone} {
		if n := p.Count(state); n > 0 {
			tally += fmt.Sprintf(", %d %s", n, state.Words())
		}
	}
	switch {
	case total == 0:
		return Verified, "Nothing to do."
	case finished == total:
		return Verified, "Verified: " + tally + "."
	case p.Count(Unknown) > 0:
		return Unverified, "Outcome unknown: " + tally + ". Look before you try again."
	case h != nil && h.blind:
		return Unverified, "Could not verify: " + h.reason + ". " + tally + "."
	case h != nil:
		return Halted, "Halted: " + h.reason + ". " + tally + "."
	case errors.Is(interrupted, errTimedOut):
		return TimedOut, "Timed out: " + tally + "."
	}
	return Stopped, "Stopped: " + tally + "."
}
