package rules

// NodeFailing STUB
const NodeFailing Rule = "node-failing"

var nodeFailingRule = Definition{
	Rule:      NodeFailing,
	Title:     "node failing",
	newChecks: func(*diagnosis) checks { return checks{} },
}
