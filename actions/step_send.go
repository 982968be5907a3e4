package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"drover/clock"
	"drover/nomad"
)

// writeCall is one request that changes something. It goes to the namespace of
// the step's target.
type writeCall struct {
	method string
	path   string
	query  url.Values
	body   any // sent as JSON
	reply  any // decoded into, if not nil

	// detail, if set, is shown once the guard has let the call through.
	detail string

	// lastCheck, if set, reads the target once more after the guard. It is as the check of recheck.
	lastCheck func(context.Context) error
	// tookEffect looks for the call's effect. It is nil where there is none to see.
	tookEffect probe
	// isAlreadyGone recognises a refusal that only means the target has gone.
	isAlreadyGone func(error) bool
	// wasDelivered recognises an error that comes only after the call has reached its target.
	wasDelivered func(error) bool
	// answersAfterExit marks a call that answers only once a process has exited,
	// so that a missing answer is not worth a warning.
	answersAfterExit bool
}

// evalReply is the part of a reply that names the evaluation that the call caused.
type evalReply struct{ EvalID string }

// send makes a call, once, and sees that it took effect. When no answer comes
// it looks for the effect instead of sending again.
func (s *stepRun) send(ctx context.Context, call writeCall) error {
	if err := s.guardStop(ctx); err != nil {
		return err
	}
	if call.lastCheck != nil {
		if err := s.recheck(ctx, call.lastCheck); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if call.detail != "" {
		s.setDetail("%s", call.detail)
	}
	if call.query == nil {
		call.query = url.Values{}
	}
	if s.Target.Namespace != "" {
		call.query.Set("namespace", s.Target.Namespace)
	}
	callCtx, release := withCancelDelay(ctx, s.timing.stopGrace)
	defer release()
	callCtx, cancel := context.WithTimeout(callCtx, s.timing.callTimeout)
	defer cancel()
	err := s.client.Change(callCtx, call.method, call.path, call.query, call.body, call.reply)
	switch {
	case err == nil:
	case call.wasDelivered != nil && call.wasDelivered(err):
		err = nil
	case nomad.IsUnsent(err):
		return &stepError{state: NotDone, detail: cleanf("nothing was sent: %v", err)}
	case nomad.IsDenied(err):
		if problem := s.client.TokenProblem(callCtx, err); problem != nil {
			return stepFailed("%v", problem)
		}
		return stepFailed("this token lacks %s", s.permission().describe(s.Target.Namespace))
	case call.isAlreadyGone != nil && call.isAlreadyGone(err):
		return stepSkipped("it was gone already")
	case !nomad.IsOutcomeUnknown(err):
		return stepFailed("%v", err)
	}
	s.wasSent = true
	s.wasAnswered = err == nil
	return s.verifyEffect(ctx, call, err)
}

// verifyEffect waits for a call's effect. sendErr is why no answer came, or nil.
func (s *stepRun) verifyEffect(ctx context.Context, call writeCall, sendErr error) error {
	outcomeUnknown := func(why string) error {
		return &stepError{state: Unknown, detail: cleanf("%s; it was not sent again (%v)", why, sendErr)}
	}
	if call.tookEffect == nil {
		if sendErr != nil {
			return outcomeUnknown("no answer came, and its effect cannot be seen")
		}
		return nil
	}
	pollCtx, release := withCancelDelay(ctx, s.timing.stopGrace)
	defer release()
	err := s.pollUntil(pollCtx, s.timing.effectTimeout, call.tookEffect)
	switch {
	case err == nil:
		if sendErr != nil && !call.answersAfterExit {
			s.run.update(func(p *Progress) {
				p.Warnings = append(p.Warnings, s.Summary+": no answer came, so drover looked, and found it done")
			})
		}
		return nil
	case isStepError(err):
		return err
	case sendErr != nil && errors.Is(err, errPollTimeout):
		return outcomeUnknown("no answer came, and it has had no effect so far")
	case sendErr != nil:
		return outcomeUnknown("no answer came, and drover could not look")
	case errors.Is(err, errPollTimeout):
		const detail = "Nomad accepted it, but it has had no effect so far"
		return &stepError{state: Unfinished, detail: detail, isUnverified: true}
	}
	s.setDetail("Nomad accepted it; drover did not see the effect")
	return fmt.Errorf("the server accepted it, and then: %w", err)
}

// withCancelDelay gives a context that ends some time after ctx does.
func withCancelDelay(ctx context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = clock.Sleep(delayed, delay)
		cancel()
	})
	return delayed, func() {
		stop()
		cancel()
	}
}

// errorContaining recognises a refusal by any of some lower-case phrases, since
// Nomad gives nearly all of them a 500. The same words from a proxy do not count.
func errorContaining(phrases ...string) func(error) bool {
	return func(err error) bool {
		refusal, ok := errors.AsType[*nomad.Error](err)
		if !ok || refusal.Fault == nomad.NoRoute || refusal.Fault == nomad.Malformed || refusal.Status >= http.StatusBadGateway {
			return false
		}
		body := strings.ToLower(refusal.Body)
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
	}
}
