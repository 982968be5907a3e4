package postmortem

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/rules"
)

// relapseWindow is how soon trouble must return to count as the same incident.
const relapseWindow = time.Minute

// incidentTracker turns the results of successive moments into incidents.
type incidentTracker struct {
	all []*Incident
	// recent are those that are open, or that a relapse could still open again.
	recent []*Incident
	// serving has the counts of jobs whose finding was only info. The fewest copies often
	// serve before the grace has passed.
	serving     map[cluster.JobKey][]servingSpell
	lastInSight *time.Time
}

func (t *incidentTracker) update(snap *cluster.Snapshot, result rules.Result, at time.Time) {
	t.recent = slices.DeleteFunc(t.recent, func(i *Incident) bool { return i.End != nil && at.Sub(*i.End) > relapseWindow })
	isInSight := snap.Connection.IsCurrent() && len(snap.Loading)+len(snap.FailedReads) == 0
	if isInSight {
		t.lastInSight = new(wholeSecond(at))
	}
	isOpen := map[*Incident]bool{}
	for _, row := range result.Findings {
		// Old data says nothing new, but for the servers' own state.
		if row.IsRecovering || !snap.Connection.IsCurrent() && row.Rule != rules.ServerDown {
			continue
		}
		t.noteServing(snap, row, at)
		for _, incident := range t.take(snap, row, at) {
			isOpen[incident] = true
		}
	}
	for _, incident := range t.recent {
		if isInSight && !snap.HasPendingReads() && incident.End == nil && !isOpen[incident] {
			incident.End = new(wholeSecond(at))
		}
	}
}

// take gives a row to its incidents, and returns those that it keeps open. There are
// several where separate rows have come to be explained by one.
func (t *incidentTracker) take(snap *cluster.Snapshot, row *rules.Finding, at time.Time) []*Incident {
	incidents := slices.DeleteFunc(slices.Clone(t.recent), func(i *Incident) bool { return !i.isAbout(row) })
	if len(incidents) > 1 {
		// One that has ended is opened again only if it is the row's first.
		hasEnded := func(i *Incident) bool { return i.End != nil }
		incidents = slices.Concat(incidents[:1], slices.DeleteFunc(incidents[1:], hasEnded))
	}
	if row.Severity < rules.Warning {
		// A recorder that has just started waits anew before it ranks what it finds.
		if row.IsWithinWait && row.IsSinceFirstLook {
			return incidents
		}
		return nil
	}
	if len(incidents) == 0 {
		incidents = []*Incident{newIncident(row)}
		t.recent = append(t.recent, incidents[0])
		t.all = append(t.all, incidents[0])
	}
	for _, incident := range incidents {
		incident.update(snap, row, at)
	}
	return incidents
}

func newIncident(row *rules.Finding) *Incident {
	return &Incident{
		ID: row.ID, Subject: row.Subject, Start: row.Since, IsStartUnknown: row.IsSinceFirstLook,
		Serving: []Serving{}, findingIDs: map[string]bool{},
	}
}

func (i *Incident) isAbout(row *rules.Finding) bool {
	isKnown := func(f *rules.Finding) bool { return i.findingIDs[f.ID] }
	return i.findingIDs[row.RowKey()] || slices.ContainsFunc(slices.Collect(row.All()), isKnown)
}

func (i *Incident) update(snap *cluster.Snapshot, row *rules.Finding, at time.Time) {
	i.End = nil
	i.LastSeen = wholeSecond(at)
	i.findingIDs[row.RowKey()] = true
	i.Latest = Latest{Subject: row.Subject, Summary: row.Summary, Fix: row.Fix.Summary}
	last := len(i.Stages) - 1
	if last < 0 || i.Stages[last].Rule != row.Rule || i.Stages[last].Severity != row.Severity {
		i.Stages = append(i.Stages, Stage{Time: i.LastSeen, Severity: row.Severity, Rule: row.Rule, Summary: row.Summary})
	}
	hasFewerServing := false
	for f := range row.All() {
		i.findingIDs[f.ID] = true
		i.addNodes(snap, f)
		if job := snap.Job(f.Job); job != nil && i.addJob(snap, job) {
			hasFewerServing = true
		}
	}
	// The first explanation is nearest to the cause. A later one may describe the cure under way.
	namesChange := slices.ContainsFunc(row.Causes, rules.Cause.NamesChange)
	if row.Severity > i.Severity || row.Severity == i.Severity && (hasFewerServing || namesChange && !i.namesChange) {
		i.namesChange = namesChange
		i.Severity = row.Severity
		i.Rule = row.Rule
		i.Subject = row.Subject
		i.Owner = row.Owner(snap)
		i.Summary = row.Summary
		i.Fix = row.Fix.Summary
		i.Causes = []string{}
		for _, cause := range row.Causes {
			i.Causes = append(i.Causes, cause.Text)
		}
	}
}

func (i *Incident) addNodes(snap *cluster.Snapshot, f *rules.Finding) {
	ids := []string{f.NodeID}
	for _, id := range f.AllocIDs {
		if a := snap.Alloc(id); a != nil {
			ids = append(ids, a.NodeID)
		}
	}
	for _, id := range ids {
		if id != "" && !slices.Contains(i.nodeIDs, id) {
			i.nodeIDs = append(i.nodeIDs, id)
		}
	}
}

// addJob reports whether fewer of the job's copies may serve than ever in this incident.
func (i *Incident) addJob(snap *cluster.Snapshot, job *cluster.Job) (isNewLow bool) {
	if !slices.Contains(i.jobs, job.Key()) {
		i.jobs = append(i.jobs, job.Key())
	}
	now, ok := countServing(snap, job, i.LastSeen)
	return ok && i.addServing(now)
}

func (i *Incident) addServing(now Serving) (isNewLow bool) {
	known := slices.IndexFunc(i.Serving, func(s Serving) bool { return s.Job == now.Job })
	switch {
	case known < 0:
		i.Serving = append(i.Serving, now)
	case now.isLowerThan(i.Serving[known]):
		i.Serving[known] = now
	default:
		return false
	}
	return true
}

// allowForGaps marks an end that nobody saw.
func (i *Incident) allowForGaps(overview *history.Overview) {
	if i.End == nil {
		return
	}
	unseen := history.Span{From: i.LastSeen, To: i.End.Add(time.Second)}
	i.IsEndUnknown = slices.ContainsFunc(overview.Gaps, func(gap history.Gap) bool { return overlap(gap.Span, unseen) })
}
