package actions

import (
	"cmp"
	"errors"
	"flag"
	"slices"
	"strings"

	"drover/cluster"
)

// NodeSelector chooses nodes by what they are. A node must match every field that is
// set: any one of its values, and all of Meta.
type NodeSelector struct {
	All                                   bool
	Pools, Datacenters, Classes, Versions []string
	Meta                                  []string // KEY=VALUE
}

// selectorOptions are the flags of an action's NodeSelector.
func selectorOptions[R Request](selector func(*R) *NodeSelector) []option[R] {
	return []option[R]{
		{
			flag: "all", help: "choose every node",
			value: func(r *R) flag.Value { return boolField(&selector(r).All) },
		},
		{
			flag: "pool", help: "choose the nodes of a node `POOL`",
			value: func(r *R) flag.Value { return listField(&selector(r).Pools) },
		},
		{
			flag: "datacenter", help: "choose the nodes of a `DATACENTER`",
			value: func(r *R) flag.Value { return listField(&selector(r).Datacenters) },
		},
		{
			flag: "class", help: "choose the nodes of a `CLASS`",
			value: func(r *R) flag.Value { return listField(&selector(r).Classes) },
		},
		{
			flag: "meta", help: "choose the nodes whose meta has `KEY=VALUE`; may be repeated",
			value: func(r *R) flag.Value { return (*metaValue)(&selector(r).Meta) },
		},
		{
			flag: "version", help: "choose the nodes that run a `VERSION` of Nomad, such as 1.9.7 or 1.9",
			value: func(r *R) flag.Value { return listField(&selector(r).Versions) },
		},
	}
}

// metaValue is a flag that adds one KEY=VALUE each time. A value may hold commas.
type metaValue []string

func (v *metaValue) String() string { return strings.Join(*v, " ") }

func (v *metaValue) Set(text string) error {
	key, value, _ := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	value = strings.TrimSpace(value)
	if key == "" || value == "" {
		return errors.New("it must be KEY=VALUE, such as rack=r1; is a variable unset?")
	}
	*v = append(*v, key+"="+value)
	return nil
}

// nodeCondition is one flag of a selector.
type nodeCondition struct {
	flag    string
	wanted  []string
	noun    string // "node pools"
	valueOf func(*cluster.Node) string
	// accepts compares a node's value with one that is wanted.
	accepts func(value, wanted string) bool
}

func (c nodeCondition) matches(n *cluster.Node) bool {
	return slices.ContainsFunc(c.wanted, func(wanted string) bool { return c.accepts(c.valueOf(n), wanted) })
}

// String reads "-pool cpu,gpu".
func (c nodeCondition) String() string {
	return "-" + c.flag + " " + cluster.ShellQuote(strings.Join(slices.Sorted(slices.Values(c.wanted)), ","))
}

func (s NodeSelector) conditions() []nodeCondition {
	isSame := func(value, wanted string) bool { return value == wanted }
	conditions := []nodeCondition{
		{
			flag: "pool", wanted: s.Pools, noun: "node pools", accepts: isInPool,
			valueOf: func(n *cluster.Node) string { return cmp.Or(n.Pool, "default") },
		},
		{
			flag: "datacenter", wanted: s.Datacenters, noun: "datacenters", accepts: isSame,
			valueOf: func(n *cluster.Node) string { return n.Datacenter },
		},
		{
			flag: "class", wanted: s.Classes, noun: "classes", accepts: isSame,
			valueOf: func(n *cluster.Node) string { return n.Class },
		},
		{
			flag: "version", wanted: s.Versions, noun: "versions", accepts: isOfVersion,
			valueOf: func(n *cluster.Node) string { return n.Version },
		},
	}
	for _, pair := range slices.Sorted(slices.Values(s.Meta)) {
		key, _, _ := strings.Cut(pair, "=")
		conditions = append(conditions, nodeCondition{
			flag: "meta", wanted: []string{pair}, noun: "values of " + key,
			valueOf: func(n *cluster.Node) string { return n.Meta[key] },
			accepts: func(value, wanted string) bool { return key+"="+value == wanted },
		})
	}
	return filter(conditions, func(c nodeCondition) bool { return len(c.wanted) > 0 })
}

