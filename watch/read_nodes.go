package watch

import (
	"time"

	"drover/cluster"
	"drover/poller"
)

// pollNodes runs the poller, which reads what only nodes and Consul know.
func (s *session) pollNodes(report uncheckedReporter) {
	if s.options.Poller == nil {
		report()
		return
	}
	s.options.Poller.Run(s.ctx, poller.Session{
		Client:    s.client,
		Latest:    s.Latest,
		Write:     func(write func(*cluster.Builder)) { s.post(func() { write(s.store.Builder) }) },
		Report:    report,
		ReadsOnce: s.readsOnce,
		LoadTime:  time.Since(s.startedAt),
	})
}

// SetFocus names what is on screen, whose checks and usage are read before
// any others. It does not block, and any goroutine may call it.
func (m *Mirror) SetFocus(focus cluster.Focus) {
	if m.options.Poller != nil {
		m.options.Poller.SetFocus(focus)
	}
}
