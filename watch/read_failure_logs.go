package watch

// STUB
func (s *session) readFailureLogs(report uncheckedReporter) { report() }
