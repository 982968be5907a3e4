package views

import (
	"slices"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/theme"
)

// addAuditRecords adds what drover itself did to the subject of the timeline.
func (t *timeline) addAuditRecords(source TimelineSource) {
	const who = "drover"
	snap := t.frame.Snap
	isLater := func(at time.Time) bool { return t.frame.IsPast && at.After(t.frame.Now) }
	for _, record := range source.AuditRecords {
		isRelevant := func(target cluster.Subject) bool { return source.isAffectedBy(t.frame, record, target) }
		if isLater(record.Started) || !slices.ContainsFunc(record.Subjects, isRelevant) {
			continue
		}
		request := Plain(record.User+": ").Add(theme.Bold, record.Title)
		if record.Message != "" {
			request = request.Add(theme.Plain, ` ("`+record.Message+`")`)
		}
		// The audit log's times are on this machine's clock.
		t.add(snap.ServerTime(record.Started), who, request)
		if record.Ended.IsZero() || isLater(record.Ended) {
			continue
		}
		tone := theme.Warning
		if record.Outcome == actions.Verified {
			tone = theme.Good
		}
		outcome := Text(tone, record.Summary)
		for _, verdict := range record.Verdicts {
			if isRelevant(cluster.Subject(verdict.Target)) {
				outcome = outcome.Add(theme.Plain, " "+verdict.String()+".")
			}
		}
		t.add(snap.ServerTime(record.Ended), who, outcome)
	}
}

// isAffectedBy reports whether an action on one of its targets belongs in the timeline.
func (s TimelineSource) isAffectedBy(f Frame, record actions.AuditRecord, target cluster.Subject) bool {
	snap := f.Snap
	if a := s.Alloc; a != nil {
		isInLifetime := record.Started.After(a.Created) && (!a.IsTerminal() || record.Started.Before(a.Modified))
		return target.ID == a.ID || target.ID == a.NodeID && isInLifetime
	}
	targetAlloc := snap.Alloc(target.ID)
	if s.Node != nil {
		return target.ID == s.Node.ID || targetAlloc != nil && targetAlloc.NodeID == s.Node.ID
	}
	// Unlike an ID, a job's name may also exist in another cluster.
	isSameCluster := record.Cluster == snap.Connection.Address && record.MayBeOn(f.Cluster.Name, snap.Connection.Region)
	if target == s.Job.Subject() && isSameCluster {
		return true
	}
	if targetAlloc != nil && targetAlloc.JobKey() == s.Job {
		return true
	}
	return slices.ContainsFunc(snap.JobDeployments(s.Job), func(d *cluster.Deployment) bool { return d.ID == target.ID })
}
