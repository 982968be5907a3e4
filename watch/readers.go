package watch

import (
	"slices"

	"drover/cluster"
)

// A reader reads something that no list or event gives, such as health checks. What
// it cannot read is unchecked, and never makes the snapshot incomplete.
type reader struct {
	// what names it in Status.Unchecked until its first report.
	what string
	// run has a goroutine of its own, from when the details have loaded until the
	// session ends. It looks at s.Latest() and writes through s.post. It must call
	// report within a few seconds, even with nothing to say, since check waits for that.
	run func(s *session, report uncheckedReporter)
}

// An uncheckedReporter replaces all that one reader has said is unchecked.
type uncheckedReporter func(...cluster.Unchecked)

// readers are in the order in which Status.Unchecked lists their entries.
var readers = []reader{
	{what: "health checks", run: (*session).pollNodes},
	{what: "servers", run: (*session).pollServers},
	{what: storageReaderName, run: (*session).pollStorage},
	{what: "closed nodes", run: (*session).pollClosedNodes},
	{what: "job versions", run: (*session).readJobHistories},
	{what: "failed tasks' logs", run: (*session).readFailureLogs},
}

// markReadersPending is called before a session's first snapshot.
func (s *session) markReadersPending() {
	s.uncheckedByReader = make([][]cluster.Unchecked, len(readers))
	for i, r := range readers {
		s.uncheckedByReader[i] = []cluster.Unchecked{{What: r.what, Why: "still reading", IsPending: true}}
	}
	s.store.Unchecked = slices.Concat(s.uncheckedByReader...)
}

// startReadersOnceLoaded starts them when the latest snapshot has its job specs and
// task states, from which they choose what to read.
func (s *session) startReadersOnceLoaded() {
	if s.hasStartedReaders || len(s.store.Loading) > 0 {
		return
	}
	s.hasStartedReaders = true
	for i, r := range readers {
		report := func(unchecked ...cluster.Unchecked) {
			s.post(func() {
				isFirst := slices.ContainsFunc(s.uncheckedByReader[i], func(u cluster.Unchecked) bool { return u.IsPending })
				s.hasNewFirstReport = s.hasNewFirstReport || isFirst
				s.uncheckedByReader[i] = unchecked
				s.store.Unchecked = slices.Concat(s.uncheckedByReader...)
			})
		}
		s.spawn(func() { r.run(s, report) })
	}
}
