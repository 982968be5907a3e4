package postmortem

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"drover/cluster"
)

// The events that count as being around an incident.
const (
	changesBefore = 30 * time.Minute
	changesAfter  = 5 * time.Second
	// Of more than maxChanges, those nearest to its start and its end are kept.
	maxChanges = 20
)

// eventKey tells an event from the others, also across recordings.
type eventKey struct {
	subject cluster.Subject
	text    string
	second  int64
}

// collectEvents reads from the newest back to the first that it knows.
func (b *builder) collectEvents(snap *cluster.Snapshot) {
	for _, e := range slices.Backward(snap.Events()) {
		kind := e.Subject.Kind
		if kind != cluster.KindJob && kind != cluster.KindNode && kind != cluster.KindDeployment {
			continue
		}
		key := eventKey{subject: e.Subject, text: e.Text, second: e.Time.Unix()}
		if b.events[key] == e {
			return
		}
		b.events[key] = e
	}
}

func (b *builder) sortedEvents() []*cluster.Event {
	return slices.SortedFunc(maps.Values(b.events), func(x, y *cluster.Event) int {
		return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.Seq, y.Seq))
	})
}

// changesAround keeps the events of an incident's jobs, and of the nodes that it touched.
func changesAround(incident *Incident, events []*cluster.Event) []Change {
	changes := []Change{}
	for _, e := range events {
		isAround := e.Time.After(incident.Start.Add(-changesBefore)) && (incident.End == nil || e.Time.Before(incident.End.Add(changesAfter)))
		isOfNode := e.Subject.Kind == cluster.KindNode && slices.Contains(incident.nodeIDs, e.Subject.ID)
		if !isAround || !isOfNode && !slices.Contains(incident.jobs, e.Job) {
			continue
		}
		name := e.Subject.Name
		if !isOfNode {
			name = e.Job.String()
		}
		changes = append(changes, Change{
			Time: wholeSecond(e.Time), Subject: cluster.Clean(string(e.Subject.Kind) + " " + name), Text: cluster.Clean(e.Text),
		})
	}
	before := slices.IndexFunc(changes, func(c Change) bool { return c.Time.After(incident.Start) })
	if before < 0 {
		before = len(changes)
	}
	changes = changes[max(0, before-maxChanges/4):]
	if len(changes) > maxChanges {
		changes = slices.Delete(changes, maxChanges/2, len(changes)-maxChanges/2)
	}
	return changes
}
