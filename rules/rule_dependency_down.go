package rules

// DependencyDown STUB
const DependencyDown Rule = "dependency-down"

var dependencyDownRule = Definition{
	Rule:      DependencyDown,
	Title:     "dependency down",
	newChecks: func(*diagnosis) checks { return checks{} },
}
