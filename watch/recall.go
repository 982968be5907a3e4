package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// minBlindTime is the shortest loss of the connection that the events tell of.
const minBlindTime = 5 * time.Second

// recallRequest hands a recording to the mirror's goroutine.
type recallRequest struct {
	recording cluster.Recording
	published chan struct{}
}

// StartedAt is on the servers' clock. The mirror has seen no change from before it.
func (m *Mirror) StartedAt() time.Time { return m.Latest().ServerTime(m.startedAt) }

// Recall puts a recording's events before the mirror's own, and has it keep from now on
// the events that Nomad drops. It may be called once. It waits until a snapshot has them;
// if ctx ends first, a later one will.
func (m *Mirror) Recall(ctx context.Context, recording cluster.Recording) {
	request := recallRequest{recording: recording, published: make(chan struct{})}
	m.recalls <- request
	select {
	case <-request.published:
	case <-ctx.Done():
	case <-m.done:
	}
}

// readAndRecall reads the recording while the nodes are asked. If the mirror fails meanwhile,
// the caller's next wait says why.
func (m *Mirror) readAndRecall(ctx context.Context) {
	const publishTimeout = 2 * time.Second
	live, err := m.Ready(ctx)
	if err != nil {
		return
	}
	recording := m.options.ReadRecording(ctx, live, m.StartedAt())
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	m.Recall(ctx, recording)
}

// dueRecalls is nil until the records that a recording is compared with have loaded.
func (s *session) dueRecalls() <-chan recallRequest {
	if s.isLeaderless || !s.hasStartedReaders {
		return nil
	}
	return s.recalls
}

func (s *store) recall(recording cluster.Recording) {
	s.keepsEarlierEvents = true
	s.keepFrom = recording.KeepFrom
	past := recording.Snapshot
	now := s.snapshot()
	if past == nil || !isSameCluster(past, now) {
		return
	}
	for _, old := range past.Nodes() {
		if n := now.Node(old.ID); n != nil {
			s.keepNodeEvents(cluster.EarlierEventsTable.Get(past, old.ID), old, n)
		}
	}
	for old := range past.Allocs() {
		earlier := cluster.EarlierEventsTable.Get(past, old.ID)
		if a := now.Alloc(old.ID); a != nil && a.TasksKnown && (earlier != nil || hasDroppedTaskEvents(old, a)) {
			s.keepTaskEvents(earlier, old, a)
		}
	}
	for a := range now.Allocs() {
		s.keepReschedules(past, a)
	}
	s.recallLaunches(recording, now)
	s.recallEvents(recording, now)
}

// isSameCluster goes by random IDs, since one address may lead to different clusters.
func isSameCluster(past, now *cluster.Snapshot) bool {
	for a := range past.Allocs() {
		if now.Alloc(a.ID) != nil {
			return true
		}
	}
	return slices.ContainsFunc(past.Nodes(), func(n *cluster.Node) bool { return now.Node(n.ID) != nil })
}

func (s *store) recallEvents(recording cluster.Recording, now *cluster.Snapshot) {
	var events []cluster.Event
	isRecorded := map[cluster.Subject]bool{}
	for _, e := range recording.Snapshot.Events() {
		if s.canRead(e.Subject) && !e.Time.Before(recording.KeepFrom) {
			events = append(events, *e)
			isRecorded[e.Subject] = true
		}
	}
	if !recording.GapFrom.IsZero() {
		events = append(events, gapEvent("nothing was recorded", recording.GapFrom, s.listedAt))
	}
	for _, e := range now.Events() {
		listed, isRebuilt := s.rebuiltEvents[e.Seq]
		if !isRebuilt || !isRecorded[e.Subject] || listed != listedState(recording.Snapshot, e.Subject) {
			events = append(events, *e)
		}
	}
	s.Restore(nil, now.GhostAllocs())
	for _, e := range events {
		s.AddEvent(e)
	}
}

// canRead keeps what another token recorded out of this one's sight.
func (s *store) canRead(subject cluster.Subject) bool {
	if subject.Kind == cluster.KindNode {
		return s.Access.CanReadNodes
	}
	return subject.Namespace == "" || s.Access.AllNamespaces || s.canReadNamespace(subject.Namespace)
}

// listedState is what an event that addRecentEvents makes of a record tells. A recording in
// which the record has the same state has told that already.
func listedState(snap *cluster.Snapshot, subject cluster.Subject) string {
	if a := snap.Alloc(subject.ID); a != nil {
		return fmt.Sprint(a.DesiredStatus, " ", a.ClientStatus)
	}
	if e := snap.Eval(subject.ID); e != nil {
		return string(e.Status)
	}
	if n := snap.Node(subject.ID); n != nil {
		return fmt.Sprint(n.LastDrain.Status, " ", n.LastDrain.StartedAt.Unix())
	}
	return ""
}

// addBlindTime follows a new session's lists, which show only the sum of what changed meanwhile.
func (s *store) addBlindTime() {
	from := s.ServerTime(s.Connection.LastHeard)
	if s.keepsEarlierEvents && !s.Connection.LastHeard.IsZero() && s.now().Sub(from) >= minBlindTime {
		s.addEvent(gapEvent("drover could not see", from, s.now()))
	}
}

func gapEvent(what string, from, to time.Time) cluster.Event {
	return cluster.Event{
		Time:      to,
		Subject:   cluster.Subject{Kind: cluster.KindCluster, Name: "gap"},
		Text:      what + " for " + human.Duration(max(to.Sub(from), time.Second)) + "; events may be missing",
		IsProblem: true,
	}
}
