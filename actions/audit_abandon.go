package actions

import (
	"slices"
	"sync"
	"time"
)

// auditedRuns are the runs that have a plan in the audit log and may still lack a result.
type auditedRuns struct {
	mu   sync.Mutex
	runs []*Run
}

func (a *auditedRuns) add(r *Run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.runs = append(slices.DeleteFunc(a.runs, (*Run).isAudited), r)
}

func (a *auditedRuns) unfinished() []*Run {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.runs), (*Run).isAudited)
}

func (r *Run) isAudited() bool { return r.audit.hasResult.Load() }

// IsRunning reports whether a run has yet to write its result to the audit log.
func (e *Executor) IsRunning() bool { return len(e.audited.unfinished()) > 0 }

// Abandon writes the result of each unfinished run as it stands now, for a process
// that is about to end without waiting for them. No step begins afterwards.
func (e *Executor) Abandon() {
	for _, r := range e.audited.unfinished() {
		result := r.abandonedResult()
		_ = r.audit.write(auditResult, auditLine{Result: &result}) // there is nobody left to tell
	}
}

func (r *Run) abandonedResult() Progress {
	result := *r.Latest()
	result.Steps = slices.Clone(result.Steps)
	for i := range result.Steps {
		step := &result.Steps[i]
		switch {
		case step.State == Waiting:
			step.State = NotDone
		case step.State == Running && r.plan.Steps[i].Op.OnlyWaits():
			step.State = Unfinished
		case step.State == Running:
			step.State = Unknown
			step.Detail = "drover was ended during this step"
		}
	}
	result.Stopping = false
	result.Ended = time.Now()
	result.Outcome, result.Summary = summarize(&result, r.haltedBy(), errStopped)
	if len(result.Steps) == 0 {
		result.Outcome = Stopped
		result.Summary = "the shell was disconnected"
	}
	return result
}
