package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
)

// maxLoadedSegments lets a reader step back and forth across the end of a segment. One that
// is read ahead counts too.
const maxLoadedSegments = 2

// Reader gives the past from one cluster's folder. It changes no file, and belongs to
// one goroutine. The first look into a segment takes about as long as a live listing.
type Reader struct {
	dir      string
	segments []*segment // by their start
	missing  []string   // the segments of which only the index is left
	overview *Overview  // nil after a change
	loaded   []loadedSegment
	ahead    *readAhead // nil unless a segment is being read ahead, or waits to be used
}

// loadedSegment is a segment with its records. The reader lists the latest used last.
type loadedSegment struct {
	*segmentPlayer
	path string
}

// Open lists a folder's segments. A damaged one is named in the overview. One of a
// newer format is a *NewerFormatError, since skipping it would show a gap that is none.
func Open(dir string) (*Reader, error) {
	r := &Reader{dir: dir}
	return r, r.Refresh()
}

// Refresh takes in what writers have added and removed since.
func (r *Reader) Refresh() error {
	files, err := listSegments(r.dir)
	if err != nil {
		return err
	}
	known := map[string]*segment{}
	for _, s := range r.segments {
		known[s.path] = s
	}
	var segments []*segment
	for _, file := range files {
		s := known[file.path]
		if s == nil || s.size != file.size {
			s = openSegment(file)
		}
		if newer, ok := errors.AsType[*NewerFormatError](s.segmentErr); ok {
			return newer
		}
		segments = append(segments, s)
	}
	r.segments = segments
	r.missing = missingSegments(r.dir)
	r.overview = nil
	return nil
}

// Overview may learn of more damage with each look into a segment.
func (r *Reader) Overview() *Overview {
	if r.overview == nil {
		r.overview = newOverview(r.segments)
		for _, path := range r.missing {
			r.overview.Damage = append(r.overview.Damage, cluster.Clean(path)+" is missing, though its index is there")
		}
	}
	return r.overview
}

// At returns the snapshot that was live at a time, or nil if none is recorded. Its clock
// skew is zero, so it is judged at that same time.
func (r *Reader) At(t time.Time) *cluster.Snapshot {
	if p := r.playerAt(t); p != nil {
		return p.snapshotAt(t)
	}
	return nil
}

// playerAt is nil for a time that no segment holds.
func (r *Reader) playerAt(t time.Time) *segmentPlayer {
	for {
		s := r.segmentAt(t)
		if s == nil {
			return nil
		}
		if p := r.load(s, t); s.holds(t) {
			return p
		}
	}
}

// segmentAt prefers a writer that could see, and then the segment that goes on longest.
func (r *Reader) segmentAt(t time.Time) *segment {
	var best *segment
	for _, s := range r.segments {
		switch {
		case !s.holds(t):
		case best == nil:
			best = s
		case s.isBlindAt(t) != best.isBlindAt(t):
			if best.isBlindAt(t) {
				best = s
			}
		case s.To.After(best.To):
			best = s
		}
	}
	return best
}

// load reads on in a segment that has grown to hold a time since it was loaded.
func (r *Reader) load(s *segment, t time.Time) *segmentPlayer {
	var player *segmentPlayer
	if i := r.loadedIndex(s); i >= 0 {
		player = r.loaded[i].segmentPlayer
		r.loaded = slices.Delete(r.loaded, i, i+1)
	} else {
		r.loaded = slices.Delete(r.loaded, 0, max(0, len(r.loaded)-maxLoadedSegments+1))
		player = cmp.Or(r.takeReadAhead(s), newSegmentPlayer())
		r.overview = nil
	}
	if len(player.changes) == 0 || !player.Contains(t) {
		err := player.readOn(context.Background(), s.path+segmentSuffix)
		s.setLoaded(player, err)
		r.overview = nil
	}
	r.loaded = append(r.loaded, loadedSegment{segmentPlayer: player, path: s.path})
	return player
}

func (r *Reader) loadedIndex(s *segment) int {
	return slices.IndexFunc(r.loaded, func(l loadedSegment) bool { return l.path == s.path })
}

// NextChange is the first time after t at which something changed or a recording began.
func (r *Reader) NextChange(t time.Time) (next time.Time, ok bool) {
	after := t.Add(time.Nanosecond)
	if p := r.playerAt(after); p != nil {
		if i := p.countChangesUntil(t); i < len(p.changes) {
			return p.changes[i].at, true
		}
		// Another writer may have gone on where this one stopped.
		return r.NextChange(p.To)
	}
	for _, s := range r.segments {
		if s.From.After(t) && (!ok || s.From.Before(next)) {
			next = s.From
			ok = true
		}
	}
	return next, ok
}

// PreviousChange is the last time before t at which something changed or a recording began.
func (r *Reader) PreviousChange(t time.Time) (previous time.Time, ok bool) {
	before := t.Add(-time.Nanosecond)
	if p := r.playerAt(before); p != nil {
		return p.changes[p.countChangesUntil(before)-1].at, true
	}
	// In a gap, the last that is known is the end of what came before it.
	for _, s := range r.segments {
		if !s.To.IsZero() && s.To.Before(t) && s.To.After(previous) {
			previous = s.To
			ok = true
		}
	}
	return previous, ok
}
