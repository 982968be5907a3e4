package watch

// STUB
func (s *session) readJobHistories(report uncheckedReporter) { report() }
