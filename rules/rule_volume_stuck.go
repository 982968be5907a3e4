package rules

// VolumeStuck STUB
const VolumeStuck Rule = "volume-stuck"

var volumeStuckRule = Definition{
	Rule:      VolumeStuck,
	Title:     "volume stuck",
	newChecks: func(*diagnosis) checks { return checks{} },
}
