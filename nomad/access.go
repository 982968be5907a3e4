package nomad

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
)

const (
	maxConcurrentAccessProbes = 4
	// Only a rule for "*" lets a token read a namespace that does not exist.
	nonexistentNamespace = "zz-drover-access-probe"
)

// cachedAccess is the result of probing, with what it depended on.
type cachedAccess struct {
	namespaces []string
	policies   []policyStub
	access     cluster.Access
}

// Access finds out what the token can see. It fails if that is nothing at all.
// Being made of ordinary reads, it also gives the real reason for a bad address,
// certificate or token.
func (c *Client) Access(ctx context.Context) (cluster.Access, error) {
	namespaces, err := c.listNamespaces(ctx)
	if err != nil {
		return cluster.Access{}, err
	}
	token, err := c.readIdentity(ctx)
	if err != nil {
		return cluster.Access{}, err
	}
	if token.isUnrestricted() {
		access := cluster.Access{
			ACLsEnabled:   token.aclsEnabled,
			IsManagement:  token.isManagement,
			TokenName:     token.name,
			Namespaces:    namespaces,
			AllNamespaces: true,
			CanReadNodes:  true,
		}
		// Even for such a token, an older Nomad may lack a kind.
		access.UnreadableKinds, err = c.findUnreadableKinds(ctx, []string{cluster.DefaultNamespace})
		return access, err
	}
	cached := c.cachedAccess.Load()
	if cached != nil && cached.isValidFor(namespaces, token.policies) {
		return cached.access, nil
	}
	access, err := c.probeAccess(ctx, token, namespaces)
	if err != nil {
		return cluster.Access{}, err
	}
	c.cachedAccess.Store(&cachedAccess{namespaces: namespaces, policies: token.policies, access: access})
	return access, nil
}

// isValidFor is false without policies, since then a change in them cannot be seen.
func (a *cachedAccess) isValidFor(namespaces []string, policies []policyStub) bool {
	return len(policies) > 0 && slices.Equal(a.namespaces, namespaces) && slices.Equal(a.policies, policies)
}

// listNamespaces returns the sorted names that Nomad shows to the token.
func (c *Client) listNamespaces(ctx context.Context) ([]string, error) {
	var namespaces []struct{ Name string }
	err := c.Get(ctx, "/v1/namespaces", nil, &namespaces)
	if FaultOf(err) == NoRoute && !strings.Contains(err.Error(), "token") {
		return nil, c.errorf(Malformed, err, "%s has no Nomad API (404): check the address and its path", c.Address())
	}
	if err != nil {
		return nil, c.explainRefusal(err)
	}
	var names []string
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	slices.Sort(names)
	return names, nil
}

// explainRefusal adds what to do to a bare "permission denied", which is all
// that newer servers say of a missing, unknown or expired token.
func (c *Client) explainRefusal(err error) error {
	switch {
	case err.Error() != "permission denied":
		return err
	case c.config.Token == "":
		return c.errorf(Denied, err, "permission denied: %s needs an ACL token; set %s or -token",
			c.Address(), c.config.setting("NOMAD_TOKEN", "token_command, token_file or token_env"))
	}
	return c.errorf(Denied, err,
		"permission denied: %s refused the token; it is mistyped, expired, revoked or for another cluster", c.Address())
}

// explainNoAccess words the failure of a token that can read nothing.
func (c *Client) explainNoAccess(token tokenIdentity) error {
	if token.refusal != nil || c.config.Token == "" {
		return c.explainRefusal(c.errorf(Denied, token.refusal, "permission denied"))
	}
	return c.errorf(Denied, nil,
		"permission denied: the token %q can read no namespace and no node; it needs list-jobs, read-job and node:read",
		token.name)
}

