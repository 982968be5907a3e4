package watch

// STUB
func (s *session) pollStorage(report uncheckedReporter) { report() }
