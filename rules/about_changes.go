package rules

// addRecentChanges says, in each finding that began soon after a change, what changed. STUB
func (d *diagnosis) addRecentChanges() {}
