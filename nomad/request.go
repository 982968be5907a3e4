package nomad

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// Limits on what drover reads, far above real use. Past one, the read fails.
const (
	MaxObjectBytes = 64 << 20 // one event, one row of a list, or one other reply
	MaxListBytes   = 2 << 30  // one list, uncompressed
	MaxListRows    = 1_000_000
)

// stallTimeout ends an ordinary read that goes silent. A large list can take a
// busy server many seconds to begin.
const stallTimeout = 60 * time.Second

type request struct {
	method, path string
	query        url.Values
	body         []byte
	changes      bool
	patient      bool // only the context limits the wait
	pinned       bool // a failure says nothing about the agent, so do not leave it
}

type staleKey struct{}

// AllowStale returns a context whose reads take one server's own copy of the
// state, which it gives even without a leader. Nothing may be judged safe from those.
func AllowStale(ctx context.Context) context.Context { return context.WithValue(ctx, staleKey{}, true) }

// do sends a request to the agent in use. If that agent fails, the next one
// takes its place, and gets the request too where repeating it is safe.
func (c *Client) do(ctx context.Context, req request) (*reply, error) {
	first := int(c.current.Load())
	var failures []string
	for tried := 0; ; tried++ {
		i := (first + tried) % len(c.agents)
		r, err := c.send(ctx, c.agents[i], req)
		if err == nil {
			return r, nil
		}
		if req.pinned || !err.worthFailover() {
			return nil, err
		}
		c.current.CompareAndSwap(int32(i), int32((i+1)%len(c.agents)))
		if len(failures) == 0 || failures[len(failures)-1] != err.text {
			failures = append(failures, err.text)
		}
		if tried+1 == len(c.agents) || ctx.Err() != nil || req.changes && !err.unsent {
			err.text = strings.Join(failures, "; ")
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, to agent, req request) (*reply, *Error) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &reply{client: c, from: to.address, ctx: ctx, cancel: cancel, budget: -1}
	if !req.patient {
		r.stall = time.AfterFunc(stallTimeout, func() { cancel(context.DeadlineExceeded) })
	}
	var connected atomic.Bool
	connected.Store(c.config.Transport != nil)
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	out, err := c.build(httptrace.WithClientTrace(ctx, trace), to.address, req)
	if err != nil {
		r.release()
		return nil, c.failf(Unreachable, err, "cannot ask for %s: %v", req.path, err)
	}
	via := to.pooled
	if req.changes {
		via = to.single
	}
	began := time.Now()
	resp, err := via.Do(out) //nolint:bodyclose // The reply owns the body.
	if err != nil {
		failure := c.explainTransport(to.address, r.cause(err), connected.Load())
		r.release()
		c.log.Debug("request failed", "method", req.method, "path", req.path, "took", time.Since(began), "error", failure)
		return nil, failure
	}
	c.log.Debug("request", "agent", to.String(), "method", req.method, "path", req.path, "query", req.query.Encode(),
		"status", resp.StatusCode, "took", time.Since(began))
	c.noteClock(resp.Header, began)
	r.body = resp.Body
	r.index, _ = strconv.ParseUint(resp.Header.Get("X-Nomad-Index"), 10, 64)
	switch {
	case resp.StatusCode/100 != 2:
		defer r.finish()
		said, _ := io.ReadAll(io.LimitReader(r, 4<<10))
		return nil, c.explainStatus(to.address, resp, string(said))
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html"):
		defer r.finish()
		return nil, c.explainStatus(to.address, resp, "<html>")
	}
	return r, nil
}

func (c *Client) build(ctx context.Context, to address, req request) (*http.Request, error) {
	query := url.Values{}
	maps.Copy(query, req.query)
	if c.config.Region != "" {
		query.Set("region", c.config.Region)
	}
	if ctx.Value(staleKey{}) != nil {
		query.Set("stale", "")
	}
	target := to.base.String() + req.path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	out, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	out.Header.Set("User-Agent", "drover")
	if c.config.Token != "" {
		out.Header.Set("X-Nomad-Token", c.config.Token)
	}
	if to.user != nil {
		password, _ := to.user.Password()
		out.SetBasicAuth(to.user.Username(), password)
	}
	return out, nil
}

// noteClock estimates the skew from a Date header, which counts whole seconds.
// The estimate moves only on a clear difference, so that ages do not jitter.
func (c *Client) noteClock(header http.Header, began time.Time) {
	date, err := http.ParseTime(header.Get("Date"))
	took := time.Since(began)
	if err != nil || took > 2*time.Second {
		return
	}
	const precision = 2 * time.Second
	switch seen := date.Add(time.Second / 2).Sub(began.Add(took / 2)); {
	case seen.Abs() < precision/2:
		c.skew.Store(0)
	case (seen - c.Skew()).Abs() > precision:
		c.skew.Store(int64(seen))
	}
}

// reply is the body of a successful answer.
type reply struct {
	client *Client
	from   address
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
	body   io.ReadCloser
	index  uint64

	budget int64 // bytes that may still be read; negative for any number
	what   string
	total  int64
}

// allow limits the bytes read from now on.
func (r *reply) allow(n int64, what string) { r.budget, r.what = n, what }

func (r *reply) Read(p []byte) (int, error) {
	if r.budget == 0 {
		return 0, r.tooLarge(r.what, fmt.Sprintf("%d MiB", MaxObjectBytes>>20))
	}
	if r.budget > 0 {
		p = p[:min(int64(len(p)), r.budget)]
	}
	n, err := r.body.Read(p)
	r.total += int64(n)
	if r.budget > 0 {
		r.budget -= int64(n)
	}
	if r.stall != nil {
		r.stall.Reset(stallTimeout)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, r.client.explainRead(r.from, r.cause(err))
	}
	return n, err
}

func (r *reply) tooLarge(what, limit string) *Error {
	return r.client.failf(TooLarge, nil, "%s sent %s of more than %s, which is drover's limit", r.from, what, limit)
}

// cause prefers the reason for a cancellation to the error that it led to.
func (r *reply) cause(err error) error {
	if cause := context.Cause(r.ctx); cause != nil {
		return cause
	}
	return err
}

// explain words a failure to decode the body. It quotes nothing of the body,
// which may hold a job's secrets.
func (r *reply) explain(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.client.explainRead(r.from, err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
		return r.client.failf(Garbled, err, "%s sent the field %q in a form that drover does not know", r.from, e.JSONPointer.LastToken())
	}
	return r.client.failf(Garbled, err, "%s did not answer with Nomad's JSON: a login page, or not Nomad", r.from)
}

func (r *reply) release() {
	if r.stall != nil {
		r.stall.Stop()
	}
	r.cancel(context.Canceled)
}

// Close ends the read.
func (r *reply) Close() error {
	defer r.release()
	return r.body.Close()
}

// finish is Close for a reply that was read to its end or has failed already.
func (r *reply) finish() { _ = r.Close() }
