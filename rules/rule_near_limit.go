package rules

// NearLimit STUB
const NearLimit Rule = "near-limit"

var nearLimitRule = Definition{
	Rule:      NearLimit,
	Title:     "near limit",
	newChecks: func(*diagnosis) checks { return checks{} },
}
