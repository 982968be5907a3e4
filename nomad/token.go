package nomad

import (
	"context"
	"errors"
	"time"
)

// ErrTokenInvalid is the cause of a refusal of the token itself, whatever its policies allow.
var ErrTokenInvalid = errors.New("the token is not valid")

// acceptedToken is what Nomad said of the token when it last described it.
type acceptedToken struct {
	expiresAt time.Time // zero for never
}

// explainDenied words a bare "Permission denied", which is all that newer servers
// say once a token has expired.
func (c *Client) explainDenied() *Error {
	// Nomad's clock is known only to the precision of a Date header.
	const clockPrecision = time.Second
	token := c.acceptedToken.Load()
	if token == nil || token.expiresAt.IsZero() || token.expiresAt.After(c.ServerTime().Add(clockPrecision)) {
		return c.errorf(Denied, nil, "permission denied")
	}
	return c.errorf(Denied, ErrTokenInvalid, "the token has expired, at %s", token.expiresAt.Local().Format(time.TimeOnly))
}

// TokenProblem tells a token that is no longer valid from one that lacks a permission.
// Given a refusal, it returns what is wrong with the token itself, or nil.
func (c *Client) TokenProblem(ctx context.Context, refusal error) error {
	if errors.Is(refusal, ErrTokenInvalid) {
		return refusal
	}
	if c.acceptedToken.Load() == nil {
		return nil
	}
	err := c.Get(ctx, tokenSelfPath, nil, nil)
	if errors.Is(err, ErrTokenInvalid) {
		return err
	}
	if IsDenied(err) {
		return c.errorf(Denied, ErrTokenInvalid, "Nomad no longer accepts the token: it was revoked, or it has expired")
	}
	return nil
}
