package nomad

import (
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
	"regexp"
	"strings"

	"drover/cluster"
)

// Fault is the kind of a failure.
type Fault uint8

// The faults.
const (
	Unreachable Fault = iota + 1 // no connection could be made
	Interrupted                  // the connection broke, or no answer came in time
	Unavailable                  // an agent or a proxy answered, but cannot serve now
	Denied                       // the token or the password does not allow it
	NotFound
	Refused  // Nomad understood and said no
	Garbled  // the answer is not Nomad's
	TooLarge // the answer is past a limit
	ReadOnly // drover itself would not send it
)

// ErrNoLeader is the cause of a failure for want of a quorum.
var ErrNoLeader = errors.New("the cluster has no leader")

// Error is a failed request. Its text is one clean line that names the cause
// and holds no secret.
type Error struct {
	Fault  Fault
	Status int    // the HTTP status, if there was an answer
	Body   string // what the server said
	text   string
	cause  error
	unsent bool
}

func (e *Error) Error() string { return e.text }

func (e *Error) Unwrap() error { return e.cause }

// FaultOf is the kind of err, or 0 if it did not come from this package.
func FaultOf(err error) Fault {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Fault
	}
	return 0
}

// IsDenied reports whether a permission was missing.
func IsDenied(err error) bool { return FaultOf(err) == Denied }

// IsNotFound reports whether the answer was a 404. Calls that reach a node also
// get one when the node is gone; Error.Body tells which.
func IsNotFound(err error) bool { return FaultOf(err) == NotFound }

// IsGone reports whether Nomad itself said that an object does not exist. A
// proxy that has lost its route answers 404 too, and that proves nothing.
func IsGone(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Fault == NotFound && goneReply.MatchString(e.Body)
}

var goneReply = regexp.MustCompile(`^(alloc|node|job|job versions|eval|deployment) not found`)

// IsUnsent reports whether the request certainly had no effect, because it
// never reached Nomad.
func IsUnsent(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.unsent
}

// IsOutcomeUnknown reports whether the request may or may not have taken effect.
func IsOutcomeUnknown(err error) bool {
	fault := FaultOf(err)
	return !IsUnsent(err) && (fault == Interrupted || fault == Unavailable || fault == Garbled || fault == TooLarge)
}

// worthFailover reports whether another agent might do better.
func (e *Error) worthFailover() bool {
	return !errors.Is(e.cause, context.Canceled) &&
		(e.Fault == Unreachable || e.Fault == Interrupted || e.Fault == Unavailable || e.Fault == Garbled)
}

// failf builds an Error. Servers, proxies and the network all contribute text,
// so this is the one place that cleans it.
func (c *Client) failf(fault Fault, cause error, format string, args ...any) *Error {
	return &Error{Fault: fault, cause: cause, unsent: fault == Unreachable || fault == ReadOnly,
		text: cluster.Clean(c.Redact(fmt.Sprintf(format, args...)))}
}

// Redact removes the token and any password from s.
func (c *Client) Redact(s string) string {
	for _, secret := range c.secrets {
		s = strings.ReplaceAll(s, secret, "[hidden]")
	}
	return s
}

// explainTransport words a failure to get any answer. Until sent, nothing of
// the request has left this machine.
func (c *Client) explainTransport(at address, err error, sent bool) *Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	unreachable := func(format string, args ...any) *Error {
		return c.failf(Unreachable, err, "cannot reach Nomad at %s: %s", at, fmt.Sprintf(format, args...))
	}
	text := err.Error()
	if e, ok := errors.AsType[x509.HostnameError](err); ok {
		return unreachable("its certificate is for %s, not %s; set -tls-server-name", strings.Join(e.Certificate.DNSNames, ", "), e.Host)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return unreachable("its certificate is signed by an unknown authority; set -ca-cert or NOMAD_CACERT")
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return unreachable("the name %s does not resolve", e.Name)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case notTLS || errors.Is(err, http.ErrSchemeMismatch):
		return unreachable("it does not speak HTTPS; use http://")
	case strings.Contains(text, "remote error: tls:") && (strings.Contains(text, "certificate") || strings.Contains(text, "handshake")):
		if c.config.ClientCert == "" {
			return unreachable("it requires a client certificate; set -client-cert and -client-key")
		}
		return unreachable("it refused the client certificate %s", c.config.ClientCert)
	case strings.Contains(text, "malformed HTTP"):
		return c.failf(Garbled, err, "%s does not speak HTTP; Nomad's HTTP port is usually 4646", at)
	}
	if sent {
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

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// explainRead words a failure of the connection after the request was sent.
func (c *Client) explainRead(at address, err error) *Error {
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return c.failf(Interrupted, err, "stopped waiting for %s", at)
	case isTimeout(err):
		return c.failf(Interrupted, err, "no answer from %s in time", at)
	case network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return c.failf(Interrupted, err, "%s closed the connection", at)
	}
	return c.failf(Interrupted, err, "the connection to %s broke: %v", at, err)
}

