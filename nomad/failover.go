package nomad

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/clock"
	"drover/crash"
)

const (
	// busyTimeout is how long one request is repeated while it is turned away.
	busyTimeout    = 15 * time.Second
	firstBusyDelay = 50 * time.Millisecond
	maxBusyDelay   = 2 * time.Second

	// silenceTimeout is how long a read may be silent before its agent is pinged,
	// and how long a ping may take.
	silenceTimeout = 2 * time.Second
)

// do sends a request, and repeats it for a while if it is turned away unread.
func (c *Client) do(ctx context.Context, req request) (*reply, error) {
	giveUpAt := time.Now().Add(busyTimeout)
	for delay := firstBusyDelay; ; delay = min(2*delay, maxBusyDelay) {
		r, err := c.sendToAnyAgent(ctx, req)
		if err == nil {
			return r, nil
		}
		if !IsBusy(err) || time.Now().After(giveUpAt) {
			return nil, err
		}
		if req.isChange {
			// A change needs a connection of its own, and the idle ones count against the limit.
			c.Close()
		}
		if clock.Sleep(ctx, delay/2+rand.N(delay/2)) != nil {
			return nil, err
		}
	}
}

// sendToAnyAgent sends a request to the agent in use. If that agent fails, the next
// one takes its place, and gets the request too where repeating it is safe.
func (c *Client) sendToAnyAgent(ctx context.Context, req request) (*reply, *Error) {
	first := int(c.currentAgent.Load())
	var failures []string
	var busy *Error
	for tried := 0; ; tried++ {
		i := (first + tried) % len(c.agents)
		r, err := c.send(ctx, i, req)
		if err == nil {
			return r, nil
		}
		if req.noFailover || !err.shouldFailOver() {
			return nil, err
		}
		c.leaveAgent(i)
		failures = append(failures, err.text)
		if IsBusy(err) {
			busy = err
		}
		mayHaveChanged := req.isChange && !err.isUnsent
		isLastAgent := tried+1 == len(c.agents)
		if !mayHaveChanged && !isLastAgent && ctx.Err() == nil {
			continue
		}
		if busy != nil && !mayHaveChanged {
			err = busy
		}
		err.text = strings.Join(slices.Compact(failures), "; ")
		return nil, err
	}
}

// leaveAgent makes the next agent the one in use, unless another request has moved on already.
func (c *Client) leaveAgent(i int) {
	c.currentAgent.CompareAndSwap(int32(i), int32((i+1)%len(c.agents)))
}

// canLeaveWhenSilent reports whether silence is a reason to send a request elsewhere.
// A blocking query is silent by design.
func (c *Client) canLeaveWhenSilent(req request) bool {
	return len(c.agents) > 1 && !req.isChange && !req.noFailover && !req.query.Has("wait")
}

// cancelIfFrozen ends a silent read if its agent answers nothing at all while
// another does. Silence alone proves nothing: a large list is slow to begin.
func (r *reply) cancelIfFrozen() {
	defer crash.Guard()
	c := r.client
	if c.answersPing(r.ctx, r.agentIndex) || !c.anotherAnswersPing(r.ctx, r.agentIndex) {
		if r.ctx.Err() == nil {
			r.silenceTimer.Reset(silenceTimeout)
		}
		return
	}
	r.cancel(context.DeadlineExceeded)
}

// answersPing asks for something that takes no permission and no leader. Any answer counts.
func (c *Client) answersPing(ctx context.Context, agentIndex int) bool {
	ctx, cancel := context.WithTimeout(AllowStale(ctx), silenceTimeout)
	defer cancel()
	r, err := c.send(ctx, agentIndex, request{method: http.MethodGet, path: "/v1/status/leader", noFailover: true})
	if err != nil {
		return err.Status != 0
	}
	r.discardRest()
	r.close()
	return true
}

func (c *Client) anotherAnswersPing(ctx context.Context, silentAgent int) bool {
	errAnswered := errors.New("answered") // ends the other pings
	pings, ctx := errgroup.WithContext(ctx)
	for i := range c.agents {
		pings.Go(func() error {
			defer crash.Guard()
			if i != silentAgent && c.answersPing(ctx, i) {
				return errAnswered
			}
			return nil
		})
	}
	return pings.Wait() != nil
}
