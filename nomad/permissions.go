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

	policiesKnown bool
	namespaces    map[string][]string // capabilities, by name or glob
}

type policyRules struct {
	Namespaces []struct {
		Name, Policy string
		Capabilities []string
	}
	Node, Operator struct{ Policy string }
}

// capabilitiesOfPolicy expands a namespace's policy into the capabilities that drover uses.
func capabilitiesOfPolicy(policy string) []string {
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

// HasCapability says whether the token has a capability in a namespace, such as "alloc-lifecycle".
func (p Permissions) HasCapability(namespace, capability string) cluster.Answer {
	switch {
	case p.Management == cluster.Yes:
		return cluster.Yes
	case !p.policiesKnown:
		return cluster.CannotTell
	}
	return cluster.AnswerOf(allows(p.capabilitiesIn(namespace), capability))
}

// capabilitiesIn applies one rule, as Nomad does: that with the exact name, or
// else the matching glob with the most literal characters.
func (p Permissions) capabilitiesIn(namespace string) []string {
	if capabilities, ok := p.namespaces[namespace]; ok {
		return capabilities
	}
	closest := ""
	for glob := range p.namespaces {
		if cluster.MatchGlob(glob, namespace) && (closest == "" || isCloserGlob(glob, closest)) {
			closest = glob
		}
	}
	return p.namespaces[closest]
}

func isCloserGlob(a, b string) bool {
	literalsInA := len(a) - strings.Count(a, "*")
	literalsInB := len(b) - strings.Count(b, "*")
	if literalsInA != literalsInB {
		return literalsInA > literalsInB
	}
	return a < b
}

func allows(granted []string, capability string) bool {
	return slices.Contains(granted, capability) && !slices.Contains(granted, "deny")
}

// deniedNamespaces lists the names and globs that a rule shuts the token out of.
func (p Permissions) deniedNamespaces() []string {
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
	token, err := c.readIdentity(ctx)
	if err != nil {
		return Permissions{}, err
	}
	return c.readPermissions(ctx, token)
}

func (c *Client) readPermissions(ctx context.Context, token tokenIdentity) (Permissions, error) {
	if token.isUnrestricted() {
		return Permissions{Management: cluster.Yes, NodeWrite: cluster.Yes, OperatorWrite: cluster.Yes}, nil
	}
	unknown := Permissions{Management: cluster.No, NodeWrite: cluster.CannotTell, OperatorWrite: cluster.CannotTell}
	if len(token.policies) == 0 {
		return unknown, nil
	}
	p := Permissions{Management: cluster.No, policiesKnown: true, namespaces: map[string][]string{}}
	var nodePolicies, operatorPolicies []string
	for _, stub := range token.policies {
		var policy struct{ RulesJSON *policyRules }
		err := c.Get(ctx, "/v1/acl/policy/"+url.PathEscape(stub.Name), nil, &policy)
		if err != nil && !isDeclined(err) {
			return Permissions{}, err
		}
		if policy.RulesJSON == nil {
			return unknown, nil
		}
		for _, ns := range policy.RulesJSON.Namespaces {
			p.namespaces[ns.Name] = slices.Concat(p.namespaces[ns.Name], ns.Capabilities, capabilitiesOfPolicy(ns.Policy))
		}
		nodePolicies = append(nodePolicies, policy.RulesJSON.Node.Policy)
		operatorPolicies = append(operatorPolicies, policy.RulesJSON.Operator.Policy)
	}
	p.NodeWrite = cluster.AnswerOf(allows(nodePolicies, "write"))
	p.OperatorWrite = cluster.AnswerOf(allows(operatorPolicies, "write"))
	return p, nil
}