// probeAccess tries each kind of read, because lists over every namespace leave
// out what the token cannot see instead of refusing.
func (c *Client) probeAccess(ctx context.Context, token tokenIdentity, namespaces []string) (cluster.Access, error) {
	access := cluster.Access{ACLsEnabled: true, TokenName: token.name}
	probed := append(slices.Clone(namespaces), nonexistentNamespace)
	isReadable := make([]bool, len(probed))
	var permissions Permissions
	probes, probeCtx := errgroup.WithContext(ctx)
	probes.SetLimit(maxConcurrentAccessProbes)
	probes.Go(func() (err error) {
		defer crash.Guard()
		permissions, err = c.readPermissions(probeCtx, token)
		return err
	})
	probes.Go(func() (err error) {
		defer crash.Guard()
		access.CanReadNodes, err = c.canList(probeCtx, "", &NodeKind.KindSpec)
		return err
	})
	for i, namespace := range probed {
		probes.Go(func() (err error) {
			defer crash.Guard()
			// Jobs take list-jobs, and deployments take read-job.
			isReadable[i], err = c.canList(probeCtx, namespace, &JobKind.KindSpec, &DeploymentKind.KindSpec)
			return err
		})
	}
	err := probes.Wait()
	if err != nil {
		return cluster.Access{}, err
	}
	for i, namespace := range namespaces {
		if isReadable[i] {
			access.Namespaces = append(access.Namespaces, namespace)
		} else {
			access.DeniedNamespaces = append(access.DeniedNamespaces, namespace)
		}
	}
	if len(access.Namespaces) == 0 && !access.CanReadNodes {
		return cluster.Access{}, c.explainNoAccess(token)
	}
	hasWildcardRule := isReadable[len(namespaces)]
	if hasWildcardRule {
		// A namespace that a rule denies outright is not even listed.
		access.DeniedNamespaces = append(access.DeniedNamespaces, permissions.deniedNamespaces()...)
		slices.Sort(access.DeniedNamespaces)
		access.DeniedNamespaces = slices.Compact(access.DeniedNamespaces)
	}
	access.AllNamespaces = hasWildcardRule && permissions.policiesKnown && len(access.DeniedNamespaces) == 0
	access.UnreadableKinds, err = c.findUnreadableKinds(ctx, access.Namespaces)
	return access, err
}

// canList reports whether the token may list all of some kinds in a namespace.
func (c *Client) canList(ctx context.Context, namespace string, kinds ...*KindSpec) (bool, error) {
	for _, kind := range kinds {
		err := c.tryKind(ctx, kind, namespace)
		if IsDenied(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// tryKind makes the smallest read that takes a kind's permission.
func (c *Client) tryKind(ctx context.Context, kind *KindSpec, namespace string) error {
	return c.Get(ctx, cmp.Or(kind.permissionPath, kind.listPath), kind.oneRowQuery(namespace), nil)
}

// findUnreadableKinds tries each kind that takes a permission of its own.
func (c *Client) findUnreadableKinds(ctx context.Context, namespaces []string) ([]cluster.UnreadableKind, error) {
	var unreadable []cluster.UnreadableKind
	for _, kind := range declaredKinds {
		if kind.permission == jobPermission || kind.permission == nodePermission {
			continue
		}
		reason, err := c.whyUnreadable(ctx, kind, namespaces)
		if err != nil {
			return nil, err
		}
		if reason != "" {
			unreadable = append(unreadable, cluster.UnreadableKind{Kind: kind.name, Plural: kind.Plural, Reason: reason})
		}
	}
	return unreadable, nil
}

// whyUnreadable returns "" if a kind can be read in all of the namespaces.
func (c *Client) whyUnreadable(ctx context.Context, kind *KindSpec, namespaces []string) (string, error) {
	if !kind.isNamespaced {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		err := c.tryKind(ctx, kind, namespace)
		switch {
		case IsDenied(err) && kind.isNamespaced:
			return "the token lacks " + string(kind.permission) + " in namespace " + namespace, nil
		case IsDenied(err):
			return "the token lacks " + string(kind.permission), nil
		case FaultOf(err) == NoRoute:
			return "this version of Nomad does not list them", nil
		case isDeclined(err):
			return err.Error(), nil
		case err != nil:
			return "", err
		}
	}
	return "", nil
}
