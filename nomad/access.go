package nomad

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
)

// identity is who the token is, as far as Nomad will say.
type identity struct {
	acls, management bool
	name             string
	policies         []policyStub
	refusal          error // why Nomad would not describe the token
}

type policyStub struct {
	Name        string
	ModifyIndex uint64
}

func (i identity) unlimited() bool { return !i.acls || i.management }

func (c *Client) identity(ctx context.Context) (identity, error) {
	var token struct{ Name, Type, AccessorID string }
	err := c.Get(ctx, "/v1/acl/token/self", nil, &token)
	if err != nil && !declined(err) {
		return identity{}, err
	}
	// Newer servers without ACLs describe a made-up token; older ones say so in an error.
	if token.AccessorID == "acls-disabled" || aclsDisabled(err) {
		return identity{}, nil
	}
	who := identity{acls: true, management: token.Type == "management", name: token.Name, refusal: err}
	if !who.management {
		err := c.Get(ctx, "/v1/acl/policies", nil, &who.policies)
		if aclsDisabled(err) {
			return identity{}, nil
		}
		if err != nil && !declined(err) {
			return identity{}, err
		}
	}
	return who, nil
}

func aclsDisabled(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(e.Body, "ACL support disabled")
}

// knownAccess is the result of probing, with what it depended on.
type knownAccess struct {
	listed   []string
	policies []policyStub
	access   cluster.Access
}

// Access finds out what the token can see. It fails if that is nothing at all.
// Being made of ordinary reads, it also gives the real reason for a bad address,
// certificate or token.
func (c *Client) Access(ctx context.Context) (cluster.Access, error) {
	var namespaces []struct{ Name string }
	switch err := c.Get(ctx, "/v1/namespaces", nil, &namespaces); {
	case IsNotFound(err) && !strings.Contains(err.Error(), "token"):
		return cluster.Access{}, c.failf(Garbled, err, "%s has no Nomad API (404): check the address and its path", c.Address())
	case err != nil:
		return cluster.Access{}, c.explainRefusal(err)
	}
	var listed []string
	for _, ns := range namespaces {
		listed = append(listed, ns.Name)
	}
	slices.Sort(listed)
	who, err := c.identity(ctx)
	if err != nil {
		return cluster.Access{}, err
	}
	if who.unlimited() {
		return cluster.Access{ACLs: who.acls, Management: who.management, TokenName: who.name, Namespaces: listed, AllNamespaces: true, Nodes: true}, nil
	}
	if known := c.access.Load(); known != nil && len(who.policies) > 0 &&
		slices.Equal(known.listed, listed) && slices.Equal(known.policies, who.policies) {
		return known.access, nil
	}
	access, err := c.probeAccess(ctx, who, listed)
	if err != nil {
		return cluster.Access{}, err
	}
	if len(access.Namespaces) == 0 && !access.Nodes {
		if who.refusal != nil || c.config.Token == "" {
			return cluster.Access{}, c.explainRefusal(c.failf(Denied, who.refusal, "permission denied"))
		}
		return cluster.Access{}, c.failf(Denied, nil, "permission denied: the token %q can read no namespace and no node; it needs list-jobs, read-job and node:read", who.name)
	}
	c.access.Store(&knownAccess{listed, who.policies, access})
	return access, nil
}

// explainRefusal adds what to do to a bare "permission denied", which is all
// that newer servers say of a missing, unknown or expired token.
func (c *Client) explainRefusal(err error) error {
	switch {
	case err.Error() != "permission denied":
		return err
	case c.config.Token == "":
		return c.failf(Denied, err, "permission denied: %s needs an ACL token; set NOMAD_TOKEN or -token", c.Address())
	}
	return c.failf(Denied, err, "permission denied: %s refused the token; it is mistyped, expired, revoked or for another cluster", c.Address())
}

// probeAccess tries each kind of read, because lists over every namespace leave
// out what the token cannot see instead of refusing.
func (c *Client) probeAccess(ctx context.Context, who identity, listed []string) (cluster.Access, error) {
	access := cluster.Access{ACLs: true, TokenName: who.name}
	// Only a rule for "*" lets a token read a namespace that does not exist.
	tried := append(slices.Clone(listed), "zz-drover-access-probe")
	readable := make([]bool, len(tried))
	var granted Permissions
	probes, ctx := errgroup.WithContext(ctx)
	probes.SetLimit(4)
	probes.Go(func() (err error) {
		defer crash.Guard()
		granted, err = c.permissions(ctx, who)
		return err
	})
	probes.Go(func() (err error) {
		defer crash.Guard()
		access.Nodes, err = c.mayRead(ctx, "", "/v1/nodes")
		return err
	})
	for i, namespace := range tried {
		probes.Go(func() (err error) {
			defer crash.Guard()
			readable[i], err = c.mayRead(ctx, namespace, "/v1/jobs", "/v1/deployments")
			return err
		})
	}
	if err := probes.Wait(); err != nil {
		return cluster.Access{}, err
	}
	for i, namespace := range listed {
		if readable[i] {
			access.Namespaces = append(access.Namespaces, namespace)
		} else {
			access.Denied = append(access.Denied, namespace)
		}
	}
	wildcard := readable[len(listed)]
	if wildcard {
		// A namespace that a rule denies outright is not even listed.
		access.Denied = append(access.Denied, granted.closed()...)
		slices.Sort(access.Denied)
		access.Denied = slices.Compact(access.Denied)
	}
	access.AllNamespaces = wildcard && granted.known && len(access.Denied) == 0
	return access, nil
}

func (c *Client) mayRead(ctx context.Context, namespace string, paths ...string) (bool, error) {
	for _, path := range paths {
		err := c.Get(ctx, path, url.Values{"namespace": {namespace}, "per_page": {"1"}}, nil)
		if IsDenied(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}
