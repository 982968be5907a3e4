package actions

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"drover/clock"
	"drover/nomad"
)

// call is one request that changes something.
type call struct {
	method, path string
	query        url.Values
	body, out    any
	// took looks for the call's effect. It is nil where there is none to see.
	took probe
	// moot recognises a refusal that only means the work is done already.
	moot func(error) bool
	// arrived recognises an error that comes only after the call has reached its target.
	arrived func(error) bool
	// blocks marks a call that answers only once a process has exited, so that
	// no answer in time is no news.
	blocks bool
}

// send makes a call, once, and sees that it took effect. When no answer comes
// it looks instead of sending again.
func (s *step) send(ctx context.Context, c call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.query == nil {
		c.query = url.Values{}
	}
	if s.Target.Namespace != "" {
		c.query.Set("namespace", s.Target.Namespace)
	}
	callCtx, release := outlive(ctx, s.timing.linger)
	defer release()
	callCtx, cancel := context.WithTimeout(callCtx, s.timing.call)
	defer cancel()
	err := s.client.Change(callCtx, c.method, c.path, c.query, c.body, c.out)
	switch {
	case err == nil:
	case c.arrived != nil && c.arrived(err):
		err = nil
	case nomad.IsUnsent(err):
		return &ending{state: NotDone, detail: sentence("nothing was sent: %v", err)}
	case nomad.IsDenied(err):
		return failed("this token lacks %s", s.need())
	case c.moot != nil && c.moot(err):
		return skipped("it was gone already")
	case !nomad.IsOutcomeUnknown(err):
		return failed("%v", err)
	}
	s.sent, s.answered = true, err == nil
	return s.lookAfter(ctx, c, err)
}

func (s *step) lookAfter(ctx context.Context, c call, unanswered error) error {
	unknown := func(why string) error {
		return &ending{state: Unknown, detail: sentence("%s; it was not sent again (%v)", why, unanswered)}
	}
	if c.took == nil {
		if unanswered != nil {
			return unknown("no answer came, and its effect cannot be seen")
		}
		return nil
	}
	lookCtx, release := outlive(ctx, s.timing.linger)
	defer release()
	err := s.until(lookCtx, s.timing.look, c.took)
	var end *ending
	switch {
	case err == nil:
		if unanswered != nil && !c.blocks {
			s.run.update(func(p *Progress) {
				p.Warnings = append(p.Warnings, s.Summary+": no answer came, so drover looked, and found it done")
			})
		}
		return nil
	case errors.As(err, &end):
		return err
	case unanswered != nil && errors.Is(err, errOverdue):
		return unknown("no answer came, and it has had no effect so far")
	case unanswered != nil:
		return unknown("no answer came, and drover could not look")
	case errors.Is(err, errOverdue):
		return &ending{state: Unfinished, detail: "Nomad accepted it, but it has had no effect so far", blind: true}
	}
	s.say("Nomad accepted it; drover did not see the effect")
	return fmt.Errorf("the server accepted it, and then: %w", err)
}

// outlive gives a context that ends a while after ctx does.
func outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = clock.Sleep(later, by)
		cancel()
	})
	return later, func() { stop(); cancel() }
}
