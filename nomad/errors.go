package nomad

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	NotFound                     // a 404 in Nomad's own words
	NoRoute                      // any other 404: a proxy has lost its route, or this version of Nomad lacks the path
	Refused                      // Nomad understood and said no
	Malformed                    // the answer is not Nomad's
	TooLarge                     // the answer is past a limit
	ReadOnly                     // drover itself would not send it
)

// ErrNoLeader is the cause of a failure while the servers lack a quorum.
var ErrNoLeader = errors.New("the cluster has no leader")

// ErrNoPathToRegion is the cause of a failure in a region that has no live server.
// Nomad says the same of a name that is mistyped.
var ErrNoPathToRegion = errors.New("no path to the region")

// errBusy is the cause of a request that an agent turned away unread.
var errBusy = errors.New("too many connections")

// ErrLostTouch is the cause of a failure between the agent and the one to which it passed
// the request on, such as a leader that has just died.
var ErrLostTouch = errors.New("lost touch with another agent")

// Error is a failed request. Its text is one clean line that names the cause
// and holds no secret.
type Error struct {
	Fault    Fault
	Status   int    // the HTTP status, if there was an answer
	Body     string // what the server said
	text     string
	cause    error
	isUnsent bool // it never reached Nomad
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

// isACLRefusal reports whether an answer other than a 403 holds Nomad's own "Permission
// denied". A node passes on the same words from its system or a Docker daemon, mostly
// in lower case.
func isACLRefusal(body string) bool {
	isFromNode := containsAny(strings.ToLower(body), "open /", "fork/exec", "docker", "daemon", "oci runtime")
	return strings.Contains(body, "Permission denied") && !isFromNode
}

// IsBusy reports whether an agent turned the request away, as it does past its
// limit on connections.
func IsBusy(err error) bool { return errors.Is(err, errBusy) }

// IsNotFound reports whether the answer was a 404 of Nomad's own. Calls that reach
// a node also get one when the node is gone; Error.Body tells which.
func IsNotFound(err error) bool { return FaultOf(err) == NotFound }

// IsGone reports whether Nomad itself said that an object of a declared kind does not exist.
func IsGone(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Fault == NotFound && saysObjectIsGone(e.Body)
}

// isDeclined reports whether Nomad answered, but would not give what was asked for.
func isDeclined(err error) bool {
	fault := FaultOf(err)
	return fault == Denied || fault == NotFound || fault == NoRoute || fault == Refused
}

// IsUnsent reports whether the request certainly had no effect, because it
// never reached Nomad.
func IsUnsent(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.isUnsent
}

// IsOutcomeUnknown reports whether the request may or may not have taken effect.
func IsOutcomeUnknown(err error) bool {
	return !IsUnsent(err) && slices.Contains([]Fault{Interrupted, Unavailable, NoRoute, Malformed, TooLarge}, FaultOf(err))
}

// IsAgentFailure reports whether another agent might have done better.
func IsAgentFailure(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.shouldFailOver()
}

// shouldFailOver reports whether another agent might do better.
func (e *Error) shouldFailOver() bool {
	if errors.Is(e.cause, context.Canceled) {
		return false
	}
	return slices.Contains([]Fault{Unreachable, Interrupted, Unavailable, NoRoute, Malformed}, e.Fault)
}

// errorf builds an Error. Servers, proxies and the network all contribute text,
// so this is the one place that cleans it.
func (c *Client) errorf(fault Fault, cause error, format string, args ...any) *Error {
	return &Error{
		Fault:    fault,
		text:     cluster.Clean(c.Redact(fmt.Sprintf(format, args...))),
		cause:    cause,
		isUnsent: fault == Unreachable || fault == ReadOnly,
	}
}

// Redact removes the token and any password from s.
func (c *Client) Redact(s string) string {
	for _, secret := range c.secrets {
		s = strings.ReplaceAll(s, secret, "[hidden]")
	}
	return s
}
