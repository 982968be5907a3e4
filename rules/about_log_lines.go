package rules

// quoteLogLines adds to each finding about a failed task the line of its log that tells most. STUB
func (d *diagnosis) quoteLogLines() {}
