package history

import (
	"context"
	"slices"
	"time"

	"drover/crash"
)

// maxReadAheadDistance is a few steps of a minute, in which a segment can be read.
const maxReadAheadDistance = 5 * time.Minute

// readAhead is a segment that another goroutine loads.
type readAhead struct {
	path   string
	cancel context.CancelFunc
	done   chan struct{}

	// These are set once done is closed. The player is nil if the read was cancelled.
	player *segmentPlayer
	err    error
}

// ReadAhead begins to load the segment that a few steps from t would lead into, and
// returns at once. It counts among the loaded segments. The end of ctx stops it.
func (r *Reader) ReadAhead(ctx context.Context, t time.Time) {
	current := r.segmentAt(t)
	if current == nil {
		return
	}
	neighbour, entry := r.nearNeighbour(current, t)
	if neighbour == nil || r.loadedIndex(neighbour) >= 0 || r.ahead != nil && r.ahead.path == neighbour.path {
		return
	}
	r.takeReadAhead(nil)
	r.loaded = slices.DeleteFunc(r.loaded, func(l loadedSegment) bool { return l.path != current.path })
	ctx, cancel := context.WithCancel(ctx)
	ahead := &readAhead{path: neighbour.path, cancel: cancel, done: make(chan struct{})}
	r.ahead = ahead
	go ahead.run(ctx, entry)
}

// run also goes to the moment at which a step will enter the segment.
func (a *readAhead) run(ctx context.Context, entry time.Time) {
	defer crash.Guard()
	defer close(a.done)
	defer a.cancel()
	player := newSegmentPlayer()
	err := player.readOn(ctx, a.path+segmentSuffix)
	if ctx.Err() != nil {
		return
	}
	if player.countChangesUntil(entry) > 0 {
		player.snapshotAt(entry)
	}
	a.player = player
	a.err = err
}

// takeReadAhead ends the read ahead. It returns the player if that is the wanted segment's.
func (r *Reader) takeReadAhead(wanted *segment) *segmentPlayer {
	ahead := r.ahead
	if ahead == nil {
		return nil
	}
	r.ahead = nil
	if wanted == nil || wanted.path != ahead.path {
		ahead.cancel()
		return nil
	}
	<-ahead.done
	// The segment may have grown before it was read, or after.
	if ahead.player != nil && (ahead.err != nil || ahead.player.To.After(wanted.To)) {
		wanted.setLoaded(ahead.player, ahead.err)
	}
	return ahead.player
}

// nearNeighbour finds the segment beyond the nearer end of the current one, and the time at
// which a step would enter it. It finds none in the middle of a segment, so that steps
// to and fro there do not load each neighbour in turn.
func (r *Reader) nearNeighbour(current *segment, t time.Time) (neighbour *segment, entry time.Time) {
	var previous, next *segment
	for _, s := range r.segments {
		switch {
		case s.From.IsZero():
		case s.From.Before(current.From) && (previous == nil || s.To.After(previous.To)):
			previous = s
		case s.From.After(current.From) && s.To.After(current.To) && next == nil:
			next = s
		}
	}
	near := min(maxReadAheadDistance, max(time.Minute, current.To.Sub(current.From)*2/5))
	back := t.Sub(current.From)
	if next != nil {
		// Where two writers overlap, the later segment takes over at its start.
		forward := min(current.To.Sub(t), next.From.Sub(t))
		if forward <= near && (previous == nil || forward < back) {
			return next, next.From
		}
	}
	if previous != nil && back <= near {
		return previous, current.From
	}
	return nil, time.Time{}
}
