package nomad

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// replyIdleTimeout ends an ordinary read that goes silent. A large list can take
// a busy server many seconds to begin.
const replyIdleTimeout = 60 * time.Second

// maxErrorBodyBytes is how much is read of an answer other than success.
const maxErrorBodyBytes = 4 << 10

type request struct {
	method, path  string
	query         url.Values
	body          []byte
	isChange      bool // it must reach Nomad at most once
	noIdleTimeout bool // only the context limits the wait
	noFailover    bool // a failure says nothing about the agent, so do not leave it
}

type allowStaleKey struct{}

// AllowStale returns a context whose reads take one server's own copy of the
// state, which it gives even without a leader. Nothing may be judged safe from those.
func AllowStale(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowStaleKey{}, true)
}

// do sends a request to the agent in use. If that agent fails, the next one
// takes its place, and gets the request too where repeating it is safe.
func (c *Client) do(ctx context.Context, req request) (*reply, error) {
	first := int(c.currentAgent.Load())
	var failures []string
	for tried := 0; ; tried++ {
		i := (first + tried) % len(c.agents)
		r, err := c.send(ctx, c.agents[i], req)
		if err == nil {
			return r, nil
		}
		if req.noFailover || !err.shouldFailOver() {
			return nil, err
		}
		c.currentAgent.CompareAndSwap(int32(i), int32((i+1)%len(c.agents)))
		if len(failures) == 0 || failures[len(failures)-1] != err.text {
			failures = append(failures, err.text)
		}
		isLastAgent := tried+1 == len(c.agents)
		mayHaveChanged := req.isChange && !err.isUnsent
		if isLastAgent || mayHaveChanged || ctx.Err() != nil {
			err.text = strings.Join(failures, "; ")
			return nil, err
		}
	}
}

// send makes one attempt, at one agent.
func (c *Client) send(ctx context.Context, to agent, req request) (*reply, *Error) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &reply{client: c, from: to.address, ctx: ctx, cancel: cancel, bytesLeft: unlimitedBytes}
	if !req.noIdleTimeout {
		r.idleTimer = time.AfterFunc(replyIdleTimeout, func() { cancel(context.DeadlineExceeded) })
	}
	var isConnected atomic.Bool
	isConnected.Store(c.config.Transport != nil) // A replacement transport reports no connections.
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { isConnected.Store(true) }}
	httpReq, err := c.newHTTPRequest(httptrace.WithClientTrace(ctx, trace), to.address, req)
	if err != nil {
		r.release()
		return nil, c.errorf(Unreachable, err, "cannot ask for %s: %v", req.path, err)
	}
	httpClient := to.pooled
	if req.isChange {
		httpClient = to.unpooled
	}
	sentAt := time.Now()
	resp, err := httpClient.Do(httpReq) //nolint:bodyclose // The reply owns the body.
	if err != nil {
		failure := c.explainTransport(to.address, r.causeOf(err), isConnected.Load())
		r.release()
		c.log.Debug("request failed", "method", req.method, "path", req.path,
			"took", time.Since(sentAt), "error", failure)
		return nil, failure
	}
	c.log.Debug("request", "agent", to.String(), "method", req.method, "path", req.path,
		"query", req.query.Encode(), "status", resp.StatusCode, "took", time.Since(sentAt))
	c.updateClockSkew(resp.Header, sentAt)
	r.body = resp.Body
	r.raftIndex, _ = strconv.ParseUint(resp.Header.Get("X-Nomad-Index"), 10, 64)
	switch {
	case resp.StatusCode < http.StatusOK || resp.StatusCode >= http.StatusMultipleChoices:
		defer r.close()
		body, _ := io.ReadAll(io.LimitReader(r, maxErrorBodyBytes))
		return nil, c.explainStatus(to.address, resp, string(body))
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html"):
		defer r.close()
		return nil, c.explainStatus(to.address, resp, "<html>")
	}
	return r, nil
}

func (c *Client) newHTTPRequest(ctx context.Context, to address, req request) (*http.Request, error) {
	query := url.Values{}
	maps.Copy(query, req.query)
	if c.config.Region != "" {
		query.Set("region", c.config.Region)
	}
	if ctx.Value(allowStaleKey{}) != nil {
		query.Set("stale", "")
	}
	target := to.base.String() + req.path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	httpReq.Header.Set("User-Agent", "drover")
	if c.config.Token != "" {
		httpReq.Header.Set("X-Nomad-Token", c.config.Token)
	}
	if to.user != nil {
		password, _ := to.user.Password()
		httpReq.SetBasicAuth(to.user.Username(), password)
	}
	return httpReq, nil
}

// updateClockSkew estimates the skew from a Date header, which counts whole seconds.
// The estimate moves only on a clear difference, so that ages do not jitter.
func (c *Client) updateClockSkew(header http.Header, sentAt time.Time) {
	const (
		maxRoundTrip = 2 * time.Second
		precision    = 2 * time.Second
	)
	date, err := http.ParseTime(header.Get("Date"))
	roundTrip := time.Since(sentAt)
	if err != nil || roundTrip > maxRoundTrip {
		return
	}
	serverTime := date.Add(time.Second / 2)
	skew := serverTime.Sub(sentAt.Add(roundTrip / 2))
	switch {
	case skew.Abs() < precision/2:
		c.clockSkew.Store(0)
	case (skew - c.ClockSkew()).Abs() > precision:
		c.clockSkew.Store(int64(skew))
	}
}
