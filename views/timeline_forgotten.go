package views

import (
	"slices"

	"drover/cluster"
)

// maxForgottenEvents is how many events of what Nomad no longer has a timeline shows.
const maxForgottenEvents = 300

// addForgotten adds to a job's or a node's timeline the events of what Nomad no longer
// has, and the gaps in which drover could have missed more of them.
func (t *timeline) addForgotten(source TimelineSource) {
	var forgotten, gaps []*cluster.Event
	for _, e := range t.frame.Snap.Events() {
		belongs := e.Job == source.Job
		if source.Node != nil {
			belongs = e.NodeID == source.Node.ID && e.Subject.Kind == cluster.KindAlloc
		}
		if e.Subject.Kind == cluster.KindCluster {
			gaps = append(gaps, e)
		} else if belongs && isForgotten(t.frame.Snap, e.Subject) {
			forgotten = append(forgotten, e)
		}
	}
	if len(forgotten) > maxForgottenEvents {
		t.notes = append(t.notes, "Of what Nomad has collected, this covers only the newest events.")
		forgotten = forgotten[len(forgotten)-maxForgottenEvents:]
	}
	for _, e := range forgotten {
		who := string(e.Subject.Kind)
		if e.Subject.Kind == cluster.KindAlloc {
			who = e.Subject.ShownName()
		}
		t.add(e.Time, who+" "+cluster.ShortID(e.Subject.ID), Join(t.frame.eventText(e), dimmed(" (since collected)")))
	}
	for _, gap := range gaps {
		if slices.ContainsFunc(t.entries, func(entry timelineEntry) bool { return entry.at.Before(gap.Time) }) {
			t.add(gap.Time, gap.Subject.Name, t.frame.eventText(gap))
		}
	}
}

func isForgotten(snap *cluster.Snapshot, subject cluster.Subject) bool {
	switch subject.Kind {
	case cluster.KindAlloc:
		return snap.Alloc(subject.ID) == nil
	case cluster.KindEval:
		return snap.Eval(subject.ID) == nil
	case cluster.KindDeployment:
		return snap.Deployment(subject.ID) == nil
	default:
		return false
	}
}
