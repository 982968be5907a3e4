package rules

// CopiesTogether STUB
const CopiesTogether Rule = "copies-together"

var copiesTogetherRule = Definition{
	Rule:      CopiesTogether,
	Title:     "copies together",
	newChecks: func(*diagnosis) checks { return checks{} },
}
