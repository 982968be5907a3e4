package rules

// NodeFlapping STUB
const NodeFlapping Rule = "node-flapping"

var nodeFlappingRule = Definition{
	Rule:      NodeFlapping,
	Title:     "node flapping",
	newChecks: func(*diagnosis) checks { return checks{} },
}
