package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"drover/cluster"
)

const (
	distinctHosts    = "distinct_hosts"
	distinctProperty = "distinct_property"
)

// resolve looks up one side of a constraint. Known is false while the node's
// attributes have not been read.
func resolve(target string, node *cluster.Node) (value string, set, known bool) {
	name, isVariable := strings.CutPrefix(target, "${")
	if !isVariable {
		return target, true, true
	}
	name = strings.TrimSuffix(name, "}")
	switch name {
	case "node.unique.id":
		return node.ID, true, true
	case "node.unique.name":
		return node.Name, true, true
	case "node.datacenter":
		return node.Datacenter, true, true
	case "node.class":
		return node.Class, true, true
	case "node.pool":
		return node.Pool, true, true
	}
	if key, ok := strings.CutPrefix(name, "attr."); ok {
		value, set = node.Attributes[key]
		return value, set, node.Detailed
	}
	if key, ok := strings.CutPrefix(name, "meta."); ok {
		value, set = node.Meta[key]
		return value, set, node.Detailed
	}
	return "", false, true
}

// meets judges a constraint as Nomad's scheduler does.
func meets(c cluster.Constraint, node *cluster.Node) cluster.Answer {
	left, leftSet, leftKnown := resolve(c.Left, node)
	right, rightSet, rightKnown := resolve(c.Right, node)
	if !leftKnown || !rightKnown {
		return cluster.CannotTell
	}
	both := leftSet && rightSet
	switch c.Operand {
	case "=", "==", "is":
		return cluster.AnswerOf(both && left == right)
	case "!=", "not":
		return cluster.AnswerOf(left != right)
	case "<", "<=", ">", ">=":
		return cluster.AnswerOf(both && ordered(c.Operand, compareValues(left, right)))
	case "is_set":
		return cluster.AnswerOf(leftSet)
	case "is_not_set":
		return cluster.AnswerOf(!leftSet)
	case "regexp":
		pattern := patterns.get(right, func() *regexp.Regexp {
			compiled, _ := regexp.Compile(right) // one that does not compile matches nothing
			return compiled
		})
		return cluster.AnswerOf(both && pattern != nil && pattern.MatchString(left))
	case "version", "semver":
		return cluster.AnswerOf(both && versionChecks.get([3]string{left, c.Operand, right}, func() bool { return versionMeets(left, c.Operand, right) }))
	case "set_contains", "set_contains_all":
		return cluster.AnswerOf(both && !anyItem(right, func(item string) bool { return !hasItem(left, item) }))
	case "set_contains_any":
		return cluster.AnswerOf(both && anyItem(right, func(item string) bool { return hasItem(left, item) }))
	}
	return cluster.CannotTell
}

func ordered(operand string, comparison int) bool {
	return comparison < 0 && strings.Contains(operand, "<") || comparison > 0 && strings.Contains(operand, ">") ||
		comparison == 0 && operand != "!=" && strings.Contains(operand, "=") || comparison != 0 && operand == "!="
}

// compareValues compares numbers as numbers, and anything else as text.
func compareValues(left, right string) int {
	x, errX := strconv.ParseFloat(left, 64)
	y, errY := strconv.ParseFloat(right, 64)
	if errX == nil && errY == nil {
		return cmp.Compare(x, y)
	}
	return strings.Compare(left, right)
}

func versionMeets(have, operand, wanted string) bool {
	v, err := version.NewVersion(have)
	if err != nil {
		return false
	}
	if operand == "version" {
		constraints, err := version.NewConstraint(wanted)
		return err == nil && constraints.Check(v)
	}
	// Unlike "version", "semver" orders a pre-release like any other version.
	return !anyItem(wanted, func(item string) bool {
		number := strings.TrimLeft(item, "<>=! ")
		bound, err := version.NewSemver(number)
		return err != nil || !ordered(cmp.Or(strings.TrimSpace(strings.TrimSuffix(item, number)), "="), v.Compare(bound))
	})
}

// anyItem reports whether an item of a list with commas passes a test.
func anyItem(list string, test func(string) bool) bool {
	for item := range strings.SplitSeq(list, ",") {
		if test(strings.TrimSpace(item)) {
			return true
		}
	}
	return false
}

func hasItem(list, wanted string) bool {
	return anyItem(list, func(item string) bool { return item == wanted })
}

// constraintText writes a constraint as Nomad's placement reports do.
func constraintText(c cluster.Constraint) string {
	parts := []string{c.Left, c.Operand, c.Right}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ")
}

var (
	patterns      memo[string, *regexp.Regexp]
	versionChecks memo[[3]string, bool]
)

// memo remembers the results of a pure function that is too slow to run for
// every node at every evaluation.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	const limit = 4096
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.values[key]
	if !ok {
		if m.values == nil || len(m.values) >= limit {
			m.values = map[K]V{}
		}
		value = compute()
		m.values[key] = value
	}
	return value
}
