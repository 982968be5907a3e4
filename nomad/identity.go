package nomad

import (
	"context"
	"errors"
	"strings"
	"time"
)

const tokenSelfPath = "/v1/acl/token/self"

// tokenIdentity is who the token is, as far as Nomad will say.
type tokenIdentity struct {
	aclsEnabled  bool
	isManagement bool
	name         string
	policies     []policyStub
	refusal      error // why Nomad would not describe the token
}

type policyStub struct {
	Name        string
	ModifyIndex uint64
}

func (t tokenIdentity) isUnrestricted() bool { return !t.aclsEnabled || t.isManagement }

func (c *Client) readIdentity(ctx context.Context) (tokenIdentity, error) {
	var self struct {
		Name, Type, AccessorID string
		ExpirationTime         time.Time
	}
	err := c.Get(ctx, tokenSelfPath, nil, &self)
	if err != nil && !isDeclined(err) {
		return tokenIdentity{}, err
	}
	// Newer servers without ACLs describe a made-up token; older ones say so in an error.
	if self.AccessorID == "acls-disabled" || saysACLsDisabled(err) {
		return tokenIdentity{}, nil
	}
	if err == nil {
		c.acceptedToken.Store(&acceptedToken{expiresAt: self.ExpirationTime})
	}
	token := tokenIdentity{aclsEnabled: true, isManagement: self.Type == "management", name: self.Name, refusal: err}
	if token.isManagement {
		return token, nil
	}
	err = c.Get(ctx, "/v1/acl/policies", nil, &token.policies)
	if saysACLsDisabled(err) {
		return tokenIdentity{}, nil
	}
	if err != nil && !isDeclined(err) {
		return tokenIdentity{}, err
	}
	return token, nil
}

func saysACLsDisabled(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(e.Body, "ACL support disabled")
}
