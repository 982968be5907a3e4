package rules

// BatchFailed STUB
const BatchFailed Rule = "batch-failed"

var batchFailedRule = Definition{
	Rule:      BatchFailed,
	Title:     "batch failed",
	newChecks: func(*diagnosis) checks { return checks{} },
}
