package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

// timing is how long the executor waits for things that have no limit of their own.
type timing struct {
	call     time.Duration // for an answer; Nomad itself waits 5 s for a leader
	look     time.Duration // for a change to show
	outage   time.Duration // for a server to come back, which outlasts an election
	linger   time.Duration // for the call under way, after a stop
	recheck  time.Duration // between the two reads that prove a registration orphaned
	pollFrom time.Duration
	pollTo   time.Duration
}

var defaultTiming = timing{
	call: 15 * time.Second, look: 10 * time.Second, outage: 15 * time.Second, linger: 3 * time.Second,
	recheck: 3 * time.Second, pollFrom: 100 * time.Millisecond, pollTo: time.Second,
}

// operations says how each step is carried out. One that returns nil is done.
var operations = map[Op]func(*step, context.Context) error{
	OpStopAlloc:        (*step).stopAlloc,
	OpAwaitReplacement: (*step).awaitReplacement,
	OpRestartTask:      (*step).restartTask,
	OpAwaitSettled:     (*step).awaitSettled,
	OpSkipDelay:        (*step).skipDelay,
	OpKillTask:         (*step).killTask,
	OpAwaitEnd:         (*step).awaitEnd,
	OpDrain:            (*step).drain,
	OpCancelDrain:      (*step).cancelDrain,
	OpNudgeDrain:       (*step).nudgeDrain,
	OpAwaitEmpty:       (*step).awaitEmpty,
	OpAwaitPowerOff:    (*step).awaitPowerOff,
	OpAwaitMoved:       (*step).awaitMoved,
	OpEligibility:      (*step).setEligibility,
	OpDeleteService:    (*step).deleteService,
	OpCollectAlloc:     (*step).collectAlloc,
	OpReconcile:        (*step).reconcile,
	OpPurgeNode:        (*step).purgeNode,
	OpPurgeJob:         (*step).purgeJob,
	OpSystemGC:         (*step).systemGC,
	OpEvaluate:         (*step).evaluate,
	OpReschedule:       (*step).evaluate,
	OpPromote:          (*step).steerDeployment,
	OpFailDeployment:   (*step).steerDeployment,
	OpResume:           (*step).steerDeployment,
	OpRevert:           (*step).revert,
	OpStopDuplicate:    (*step).stopDuplicate,
	OpStopJob:          (*step).stopJob,
	OpResumeBroker:     (*step).resumeBroker,
}

// step is a Step being carried out.
type step struct {
	*Step
	run    *Run
	client *nomad.Client
	timing timing
	index  int
	lane   *lane
	// sent means that its change may have reached the server, and answered that it did.
	sent, answered bool
}

// lane is what the steps of one target hand on to each other.
type lane struct {
	stopped bool   // this run has stopped the allocation
	evalID  string // that is to replace it
	// stopIndex is Nomad's index before the stop, which a successor's exceeds.
	stopIndex uint64
	story     story
	node      nodeMemory
}

// ending is how a step ends other than done.
type ending struct {
	state  State
	detail string
	blind  bool // drover could not see, as opposed to seeing it go wrong
}

func (e *ending) Error() string { return e.detail }

func failed(format string, args ...any) error {
	return &ending{state: Failed, detail: sentence(format, args...)}
}

func skipped(format string, args ...any) error {
	return &ending{state: Skipped, detail: sentence(format, args...)}
}

// changed ends a step whose target is no longer as it was planned.
func changed(format string, args ...any) error {
	return &ending{state: NotDone, detail: "changed since the plan: " + sentence(format, args...)}
}

// errOverdue is a wait that has reached its limit.
var errOverdue = errors.New("overdue")

// completesAStop marks the evaluation without which a stopped system
// allocation would never come back. Not even the operator's stop skips it.
func (s *step) completesAStop() bool { return s.Op == OpEvaluate && s.lane.stopped }

