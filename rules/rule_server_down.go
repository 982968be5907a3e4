package rules

// ServerDown STUB
const ServerDown Rule = "server-down"

var serverDownRule = Definition{
	Rule:      ServerDown,
	Title:     "server down",
	newChecks: func(*diagnosis) checks { return checks{} },
}
