package history

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"drover/cluster"
)

// change is a moment of a segment at which something changed.
type change struct {
	at    time.Time
	edits []edit
	// The parts of its snapshot that are in no table.
	status *cluster.Status
	consul *cluster.ConsulState
	ghosts []cluster.GhostAlloc
	events []*cluster.Event
}

func (c *change) addEvent(e *cluster.Event) { c.events = append(c.events, e) }

// segmentPlayer holds one segment in memory, and moves through it in both directions.
type segmentPlayer struct {
	Span    // from its first whole moment to its last
	changes []change

	builder *cluster.Builder
	reuse   *cluster.Snapshot // whose records stand in for equal ones that are read
	applied int               // the number of changes that the builder holds
	snap    *cluster.Snapshot // of those; nil until it is asked for

	next       change // as far as it has been read
	hasChanged bool   // in next
}

// lastRevision numbers replayed snapshots, far above live ones, so that no two snapshots
// with different records share a revision.
var lastRevision atomic.Uint64

const firstRevision = 1 << 62

func newSegmentPlayer() *segmentPlayer {
	return &segmentPlayer{builder: cluster.NewBuilder(), reuse: emptySnapshot, next: change{status: &cluster.Status{}}}
}

// readOn adds the moments of a file that come after the player's last. With an error, it
// has still added those before the damage.
func (p *segmentPlayer) readOn(ctx context.Context, path string) error {
	p.moveTo(len(p.changes))
	known := p.To
	err := readSegment(path, func(l line) error {
		if ctx.Err() != nil || !l.at.After(known) {
			return ctx.Err()
		}
		return p.applyLine(l)
	})
	p.endLoading()
	return err
}

// endLoading takes back a moment that is not whole.
func (p *segmentPlayer) endLoading() {
	undoAll(p.builder, p.next.edits)
	p.next = change{status: &cluster.Status{}}
	if len(p.changes) > 0 {
		p.next = p.changes[len(p.changes)-1]
		p.next.edits = nil
	}
	p.hasChanged = false
	p.applied = len(p.changes)
	p.snap = nil
}

func undoAll(b *cluster.Builder, edits []edit) {
	for _, e := range slices.Backward(edits) {
		e.undo(b)
	}
}

func (p *segmentPlayer) applyLine(l line) error {
	next := &p.next
	if l.kind == momentEndLine {
		p.endMoment(l.at)
		return nil
	}
	p.hasChanged = true
	switch l.kind {
	case statusLine:
		return decodeEach(l.values, statusConverter, func(s *cluster.Status) { next.status = s })
	case consulLine:
		next.consul = nil
		return decodeEach(l.values, consulConverter, func(s *cluster.ConsulState) { next.consul = s })
	case noGhostsLine:
		next.ghosts = nil
	case ghostsLine:
		return decodeEach(l.values, ghostConverter, func(g *cluster.GhostAlloc) { next.ghosts = append(next.ghosts, *g) })
	case noEventsLine:
		next.events = nil
	case eventsLine:
		return decodeEach(l.values, eventConverter, next.addEvent)
	case allocEventsLine:
		return decodeAllocEvents(l.values, p.builder, next.addEvent)
	}
	t := tableOfLine(l.kind)
	if t == nil {
		return nil
	}
	edits, err := t.applyLine(l, p.builder, p.reuse)
	next.edits = append(next.edits, edits...)
	return err
}

func (p *segmentPlayer) endMoment(at time.Time) {
	p.To = at
	if len(p.changes) == 0 {
		p.From = at
		p.next.edits = nil // nothing comes before the first moment, so it is never taken back
	} else if !p.hasChanged {
		return
	}
	p.next.at = at
	p.changes = append(p.changes, p.next)
	p.next.edits = nil
	p.hasChanged = false
}

// countChangesUntil is the number of changes at or before a time.
func (p *segmentPlayer) countChangesUntil(t time.Time) int {
	return sort.Search(len(p.changes), func(i int) bool { return p.changes[i].at.After(t) })
}

// snapshotAt takes a time that is not before the segment's first moment.
func (p *segmentPlayer) snapshotAt(t time.Time) *cluster.Snapshot {
	wanted := p.countChangesUntil(t)
	if wanted == p.applied && p.snap != nil {
		return p.snap
	}
	p.moveTo(wanted)
	c := p.changes[wanted-1]
	p.builder.Status = *c.status
	p.builder.SetConsul(c.consul)
	p.builder.Restore(c.events[max(0, len(c.events)-cluster.MaxEvents):], c.ghosts)
	p.snap = p.builder.Snapshot()
	p.snap.Revision = firstRevision + lastRevision.Add(1)
	return p.snap
}

// moveTo has the builder hold the records after a number of changes.
func (p *segmentPlayer) moveTo(wanted int) {
	for ; p.applied > wanted; p.applied-- {
		undoAll(p.builder, p.changes[p.applied-1].edits)
	}
	for ; p.applied < wanted; p.applied++ {
		for _, e := range p.changes[p.applied].edits {
			e.redo(p.builder)
		}
	}
}
