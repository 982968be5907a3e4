package watch

// STUB
func (s *session) pollNodes(report uncheckedReporter) { report() }