// explainStatus words an answer other than success.
func (c *Client) explainStatus(at address, resp *http.Response, body string) *Error {
	body = strings.TrimSpace(c.Redact(body))
	for strings.HasPrefix(body, "rpc error: ") {
		body = strings.TrimPrefix(body, "rpc error: ")
	}
	lower := strings.ToLower(body)
	says := func(phrases ...string) bool {
		for _, p := range phrases {
			if strings.Contains(lower, p) {
				return true
			}
		}
		return false
	}
	page := strings.HasPrefix(body, "<")
	quote := strings.Join(strings.Fields(body), " ")
	if page || quote == "" {
		quote = resp.Status
	} else if len(quote) > 300 {
		quote = strings.ToValidUTF8(quote[:300], "") + "..."
	}
	var e *Error
	switch status := resp.StatusCode; {
	case status/100 == 3:
		to, _, _ := strings.Cut(resp.Header.Get("Location"), "?")
		e = c.failf(Garbled, nil, "%s redirects to %s: a login page, or not Nomad's own address", at, to)
	case says("http request to an https server", "plain http request was sent to https"):
		e = c.failf(Unreachable, nil, "cannot reach Nomad at %s: it speaks HTTPS; use https://", at)
	case status == http.StatusUnauthorized && !says("acl token", "permission denied"):
		e = c.failf(Denied, nil, "%s wants a valid user and password; set NOMAD_HTTP_AUTH=user:password", at)
	case status == http.StatusTooManyRequests:
		e = c.failf(Unavailable, nil, "%s is turning requests away (429): too many connections from this address", at)
		e.unsent = true
	case status >= http.StatusBadGateway:
		e = c.failf(Unavailable, nil, "%s cannot reach Nomad: %s", at, resp.Status)
	case page:
		e = c.failf(Garbled, nil, "%s answered with a web page (%s): a login page, or not Nomad", at, resp.Status)
	case says("acl token expired"):
		e = c.failf(Denied, nil, "the token has expired")
	case says("acl token not found", "token secret must be", "uuid must be"):
		e = c.failf(Denied, nil, "Nomad does not know the token: it is mistyped, revoked or for another cluster")
	case status == http.StatusForbidden || says("permission denied") && !says("open /", "fork/exec"):
		e = c.failf(Denied, nil, "permission denied")
	case says("no cluster leader", "no known nomad servers", "no servers", "not ready to serve consistent reads"):
		e = c.failf(Unavailable, ErrNoLeader, "%v", ErrNoLeader)
	case says("no path to region"):
		e = c.failf(Refused, nil, "%s knows no region %q", at, c.config.Region)
	case status == http.StatusNotFound:
		e = c.failf(NotFound, nil, "%s", quote)
	case strings.HasSuffix(body, "EOF") || says("failed to get conn", "leadership lost", "not the leader", "i/o timeout", "i/o deadline",
		"connection reset", "broken pipe", "timed out enqueuing", "stream closed", "session shutdown", "raft is already shutdown"):
		e = c.failf(Unavailable, nil, "%s lost touch with another agent: %s", at, quote)
	default:
		e = c.failf(Refused, nil, "Nomad said: %s", quote)
	}
	e.Status, e.Body = resp.StatusCode, cluster.Clean(body)
	return e
}
