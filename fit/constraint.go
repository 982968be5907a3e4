package fit

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"

	"drover/cluster"
	"drover/memo"
)

// targetValue is the value of one side of a constraint on a node.
type targetValue struct {
	text     string
	isSet    bool
	isUnread bool // it is one of the node's attributes, which have not been read
}

// resolveTarget looks up one side of a constraint: a literal, or a variable such
// as ${attr.kernel.name}.
func resolveTarget(target string, node *cluster.Node) targetValue {
	name, isVariable := strings.CutPrefix(target, "${")
	if !isVariable {
		return targetValue{text: target, isSet: true}
	}
	name = strings.TrimSuffix(name, "}")
	switch name {
	case "node.unique.id":
		return targetValue{text: node.ID, isSet: true}
	case "node.unique.name":
		return targetValue{text: node.Name, isSet: true}
	case "node.datacenter":
		return targetValue{text: node.Datacenter, isSet: true}
	case "node.class":
		return targetValue{text: node.Class, isSet: true}
	case "node.pool":
		return targetValue{text: node.Pool, isSet: node.Pool != ""}
	}
	if key, ok := strings.CutPrefix(name, "attr."); ok {
		text, isSet := node.Attributes[key]
		return targetValue{text: text, isSet: isSet, isUnread: !node.HasDetails}
	}
	if key, ok := strings.CutPrefix(name, "meta."); ok {
		text, isSet := node.Meta[key]
		return targetValue{text: text, isSet: isSet, isUnread: !node.HasDetails}
	}
	return targetValue{}
}

// meetsConstraint judges a constraint as Nomad's scheduler does.
func meetsConstraint(c cluster.Constraint, node *cluster.Node) cluster.Answer {
	left := resolveTarget(c.Left, node)
	right := resolveTarget(c.Right, node)
	if left.isUnread || right.isUnread {
		return cluster.CannotTell
	}
	return compareTexts(c.Operand, left, right)
}

func compareTexts(operand string, left, right targetValue) cluster.Answer {
	bothSet := left.isSet && right.isSet
	switch operand {
	case "=", "==", "is":
		return cluster.AnswerOf(bothSet && left.text == right.text)
	case "!=", "not":
		return cluster.AnswerOf(left.text != right.text)
	case "<", "<=", ">", ">=":
		return cluster.AnswerOf(bothSet && isInOrder(operand, left.text, right.text))
	case "is_set":
		return cluster.AnswerOf(left.isSet)
	case "is_not_set":
		return cluster.AnswerOf(!left.isSet)
	case "regexp":
		return cluster.AnswerOf(bothSet && matchesRegexp(left.text, right.text))
	case "version", "semver":
		check := versionCheck{have: left.text, operand: operand, want: right.text}
		return cluster.AnswerOf(bothSet && versionCache.Get(check, check.passes))
	case "set_contains", "set_contains_all":
		return cluster.AnswerOf(bothSet && containsAllItems(left.text, right.text))
	case "set_contains_any":
		return cluster.AnswerOf(bothSet && containsAnyItem(left.text, right.text))
	}
	return cluster.CannotTell
}

// satisfiesOperator reports whether the result of a Compare function is one that
// an operator such as ">=" accepts.
func satisfiesOperator(operator string, comparison int) bool {
	switch {
	case operator == "!=":
		return comparison != 0
	case comparison < 0:
		return strings.Contains(operator, "<")
	case comparison > 0:
		return strings.Contains(operator, ">")
	}
	return strings.Contains(operator, "=")
}

// isInOrder compares numbers as numbers, and anything else as text.
func isInOrder(operator, left, right string) bool {
	i, errI := strconv.ParseInt(left, 10, 64)
	j, errJ := strconv.ParseInt(right, 10, 64)
	if errI == nil && errJ == nil {
		return satisfiesOperator(operator, cmp.Compare(i, j))
	}
	x, errX := strconv.ParseFloat(left, 64)
	y, errY := strconv.ParseFloat(right, 64)
	if errX == nil && errY == nil {
		return !math.IsNaN(x) && !math.IsNaN(y) && satisfiesOperator(operator, cmp.Compare(x, y))
	}
	return satisfiesOperator(operator, strings.Compare(left, right))
}

var (
	regexpCache  memo.Cache[string, *regexp.Regexp]
	versionCache memo.Cache[versionCheck, bool]
)

// matchesRegexp is false for a pattern that does not compile.
func matchesRegexp(text, pattern string) bool {
	compiled := regexpCache.Get(pattern, func() *regexp.Regexp {
		compiled, _ := regexp.Compile(pattern)
		return compiled
	})
	return compiled != nil && compiled.MatchString(text)
}

// versionCheck is a "version" or "semver" constraint with both sides resolved.
type versionCheck struct {
	have    string
	operand string
	want    string
}

func (c versionCheck) passes() bool {
	have, err := version.NewVersion(c.have)
	if err != nil {
		return false
	}
	if c.operand == "version" {
		constraints, err := version.NewConstraint(c.want)
		return err == nil && constraints.Check(have)
	}
	// Unlike "version", "semver" orders a pre-release like any other version.
	for term := range strings.SplitSeq(c.want, ",") {
		term = strings.TrimSpace(term)
		number := strings.TrimLeft(term, "<>=! ")
		operator := strings.TrimSpace(strings.TrimSuffix(term, number))
		bound, err := version.NewSemver(number)
		if err != nil || !satisfiesOperator(cmp.Or(operator, "="), have.Compare(bound)) {
			return false
		}
	}
	return true
}

// containsAllItems takes two comma-separated lists.
func containsAllItems(list, wanted string) bool {
	for item := range strings.SplitSeq(wanted, ",") {
		if !containsItem(list, strings.TrimSpace(item)) {
			return false
		}
	}
	return true
}

// containsAnyItem takes two comma-separated lists.
func containsAnyItem(list, wanted string) bool {
	for item := range strings.SplitSeq(wanted, ",") {
		if containsItem(list, strings.TrimSpace(item)) {
			return true
		}
	}
	return false
}

func containsItem(list, wanted string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(item) == wanted {
			return true
		}
	}
	return false
}
