package nomad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
)

// Limits on what drover reads, far above real use. Past one, the read fails.
const (
	MaxObjectBytes = 64 << 20 // one event, one row of a list, or one other reply
	MaxListBytes   = 2 << 30  // one list, uncompressed
	MaxListRows    = 1_000_000
)

const unlimitedBytes = -1

// reply is the body of a successful answer.
type reply struct {
	client    *Client
	from      address
	ctx       context.Context
	cancel    context.CancelCauseFunc
	idleTimer *time.Timer // nil if the request has noIdleTimeout
	body      io.ReadCloser
	raftIndex uint64 // X-Nomad-Index

	request        request
	agentIndex     int
	hasIndexHeader bool
	silenceTimer   *time.Timer // nil unless there is another agent to send the request to

	bytesRead   int64
	bytesLeft   int64  // before the limit, or unlimitedBytes
	limitedPart string // what the limit is on, such as "a row"
}

// newReply starts the timers of a request that is about to be sent.
func (c *Client) newReply(ctx context.Context, agentIndex int, req request) *reply {
	r := &reply{client: c, from: c.agents[agentIndex].address, request: req, agentIndex: agentIndex, bytesLeft: unlimitedBytes}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if !req.noIdleTimeout {
		r.idleTimer = time.AfterFunc(replyIdleTimeout, func() { r.cancel(context.DeadlineExceeded) })
	}
	if c.canLeaveWhenSilent(req) {
		// The function uses the timer, so the timer is stored before it may fire.
		r.silenceTimer = time.AfterFunc(replyIdleTimeout, r.cancelIfFrozen)
		r.silenceTimer.Reset(silenceTimeout)
	}
	return r
}

// limitNext allows MaxObjectBytes from now on, for a part of the body such as "a row".
func (r *reply) limitNext(part string) {
	r.bytesLeft = MaxObjectBytes
	r.limitedPart = part
}

func (r *reply) Read(p []byte) (int, error) {
	if r.bytesLeft == 0 {
		return 0, r.tooLargeError(r.limitedPart, fmt.Sprintf("%d MiB", MaxObjectBytes>>20))
	}
	isLimited := r.bytesLeft != unlimitedBytes
	if isLimited {
		p = p[:min(int64(len(p)), r.bytesLeft)]
	}
	n, err := r.body.Read(p)
	r.bytesRead += int64(n)
	if isLimited {
		r.bytesLeft -= int64(n)
	}
	if r.idleTimer != nil {
		r.idleTimer.Reset(replyIdleTimeout)
	}
	if r.silenceTimer != nil {
		r.silenceTimer.Reset(silenceTimeout)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, r.client.explainRead(r.from, r.causeOf(err))
	}
	return n, err
}

// discardRest reads to the end of the body, so that its connection can be used again.
func (r *reply) discardRest() {
	const maxTrailingBytes = 4 << 10
	_, _ = io.CopyN(io.Discard, r, maxTrailingBytes)
}

func (r *reply) tooLargeError(part, limit string) *Error {
	return r.client.errorf(TooLarge, nil, "%s sent %s of more than %s, which is drover's limit", r.from, part, limit)
}

// causeOf prefers the reason for a cancellation to the error that it led to.
func (r *reply) causeOf(err error) error {
	if cause := context.Cause(r.ctx); cause != nil {
		return cause
	}
	return err
}

// explain words a failure to read the body, and leaves an agent that is to blame.
func (r *reply) explain(err error) error {
	if err == nil {
		return nil
	}
	failure := r.describeFailure(err)
	if !r.request.noFailover && failure.shouldFailOver() {
		r.client.leaveAgent(r.agentIndex)
	}
	return failure
}

// describeFailure quotes nothing of the body, which may hold a job's secrets.
func (r *reply) describeFailure(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.client.explainRead(r.from, err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
		field := e.JSONPointer.LastToken()
		return r.client.errorf(Malformed, err, "%s sent the field %q in a form that drover does not know", r.from, field)
	}
	return r.client.errorf(Malformed, err, "%s did not answer with Nomad's JSON: a login page, or not Nomad", r.from)
}

// release stops the timers and ends the request's context.
func (r *reply) release() {
	if r.silenceTimer != nil {
		r.silenceTimer.Stop()
	}
	if r.idleTimer != nil {
		r.idleTimer.Stop()
	}
	r.cancel(context.Canceled)
}

// close ends the read. An error in closing says nothing about what was read.
func (r *reply) close() {
	_ = r.body.Close()
	r.release()
}
