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
	isShort       bool // the reply is usually a few kilobytes
}

func newRead(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func newShortRead(path string, query url.Values) request {
	req := newRead(path, query)
	req.isShort = true
	return req
}

type allowStaleKey struct{}

// AllowStale returns a context whose reads take one server's own copy of the
// state, which it gives even without a leader. Nothing may be judged safe from those.
func AllowStale(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowStaleKey{}, true)
}

// send makes one attempt, at one agent.
func (c *Client) send(ctx context.Context, agentIndex int, req request) (*reply, *Error) {
	to := c.agents[agentIndex]
	r := c.newReply(ctx, agentIndex, req)
	ctx = r.ctx
	var isConnected atomic.Bool
	isConnected.Store(c.config.Transport != nil) // A replacement transport reports no connections.
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { isConnected.Store(true) }}
	httpReq, err := c.newHTTPRequest(httptrace.WithClientTrace(ctx, trace), to.address, req)
	if err != nil {
		r.release()
		return nil, c.errorf(Unreachable, err, "cannot ask for %s: %v", req.path, err)
	}
	if req.isShort && to.isOnLocalNetwork() {
		// Nomad spends several times longer on setting up gzip than on a short reply itself.
		httpReq.Header.Set("Accept-Encoding", "identity")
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
		if !req.isChange && c.isTurnedAway(failure) {
			failure = c.busyError(to.address)
		}
		c.log.Debug("request failed", "method", req.method, "path", req.path,
			"took", time.Since(sentAt), "error", failure)
		return nil, failure
	}
	c.log.Debug("request", "agent", to.String(), "method", req.method, "path", req.path,
		"query", req.query.Encode(), "status", resp.StatusCode, "took", time.Since(sentAt))
	c.updateClockSkew(resp.Header, sentAt)
	to.noteReplyTime(time.Since(sentAt))
	r.body = resp.Body
	r.raftIndex, err = strconv.ParseUint(resp.Header.Get("X-Nomad-Index"), 10, 64)
	if err == nil {
		r.hasIndexHeader = true
		to.hasSentIndex.Store(true)
	}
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
