package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/monitor"
	"drover/rules"
	"drover/views"
)

// A finding that has cleared stays under the list of problems for a while.
const (
	maxClearedShown = 2
	clearedShownFor = 2 * time.Minute
)

// diagnosis is what the dashboard keeps of the monitor's reports.
type diagnosis struct {
	result      rules.Result
	counts      views.Counts
	namespace   string // that result and counts are about
	revision    uint64 // of the snapshot that they come from
	reportCount uint64 // how many have come
	// hasLoaded is set once a report has come from fully loaded data.
	hasLoaded bool
	// hasPendingReads means that result was made before the first look at health checks.
	hasPendingReads bool
	// recentlyCleared is the latest few findings that cleared, newest first.
	recentlyCleared []rules.Change
}

// reportMsg carries a report, with the header's counts for the same snapshot.
type reportMsg struct {
	monitor.Report
	counts views.Counts
}

// awaitReport runs the rules off the UI goroutine. Only one is under way at a time.
func (m *model) awaitReport() tea.Cmd {
	ctx := m.ctx
	reports := m.monitor
	onReport := m.onReport
	previous := m.live.diagnosis
	return func() tea.Msg {
		report, err := reports.Next(ctx)
		if err != nil {
			return nil
		}
		if onReport != nil {
			onReport(report)
		}
		snap := report.Snapshot
		if previous.reportCount > 0 && previous.revision == snap.Revision && previous.namespace == snap.Scope {
			return reportMsg{Report: report, counts: previous.counts}
		}
		return reportMsg{Report: report, counts: views.Count(snap)}
	}
}

// monitorPace gives the rules more time while their findings are in view.
func (m *model) monitorPace() monitor.Pace {
	switch m.topPane().(type) {
	case *list[*rules.Finding], *overviewPane:
		if m.past == nil {
			return monitor.Foreground
		}
	}
	return monitor.Background
}

// applyReport takes in a live report, and rings the bell if something has become critical.
func (m *model) applyReport(report reportMsg) tea.Cmd {
	d := &m.live.diagnosis
	snap := report.Snapshot
	var bell tea.Cmd
	// What was wrong before drover started is on its first screen anyway.
	if d.hasLoaded && slices.ContainsFunc(report.Changes, rules.Change.BecameCritical) {
		bell = tea.Raw("\a")
	}
	for _, change := range report.Changes {
		m.ownEvents.addChange(snap, change)
	}
	d.result = report.Result
	d.counts = report.counts
	d.namespace = snap.Scope
	d.revision = snap.Revision
	d.hasPendingReads = snap.HasPendingReads()
	d.reportCount++
	if snap.Connection.State != cluster.Connecting && len(snap.Loading) == 0 && !d.hasPendingReads {
		d.hasLoaded = true
	}
	d.updateCleared(report.Changes)
	if m.past == nil {
		m.diagnosis = *d
	}
	return bell
}

func (d *diagnosis) updateCleared(changes []rules.Change) {
	for _, change := range changes {
		noteworthy := change.PreviousSeverity > rules.Info || change.Finding.Subject.Kind == cluster.KindNode
		if change.Kind == rules.Cleared && noteworthy {
			older := d.recentlyCleared[:min(len(d.recentlyCleared), maxClearedShown-1)]
			d.recentlyCleared = append([]rules.Change{change}, older...)
		}
	}
	d.recentlyCleared = slices.DeleteFunc(d.recentlyCleared, func(c rules.Change) bool {
		reopened := d.result.Find(c.Finding.ID) != nil
		return reopened || d.result.At.Sub(c.Time) > clearedShownFor
	})
}

// selectedFinding is the selected row of a list of problems, or nil.
func (m *model) selectedFinding() *rules.Finding {
	p := m.topPane()
	if detail, ok := p.(*detailPane); ok {
		p = detail.list
	}
	if findings, ok := p.(*list[*rules.Finding]); ok {
		finding, _ := findings.selectedRow()
		return finding
	}
	return nil
}

func (m *model) whyNoMute() string {
	f := m.selectedFinding()
	switch {
	case !m.isLive():
		return m.whyNotLive("Muting is")
	case f == nil:
		return "Only a problem can be muted."
	case f.HiddenBy != "" && f.HiddenBy != rules.MutedByOperator:
		return "This is hidden by " + f.HiddenBy + ", so it cannot be unmuted here."
	}
	return ""
}

func (m *model) toggleMute() tea.Cmd {
	f := m.selectedFinding()
	name := f.Title() + " " + f.Name()
	if f.HiddenBy == "" {
		m.ruleOptions.Muted = m.ruleOptions.Muted.With(f)
		m.showMessage("Muted " + name + " until it gets worse. Press a to show what is hidden, and m there to unmute.")
	} else {
		m.ruleOptions.Muted = m.ruleOptions.Muted.Without(f)
		m.showMessage("Unmuted " + name + ".")
	}
	m.monitor.SetOptions(m.ruleOptions)
	return nil
}
