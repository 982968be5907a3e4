package nomad

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// explainTransport words a failure to get any answer. Unless wasConnected, nothing
// of the request has left this machine.
func (c *Client) explainTransport(at address, err error, wasConnected bool) *Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	unreachable := func(format string, args ...any) *Error {
		return c.errorf(Unreachable, err, "cannot reach Nomad at %s: %s", at, fmt.Sprintf(format, args...))
	}
	text := err.Error()
	if e, ok := errors.AsType[x509.HostnameError](err); ok {
		names := strings.Join(e.Certificate.DNSNames, ", ")
		return unreachable("its certificate is for %s, not %s; set -tls-server-name", names, e.Host)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return unreachable("its certificate is signed by an unknown authority; set -ca-cert or %s", c.config.setting("NOMAD_CACERT", "ca_cert"))
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return unreachable("the name %s does not resolve", e.Name)
	}
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isNotTLS || errors.Is(err, http.ErrSchemeMismatch):
		return unreachable("it does not speak HTTPS; use http://")
	case strings.Contains(text, "remote error: tls:") && containsAny(text, "certificate", "handshake"):
		if c.config.ClientCert == "" {
			return unreachable("it requires a client certificate; set -client-cert and -client-key")
		}
		return unreachable("it refused the client certificate %s", c.config.ClientCert)
	case strings.Contains(text, "readLoopPeekFailLocked"):
		// An agent sends its 429 as it accepts the connection. If that comes before
		// the request is written, net/http closes the connection with these words.
		c.lastBusyAt.Store(new(time.Now()))
		return c.busyError(at)
	case strings.Contains(text, "malformed HTTP"):
		return c.errorf(Malformed, err, "%s does not speak HTTP; Nomad's HTTP port is usually 4646", at)
	}
	if wasConnected {
		return c.explainRead(at, err)
	}
	if isTimeout(err) {
		return unreachable("no answer in time")
	}
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		return unreachable("%v", e.Err)
	}
	return unreachable("%v", err)
}

// busyError is the failure of a request that was turned away unread.
func (c *Client) busyError(at address) *Error {
	e := c.errorf(Unavailable, errBusy, "%s is turning requests away (429): too many connections from this address", at)
	e.isUnsent = true
	return e
}

// isTurnedAway reports whether a connection was probably closed for being one too many.
// An agent limits its 429s as well, and past that limit it closes without a word.
func (c *Client) isTurnedAway(failure *Error) bool {
	lastBusyAt := c.lastBusyAt.Load()
	wasClosed := failure.Fault == Interrupted && !isTimeout(failure.cause) && !errors.Is(failure, context.Canceled)
	return wasClosed && lastBusyAt != nil && time.Since(*lastBusyAt) < 2*maxBusyDelay
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// explainRead words a failure of the connection after the request was sent.
func (c *Client) explainRead(at address, err error) *Error {
	_, isNetworkError := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return c.errorf(Interrupted, err, "stopped waiting for %s", at)
	case isTimeout(err):
		return c.errorf(Interrupted, err, "no answer from %s in time", at)
	case isNetworkError || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return c.errorf(Interrupted, err, "%s closed the connection", at)
	}
	return c.errorf(Interrupted, err, "the connection to %s broke: %v", at, err)
}

// explainStatus words an answer other than success.
func (c *Client) explainStatus(at address, resp *http.Response, body string) *Error {
	body = strings.TrimSpace(c.Redact(body))
	for strings.HasPrefix(body, "rpc error: ") {
		body = strings.TrimPrefix(body, "rpc error: ")
	}
	e := c.classifyAnswer(at, resp, body)
	e.Status = resp.StatusCode
	e.Body = cluster.Clean(body)
	return e
}

// brokenRPCPhrases are what an agent says when its connection to another agent fails.
var brokenRPCPhrases = []string{
	"failed to get conn", "leadership lost", "not the leader", "i/o timeout", "i/o deadline", "connection reset",
	"broken pipe", "timed out enqueuing", "stream closed", "session shutdown", "raft is already shutdown",
}

// classifyAnswer goes by the words as well as the status, since Nomad sends most failures as a 500.
func (c *Client) classifyAnswer(at address, resp *http.Response, body string) *Error {
	lowerBody := strings.ToLower(body)
	says := func(phrases ...string) bool { return containsAny(lowerBody, phrases...) }
	status := resp.StatusCode
	switch {
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		location, _, _ := strings.Cut(resp.Header.Get("Location"), "?")
		return c.errorf(Malformed, nil, "%s redirects to %s: a login page, or not Nomad's own address", at, location)
	case says("http request to an https server", "plain http request was sent to https"):
		return c.errorf(Unreachable, nil, "cannot reach Nomad at %s: it speaks HTTPS; use https://", at)
	case status == http.StatusUnauthorized && !says("acl token", "permission denied"):
		return c.errorf(Denied, nil, "%s wants a valid user and password; set %s",
			at, c.config.setting("NOMAD_HTTP_AUTH=user:password", "them in the address"))
	case status == http.StatusTooManyRequests:
		c.lastBusyAt.Store(new(time.Now()))
		return c.busyError(at)
	case status >= http.StatusBadGateway:
		return c.errorf(Unavailable, nil, "%s cannot reach Nomad: %s", at, resp.Status)
	case strings.HasPrefix(body, "<"):
		return c.errorf(Malformed, nil, "%s answered with a web page (%s): a login page, or not Nomad", at, resp.Status)
	case says("acl token expired"):
		return c.errorf(Denied, ErrTokenInvalid, "the token has expired")
	case says("acl token not found", "token secret must be", "uuid must be"):
		return c.errorf(Denied, ErrTokenInvalid, "Nomad does not know the token: it is mistyped, revoked or for another cluster")
	case status == http.StatusForbidden || isACLRefusal(body):
		return c.explainDenied()
	case says("no cluster leader", "no known nomad servers", "no servers", "not ready to serve consistent reads"):
		return c.errorf(Unavailable, ErrNoLeader, "%v", ErrNoLeader)
	case says("no path to region"):
		return c.errorf(Refused, ErrNoPathToRegion, "%s has no path to region %q: its servers are down, or the name is mistyped",
			at, c.config.Region)
	case status == http.StatusNotFound && isNomadsNotFound(body):
		return c.errorf(NotFound, nil, "%s", quoteAnswer(resp, body))
	case status == http.StatusNotFound:
		return c.errorf(NoRoute, nil, "%s has no route for the request (404): %s", at, quoteAnswer(resp, body))
	case strings.HasSuffix(body, "EOF") || says(brokenRPCPhrases...):
		return c.errorf(Unavailable, ErrLostTouch, "%s %v: %s", at, ErrLostTouch, quoteAnswer(resp, body))
	}
	return c.errorf(Refused, nil, "Nomad said: %s", quoteAnswer(resp, body))
}

// quoteAnswer is the body as one short line, or the status if the body is empty.
func quoteAnswer(resp *http.Response, body string) string {
	const maxQuoteBytes = 300
	quote := strings.Join(strings.Fields(body), " ")
	if len(quote) > maxQuoteBytes {
		return strings.ToValidUTF8(quote[:maxQuoteBytes], "") + "..."
	}
	return cmp.Or(quote, resp.Status)
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
