package fit

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode"

	"drover/cluster"
)

// deviceIDsVariable chooses single devices, whose IDs a snapshot does not keep.
const deviceIDsVariable = "${device.ids}"

// meetsDeviceConstraint differs from meetsConstraint in that values have types and units.
func meetsDeviceConstraint(c cluster.Constraint, device *cluster.NodeDevice) cluster.Answer {
	if c.Left == deviceIDsVariable || c.Right == deviceIDsVariable {
		return cluster.CannotTell
	}
	left, isLeftSet := resolveDeviceTarget(c.Left, device)
	right, isRightSet := resolveDeviceTarget(c.Right, device)
	comparison, isComparable := compareAttributes(left, right)
	switch c.Operand {
	case "is_set":
		return cluster.AnswerOf(isLeftSet)
	case "is_not_set":
		return cluster.AnswerOf(!isLeftSet)
	case "!=", "not":
		return cluster.AnswerOf(isLeftSet != isRightSet || (isComparable && comparison != 0))
	case "=", "==", "is":
		return cluster.AnswerOf(isComparable && comparison == 0)
	case "<", "<=", ">", ">=":
		return cluster.AnswerOf(isComparable && satisfiesOperator(c.Operand, comparison))
	}
	leftText, isLeftText := left.Value.(string)
	rightText, isRightText := right.Value.(string)
	if number, ok := left.Value.(float64); ok && (c.Operand == "version" || c.Operand == "semver") && number == math.Trunc(number) {
		leftText = strconv.Itoa(int(number))
		isLeftText = true
	}
	return compareTexts(c.Operand, targetValue{text: leftText, isSet: isLeftText}, targetValue{text: rightText, isSet: isRightText})
}

func resolveDeviceTarget(target string, device *cluster.NodeDevice) (value cluster.DeviceAttribute, isSet bool) {
	if !strings.HasPrefix(target, "${") {
		return parseAttribute(target), true
	}
	vendor, typeAndModel, _ := strings.Cut(device.Name, "/")
	deviceType, model, _ := strings.Cut(typeAndModel, "/")
	switch target {
	case "${device.vendor}":
		return cluster.DeviceAttribute{Value: vendor}, true
	case "${device.type}":
		return cluster.DeviceAttribute{Value: deviceType}, true
	case "${device.model}":
		return cluster.DeviceAttribute{Value: model}, true
	}
	if key, ok := strings.CutPrefix(target, "${device.attr."); ok {
		value, isSet = device.Attributes[strings.TrimSuffix(key, "}")]
	}
	return value, isSet
}

// parseAttribute reads a literal such as "16 GiB", "true" or "tesla".
func parseAttribute(text string) cluster.DeviceAttribute {
	digits := strings.TrimRightFunc(text, func(r rune) bool { return unicode.IsLetter(r) || r == '/' })
	unit := text[len(digits):]
	if quantity, _ := parseUnit(unit); unit == "" || quantity != "" {
		number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err == nil {
			return cluster.DeviceAttribute{Value: number, Unit: unit}
		}
	}
	if isTrue, err := strconv.ParseBool(text); err == nil {
		return cluster.DeviceAttribute{Value: isTrue}
	}
	return cluster.DeviceAttribute{Value: text}
}

var unitPrefixes = map[string]float64{
	"": 1, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
}

// parseUnit splits a unit such as MiB into B and its factor. Anything else has no quantity.
func parseUnit(unit string) (quantity string, factor float64) {
	for _, quantity := range []string{"B", "B/s", "Hz", "W"} {
		prefix, hasQuantity := strings.CutSuffix(unit, quantity)
		// Nomad knows no bytes or hertz without a prefix.
		if hasQuantity && unitPrefixes[prefix] > 0 && (prefix != "" || quantity == "W") {
			return quantity, unitPrefixes[prefix]
		}
	}
	return "", 1
}

// compareAttributes can compare two values of one type and quantity.
func compareAttributes(left, right cluster.DeviceAttribute) (comparison int, isComparable bool) {
	switch x := left.Value.(type) {
	case string:
		y, ok := right.Value.(string)
		return strings.Compare(x, y), ok
	case bool:
		y, ok := right.Value.(bool)
		if x == y {
			return 0, ok
		}
		return 1, ok
	case float64:
		y, ok := right.Value.(float64)
		leftQuantity, leftFactor := parseUnit(left.Unit)
		rightQuantity, rightFactor := parseUnit(right.Unit)
		return cmp.Compare(x*leftFactor, y*rightFactor), ok && leftQuantity == rightQuantity
	}
	return 0, false
}
