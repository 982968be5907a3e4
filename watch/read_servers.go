package watch

// STUB
func (s *session) pollServers(report uncheckedReporter) { report() }