// isInPool knows Nomad's built-in pool that holds every node.
func isInPool(pool, wanted string) bool { return pool == wanted || wanted == "all" }

// isOfVersion takes 1.9 to mean 1.9.7 and 1.9.7+ent, but not 1.90.
func isOfVersion(version, wanted string) bool {
	rest, ok := strings.CutPrefix(version, strings.TrimPrefix(wanted, "v"))
	return ok && (rest == "" || strings.ContainsAny(rest[:1], ".+-"))
}

// isSet reports whether the selector chooses anything.
func (s NodeSelector) isSet() bool { return s.All || len(s.conditions()) > 0 }

// String is the flags, in a fixed order.
func (s NodeSelector) String() string {
	flags := mapSlice(s.conditions(), nodeCondition.String)
	if len(flags) == 0 && s.All {
		return "-all"
	}
	return strings.Join(flags, " ")
}

func (s NodeSelector) matching(snap *cluster.Snapshot) []*cluster.Node {
	nodes := snap.Nodes()
	for _, condition := range s.conditions() {
		nodes = filter(nodes, condition.matches)
	}
	return nodes
}

// whyIncomplete is empty if the snapshot holds all that the selector asks about.
func (s NodeSelector) whyIncomplete(snap *cluster.Snapshot) string {
	if !snap.Access.CanReadNodes {
		return "this token cannot read nodes"
	}
	if unread := filter(snap.Nodes(), func(n *cluster.Node) bool { return !n.HasDetails }); len(s.Meta) > 0 && len(unread) > 0 {
		return "drover cannot read the meta of " + listNodes(unread)
	}
	return ""
}

// whyNoMatch is empty if the selector matches a node, and each of its values does: one
// that matches none is likely a typing mistake.
func (s NodeSelector) whyNoMatch(snap *cluster.Snapshot) string {
	if len(snap.Nodes()) == 0 {
		return "the cluster has no nodes"
	}
	for _, condition := range s.conditions() {
		for _, wanted := range condition.wanted {
			one := condition
			one.wanted = []string{wanted}
			if !slices.ContainsFunc(snap.Nodes(), one.matches) {
				return "no node matches " + one.String() + "; the nodes' " + one.noun + ": " + one.listValues(snap.Nodes())
			}
		}
	}
	if len(s.matching(snap)) == 0 {
		return "no node matches all of " + s.String()
	}
	return ""
}

func (c nodeCondition) listValues(nodes []*cluster.Node) string {
	values := filter(mapSlice(nodes, c.valueOf), func(value string) bool { return value != "" })
	slices.Sort(values)
	return cmp.Or(shortList(slices.Compact(values)), "none")
}

// chooseNodes finds the nodes that are named, or else those that a selector matches. A
// selector leaves out the nodes that are down, which Nomad lists for a day after they are gone.
func (p *planner) chooseNodes(ids []string, selector NodeSelector) []*cluster.Node {
	if !selector.isSet() {
		return p.findNodes(ids...)
	}
	if why := selector.whyIncomplete(p.snap); why != "" {
		p.refuse("cannot tell which nodes match %s: %s", selector, why)
		return nil
	}
	if why := selector.whyNoMatch(p.snap); why != "" {
		p.refuse("%s", why)
		return nil
	}
	nodes := p.leaveOutDownNodes(selector.matching(p.snap))
	if len(nodes) == 0 {
		p.refuse("every node that matches %s is down", selector)
	}
	return nodes
}

func (p *planner) leaveOutDownNodes(nodes []*cluster.Node) []*cluster.Node {
	for _, n := range filter(nodes, (*cluster.Node).IsDown) {
		p.leaveOut(Target(n.Subject()), "it is %s", n.Status)
	}
	return filter(nodes, func(n *cluster.Node) bool { return !n.IsDown() })
}