// carryOut runs the step, and reports whether its target's next one may follow.
func (s *step) carryOut(ctx context.Context) bool {
	s.set(func(st *StepStatus) { st.State, st.Started = Running, time.Now() })
	err := s.run.audit.write("step-begin", auditLine{Number: s.index + 1, Step: s.Step})
	if err != nil {
		err = &ending{state: NotDone, detail: sentence("%v", auditError(err))}
	} else {
		err = operations[s.Op](s, ctx)
	}
	end, interrupted := s.classify(ctx, err)
	var status StepStatus
	s.set(func(st *StepStatus) {
		if st.State, st.Ended = end.state, time.Now(); end.detail != "" {
			st.Detail = end.detail
		}
		status = *st
	})
	if err := s.run.audit.write("step-end", auditLine{Number: s.index + 1, Status: &status}); err != nil {
		s.run.update(func(p *Progress) { p.Warnings = appendNew(p.Warnings, sentence("%v", auditError(err))) })
	}
	ok := end.state == Done || end.state == Skipped
	if !ok && !interrupted {
		s.run.haltAt(s.Summary+": "+status.Detail, end.blind)
	}
	return ok
}

func (s *step) classify(ctx context.Context, err error) (end *ending, interrupted bool) {
	begun := NotDone
	if s.sent || !s.Op.Changes() {
		begun = Unfinished
	}
	switch {
	case err == nil:
		return &ending{state: Done}, false
	case errors.As(err, &end):
		return end, false
	case ctx.Err() != nil && begun == NotDone:
		return &ending{state: NotDone, detail: "nothing was sent"}, true
	case ctx.Err() != nil:
		return &ending{state: Unfinished}, true
	}
	return &ending{state: begun, detail: sentence("%v", err), blind: begun == Unfinished}, false
}

func (s *step) set(change func(*StepStatus)) {
	s.run.update(func(p *Progress) { change(&p.Steps[s.index]) })
}

func (s *step) status() StepStatus {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return s.run.state.Steps[s.index]
}

// say reports what the step waits for, or has found.
func (s *step) say(format string, args ...any) {
	if detail := sentence(format, args...); detail != s.status().Detail {
		s.set(func(st *StepStatus) { st.Detail = detail })
	}
}

// judge gives a verdict on the step's target, in place of any earlier one.
func (s *step) judge(q Question, answer cluster.Answer, reason string) {
	verdict := Verdict{Question: q, Target: s.Target, Answer: answer, Reason: cluster.Clean(reason)}
	s.run.mu.Lock()
	known := slices.Contains(s.run.state.Verdicts, verdict)
	s.run.mu.Unlock()
	if known {
		return
	}
	s.run.update(func(p *Progress) {
		if i := slices.IndexFunc(p.Verdicts, func(v Verdict) bool { return v.Question == q && v.Target == s.Target }); i >= 0 {
			p.Verdicts[i] = verdict
		} else {
			p.Verdicts = append(p.Verdicts, verdict)
		}
	})
}

// probe looks at the cluster, and reports whether what is awaited has come.
type probe func(context.Context) (bool, error)

// until probes until it is satisfied or ends the step. It rides out a short
// loss of the server, and returns errOverdue after a limit other than 0.
func (s *step) until(ctx context.Context, limit time.Duration, look probe) error {
	began, pause := time.Now(), s.timing.pollFrom
	var lostSince time.Time
	for {
		asked := time.Now()
		lookCtx, cancel := context.WithTimeout(ctx, s.timing.call)
		ok, err := look(lookCtx)
		cancel()
		var end *ending
		switch {
		case err == nil && ok:
			return nil
		case errors.As(err, &end), nomad.IsDenied(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case nomad.IsNotFound(err):
			return s.vanished(err)
		case err != nil:
			if lostSince.IsZero() {
				lostSince = asked
			}
			if time.Since(lostSince) >= s.timing.outage {
				return fmt.Errorf("lost the server: %w", err)
			}
			s.say("no answer from the server, still trying: %v", err)
		case limit > 0 && time.Since(began) > limit:
			return errOverdue
		default:
			lostSince = time.Time{}
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(pause*3/2, s.timing.pollTo)
	}
}

func (s *step) vanished(err error) error {
	if s.Op.Changes() && !s.sent {
		return changed("Nomad no longer knows it")
	}
	return fmt.Errorf("it vanished from the server: %w", err)
}

// check reads the target again just before a change.
func (s *step) check(ctx context.Context, read func(context.Context) error) error {
	return s.until(ctx, 0, func(ctx context.Context) (bool, error) { return true, read(ctx) })
}

func (s *step) job() cluster.JobKey {
	if s.Target.Kind == cluster.KindJob {
		return cluster.JobKey{Namespace: s.Target.Namespace, ID: s.Target.ID}
	}
	return cluster.JobKey{Namespace: s.Target.Namespace, ID: s.Args.Job}
}
