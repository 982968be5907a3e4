package watch

import (
	"context"
	"reflect"
	"time"

	"drover/clock"
	"drover/cluster"
)

const (
	// closedNodeInterval is how often each closed and empty node is asked.
	closedNodeInterval = 5 * time.Second
	// closedNodePause follows each node's read, which bounds the rate of calls.
	closedNodePause = 100 * time.Millisecond
	// closedNodeTimeout bounds the reads of one node.
	closedNodeTimeout = 10 * time.Second
	// closedNodeRewriteAge is the age at which a reading is replaced though nothing has changed.
	closedNodeRewriteAge = 20 * time.Second
)

// pollClosedNodes reads what the verdict on a node needs beyond the mirror. It makes no
// request unless all else says that some node is safe to power off.
func (s *session) pollClosedNodes(report uncheckedReporter) {
	report()
	if s.readsOnce || s.options.Poller == nil || !s.options.Poller.CallsNodes() {
		return
	}
	askedAt := map[string]time.Time{}
	for {
		for _, node := range s.Latest().Nodes() {
			_, wasAsked := askedAt[node.ID]
			needsReading := s.needsPowerOffReading(node)
			switch {
			case needsReading && time.Since(askedAt[node.ID]) >= closedNodeInterval:
				s.readClosedNode(node, wasAsked)
				askedAt[node.ID] = time.Now()
				_ = clock.Sleep(s.ctx, closedNodePause) // the loop's own sleep ends the reader
			case !needsReading && cluster.PowerOffReadingTable.Get(s.Latest(), node.ID) != nil:
				delete(askedAt, node.ID)
				s.post(func() { cluster.PowerOffReadingTable.Remove(s.store.Builder, node.ID) })
			}
		}
		if clock.Sleep(s.ctx, time.Second) != nil {
			return
		}
	}
}

func (s *session) needsPowerOffReading(node *cluster.Node) bool {
	if node.Eligible || node.Draining || s.ctx.Err() != nil {
		return false
	}
	return s.Latest().SafeToPowerOff(node.ID, s.client.ServerTime(), cluster.NodeNotes{}).NeedsReading()
}

func (s *session) readClosedNode(node *cluster.Node, wasAsked bool) {
	ctx, cancel := context.WithTimeout(s.ctx, closedNodeTimeout)
	defer cancel()
	snap := s.Latest()
	last := cluster.PowerOffReadingTable.Get(snap, node.ID)
	// An empty node takes no new claim.
	hasNoClaims := wasAsked && last != nil && len(last.Claimed) == 0 && last.WhyClaimsUnknown == ""
	var allocs []*cluster.Alloc
	var err error
	if !hasNoClaims && len(snap.NodeAllocs(node.ID)) > 0 {
		allocs, err = s.client.NodeAllocs(ctx, node.ID) // the mirror may lack the specs of those that have ended
	}
	reading := s.client.PowerOffReading(ctx, node.ID, allocs)
	if err != nil {
		reading.WhyClaimsUnknown = err.Error()
	}
	if s.ctx.Err() == nil && !standsInFor(last, reading) {
		s.post(func() { cluster.PowerOffReadingTable.Put(s.store.Builder, reading) })
	}
}

// standsInFor reports whether an earlier reading is recent, and says the same as a new one.
func standsInFor(earlier, reading *cluster.PowerOffReading) bool {
	if earlier == nil || reading.At.Sub(earlier.At) >= closedNodeRewriteAge {
		return false
	}
	redated := *earlier
	redated.At = reading.At
	return reflect.DeepEqual(&redated, reading)
}
