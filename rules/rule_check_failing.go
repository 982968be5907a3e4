package rules

// CheckFailing STUB
const CheckFailing Rule = "check-failing"

var checkFailingRule = Definition{
	Rule:      CheckFailing,
	Title:     "check failing",
	newChecks: func(*diagnosis) checks { return checks{} },
}
