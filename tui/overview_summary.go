package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/overview"
	"drover/rules"
)

// After a summary, the next waits for this many times as long as it took, and for a second at least.
const summaryPauseFactor = 100

// summaryBuilder keeps the panels' summary up to date, off the UI goroutine. A change in the
// findings does not wait, so that no panel calls a service well under a problem about it.
type summaryBuilder struct {
	key   overviewKey
	value *overview.Summary // nil until there is one for the key

	// These are of the latest summary that was begun.
	serial      uint64
	revision    uint64
	findings    []*rules.Finding
	isRunning   bool
	pausedUntil time.Time
}

type summaryMsg struct {
	serial  uint64
	summary *overview.Summary
	took    time.Duration
}

func (b *summaryBuilder) update(m *model, msg tea.Msg, key overviewKey) tea.Cmd {
	if key != b.key {
		*b = summaryBuilder{key: key, serial: b.serial + 1}
	}
	if built, ok := msg.(summaryMsg); ok && built.serial == b.serial {
		b.value = built.summary
		b.isRunning = false
		b.pausedUntil = m.clock().Add(max(summaryPauseFactor*built.took, time.Second))
	}
	if !b.isDue(m) {
		return nil
	}
	snap := m.snap
	findings := m.diagnosis.result.Findings
	b.serial++
	b.revision = snap.Revision
	b.findings = findings
	b.isRunning = true
	serial := b.serial
	return func() tea.Msg {
		began := time.Now()
		summary := overview.Summarize(snap, findings)
		return summaryMsg{serial: serial, summary: summary, took: time.Since(began)}
	}
}

func (b *summaryBuilder) isDue(m *model) bool {
	d := &m.diagnosis
	hasFindings := d.reportCount > 0 && d.namespace == m.snap.Scope && m.snap.Connection.State != cluster.Connecting
	switch {
	case !b.key.isInView || b.isRunning || !hasFindings:
		return false
	case b.value == nil || !slices.EqualFunc(b.findings, d.result.Findings, isSameRow):
		return true
	}
	return b.revision != m.snap.Revision && !m.clock().Before(b.pausedUntil)
}

func isSameRow(a, b *rules.Finding) bool {
	return a.ID == b.ID && a.Severity == b.Severity && slices.EqualFunc(a.Related, b.Related, isSameRow)
}
