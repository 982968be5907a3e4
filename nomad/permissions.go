package nomad

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"drover/cluster"
)

// Permissions is what the token's own policies grant. It is a hint for naming a
// missing capability in advance; Nomad's 403 decides.
type Permissions struct {
	Management    cluster.Answer // Yes also where ACLs are off
	NodeWrite     cluster.Answer
	OperatorWrite cluster.Answer

	known      bool
	namespaces map[string][]string // capabilities, by name or glob
}

type policyRules struct {
	Namespaces []struct {
		Name, Policy string
		Capabilities []string
	}
	Node, Operator struct{ Policy string }
}

// policyGrants expands a namespace's policy into the capabilities that drover uses.
func policyGrants(policy string) []string {
	switch policy {
	case "deny":
		return []string{"deny"}
	case "read":
		return []string{"list-jobs", "read-job"}
	case "scale":
		return []string{"read-job"}
	case "write":
		return []string{"list-jobs", "read-job", "submit-job", "read-logs", "read-fs", "alloc-exec", "alloc-lifecycle"}
	}
	return nil
}

// Namespace says whether the token has a capability, such as "alloc-lifecycle".
func (p Permissions) Namespace(namespace, capability string) cluster.Answer {
	switch {
	case p.Management == cluster.Yes:
		return cluster.Yes
	case !p.known:
		return cluster.CannotTell
	}
	// As in Nomad, one rule applies: the exact name, or else the closest glob.
	granted, exact := p.namespaces[namespace]
	if !exact {
		best := ""
		literal := func(glob string) int { return len(glob) - strings.Count(glob, "*") }
		for glob := range p.namespaces {
			closer := best == "" || literal(glob) > literal(best) || literal(glob) == literal(best) && glob < best
			if closer && cluster.MatchGlob(glob, namespace) {
				best = glob
			}
		}
		granted = p.namespaces[best]
	}
	return cluster.AnswerOf(allows(granted, capability))
}

func allows(granted []string, capability string) bool {
	return slices.Contains(granted, capability) && !slices.Contains(granted, "deny")
}

// closed lists the names and globs that a rule shuts the token out of.
func (p Permissions) closed() []string {
	var names []string
	for name, granted := range p.namespaces {
		if !allows(granted, "read-job") || !allows(granted, "list-jobs") {
			names = append(names, name)
		}
	}
	return names
}

// Permissions reads the token's own policies, those of its roles included.
func (c *Client) Permissions(ctx context.Context) (Permissions, error) {
	who, err := c.identity(ctx)
	if err != nil {
		return Permissions{}, err
	}
	return c.permissions(ctx, who)
}

func (c *Client) permissions(ctx context.Context, who identity) (Permissions, error) {
	if who.unlimited() {
		return Permissions{Management: cluster.Yes, NodeWrite: cluster.Yes, OperatorWrite: cluster.Yes}, nil
	}
	unknown := Permissions{Management: cluster.No, NodeWrite: cluster.CannotTell, OperatorWrite: cluster.CannotTell}
	if len(who.policies) == 0 {
		return unknown, nil
	}
	p := Permissions{Management: cluster.No, known: true, namespaces: map[string][]string{}}
	var node, operator []string
	for _, stub := range who.policies {
		var policy struct{ RulesJSON *policyRules }
		err := c.Get(ctx, "/v1/acl/policy/"+url.PathEscape(stub.Name), nil, &policy)
		if err != nil && !declined(err) {
			return Permissions{}, err
		}
		if policy.RulesJSON == nil {
			return unknown, nil
		}
		for _, ns := range policy.RulesJSON.Namespaces {
			p.namespaces[ns.Name] = slices.Concat(p.namespaces[ns.Name], ns.Capabilities, policyGrants(ns.Policy))
		}
		node, operator = append(node, policy.RulesJSON.Node.Policy), append(operator, policy.RulesJSON.Operator.Policy)
	}
	p.NodeWrite, p.OperatorWrite = cluster.AnswerOf(allows(node, "write")), cluster.AnswerOf(allows(operator, "write"))
	return p, nil
}

// declined reports whether Nomad answered, but would not say.
func declined(err error) bool {
	fault := FaultOf(err)
	return fault == Denied || fault == NotFound || fault == Refused
}
