package fit

import (
	"maps"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// nodeVariables are those that resolveTarget knows, besides attributes and meta.
var nodeVariables = []string{"node.unique.id", "node.unique.name", "node.datacenter", "node.class", "node.pool"}

// UnknownAttribute is the attribute of a constraint, where no node has it.
type UnknownAttribute struct {
	Name    string // as the job writes it
	Nearest string // a variable that some node has, such as ${attr.kernel.name}; it may be empty
}

// findUnknownAttribute returns the zero value if some node has, or may have, a
// constraint's attribute.
func findUnknownAttribute(c cluster.Constraint, nodes []*cluster.Node) UnknownAttribute {
	name, isVariable := strings.CutPrefix(strings.TrimSuffix(c.Left, "}"), "${")
	// Without ${}, Nomad compares the name itself.
	if !isVariable && strings.HasPrefix(c.Right, "${") {
		return UnknownAttribute{}
	}
	for _, node := range nodes {
		if value := resolveTarget(c.Left, node); isVariable && (value.isSet || value.isUnread) {
			return UnknownAttribute{}
		}
	}
	return UnknownAttribute{Name: c.Left, Nearest: nearestVariable(name, nodes)}
}

// nearestVariable finds a variable that is a typo away from name, or has the same
// key under another prefix, as meta.rack has for attr.rack.
func nearestVariable(name string, nodes []*cluster.Node) string {
	const maxNodesSearched = 50
	known := map[string]struct{}{}
	step := len(nodes)/maxNodesSearched + 1
	for i := 0; i < len(nodes); i += step {
		for key := range nodes[i].Attributes {
			known["attr."+key] = struct{}{}
		}
		for key := range nodes[i].Meta {
			known["meta."+key] = struct{}{}
		}
	}
	variables := slices.Concat(nodeVariables, slices.Sorted(maps.Keys(known)))
	if nearest := human.LikelyTypoOf(name, variables); nearest != "" {
		return "${" + nearest + "}"
	}
	for _, variable := range variables {
		if keyOf(variable) == keyOf(name) || keyOf(variable) == name {
			return "${" + variable + "}"
		}
	}
	return ""
}

// keyOf is a variable's name without its first part, and without "unique.".
func keyOf(variable string) string {
	_, key, _ := strings.Cut(variable, ".")
	return strings.TrimPrefix(key, "unique.")
}
