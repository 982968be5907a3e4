package webhook

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"drover/cluster"
	"drover/monitor"
	"drover/rules"
)

// restoredWait is how long after a restart, with the cluster in sight, an alert may go
// unseen before it is called cleared. A large cluster's checks are read in turn.
const restoredWait = time.Minute

// announcer decides what to post. Only a warning or a critical finding is worth a message.
type announcer struct {
	clusterName string
	announced
	// alertIDs are by the ID under which this run's monitor reports a row. An alert that
	// is in none of them is from before the restart.
	alertIDs map[string]string
	// rowStarts are by the same IDs. A change's Duration counts from them.
	rowStarts    map[string]time.Time
	inSightSince time.Time
	hasReport    bool
}

func newAnnouncer(clusterName string, restored announced) *announcer {
	return &announcer{clusterName: clusterName, announced: restored, alertIDs: map[string]string{}, rowStarts: map[string]time.Time{}}
}

// update takes each report in turn.
func (a *announcer) update(report monitor.Report) []*message {
	var messages []*message
	add := func(m *message) {
		if m == nil {
			return
		}
		m.Time = report.Now.UTC().Truncate(time.Second)
		m.Cluster = a.clusterName
		m.setText()
		a.apply(m)
		messages = append(messages, m)
	}
	add(a.sightMessage(report))
	for _, change := range report.Changes {
		add(a.changeMessage(report, change))
	}
	for _, id := range a.restoredAndOver(report) {
		add(clearedMessage(a.Alerts[id], a.inSightSince))
	}
	return messages
}

func (a *announcer) sightMessage(report monitor.Report) *message {
	isNews := report.IncompleteChanged || !a.hasReport
	a.hasReport = true
	m := &message{Event: blind, sight: seesPart}
	for _, gap := range report.Result.Incomplete {
		m.Incomplete = append(m.Incomplete, cluster.Clean(gap))
	}
	if len(m.Incomplete) == 0 {
		m = &message{Event: seeing, sight: seesAll}
	} else if !report.Snapshot.Connection.IsCurrent() {
		m.sight = seesNothing
	}
	if !isNews || m.sight == a.Sight {
		return nil
	}
	return m
}

func (a *announcer) changeMessage(report monitor.Report, change rules.Change) *message {
	f := change.Finding
	if change.Kind == rules.Updated {
		return nil
	}
	end := report.Now
	switch change.Kind {
	case rules.Opened:
		a.rowStarts[f.ID] = f.Since
	case rules.Cleared:
		// It is reported only once it has stayed away for a while.
		end = a.rowStarts[f.ID].Add(change.Duration)
		delete(a.rowStarts, f.ID)
	}
	known, isKnown := a.Alerts[a.alertIDs[f.ID]]
	if change.Kind == rules.Cleared || f.Severity < rules.Warning {
		delete(a.alertIDs, f.ID)
		if !isKnown {
			return nil
		}
		return clearedMessage(known, end)
	}
	if !isKnown {
		known, isKnown = a.findRestored(f)
	}
	m := &message{Event: opened, Summary: f.Summary, Fix: f.Fix.Summary}
	m.alert = &alert{
		ID: f.ID, Rule: f.Rule, Severity: f.Severity, Subject: f.Subject, Since: f.Since,
		Owner: f.Owner(report.Snapshot), Row: f.RowKey(),
	}
	if isKnown {
		m.Event = worsened
		m.ID = known.ID
		m.Since = known.Since
	}
	a.alertIDs[f.ID] = m.ID
	if isKnown && f.Severity <= known.Severity {
		return nil
	}
	return m
}

func clearedMessage(was alert, at time.Time) *message {
	return &message{Event: cleared, alert: &was, LastedSeconds: new(int64(max(at.Sub(was.Since), 0).Seconds()))}
}

// restored lists the alerts from before the restart that no row has taken up.
func (a *announcer) restored() []alert {
	alerts := maps.Clone(a.Alerts)
	for _, id := range a.alertIDs {
		delete(alerts, id)
	}
	return slices.SortedFunc(maps.Values(alerts), func(x, y alert) int { return cmp.Compare(x.ID, y.ID) })
}

func (a *announcer) findRestored(row *rules.Finding) (alert, bool) {
	for _, restored := range a.restored() {
		if restored.isAbout(row) {
			return restored, true
		}
	}
	return alert{}, false
}

func (a *alert) isAbout(row *rules.Finding) bool {
	hasID := func(f *rules.Finding) bool { return f.ID == a.ID }
	return row.RowKey() == a.Row || slices.ContainsFunc(slices.Collect(row.All()), hasID)
}

// restoredAndOver lists the IDs of the alerts whose trouble ended while drover was not running.
func (a *announcer) restoredAndOver(report monitor.Report) []string {
	snap := report.Snapshot
	if !snap.Connection.IsCurrent() || len(snap.Loading)+len(snap.FailedReads) > 0 || snap.HasPendingReads() {
		a.inSightSince = time.Time{}
		return nil
	}
	if a.inSightSince.IsZero() {
		a.inSightSince = report.Now
	}
	if report.Now.Sub(a.inSightSince) < restoredWait {
		return nil
	}
	var ids []string
	for _, restored := range a.restored() {
		mayGoOn := func(row *rules.Finding) bool {
			return restored.isAbout(row) && (row.IsWithinWait || row.Severity > rules.Info)
		}
		if !slices.ContainsFunc(report.Result.Findings, mayGoOn) {
			ids = append(ids, restored.ID)
		}
	}
	return ids
}
