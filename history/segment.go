package history

import (
	"errors"
	"io/fs"
	"time"

	"drover/cluster"
)

// segment is what a reader knows of one segment without holding its records.
type segment struct {
	segmentFile
	Span  // zero if it has no whole moment
	index *index

	segmentErr, indexErr error
}

// openSegment trusts the index of a segment that is as its writer closed it. Any other
// is read through for its times, and for those at which its writer was blind.
func openSegment(file segmentFile) *segment {
	s := &segment{segmentFile: file}
	s.index, s.indexErr = readIndex(file.path + indexSuffix)
	if s.indexErr == nil && s.index.segmentSize == file.size {
		s.segmentErr = readSegment(file.path+segmentSuffix, nil)
		if s.segmentErr == nil {
			s.Span = s.index.Span
		}
		return s
	}
	// An index that is missing or cut short must not make a blind time pass for a quiet one.
	s.index.blind = nil
	s.segmentErr = readSegment(file.path+segmentSuffix, s.scanLine)
	s.checkLength()
	return s
}

func (s *segment) scanLine(l line) error {
	switch l.kind {
	case statusLine:
		return decodeEach(l.values, statusConverter, func(status *cluster.Status) { s.index.setBlind(l.at, whyBlind(status)) })
	case momentEndLine:
		s.To = l.at
		if s.From.IsZero() {
			s.From = l.at
		}
	}
	return nil
}

// checkLength finds a segment that ends before its index says.
func (s *segment) checkLength() {
	if s.segmentErr == nil && s.To.Before(s.index.To) {
		s.segmentErr = errors.New("its end is missing")
	}
}

// setLoaded takes the result of reading the records. Damage that shows only now shortens the segment.
func (s *segment) setLoaded(player *segmentPlayer, err error) {
	s.Span = player.Span
	s.segmentErr = err
	s.checkLength()
}

func (s *segment) damage() []string {
	var damage []string
	// A writer may have removed it for its age since it was listed.
	if s.segmentErr != nil && !errors.Is(s.segmentErr, fs.ErrNotExist) {
		skipped := "skipped"
		if !s.To.IsZero() {
			skipped = "skipped after " + s.To.Format(time.DateTime)
		}
		damage = append(damage, cluster.Clean(s.path+segmentSuffix+" is damaged, and "+skipped+": "+s.segmentErr.Error()))
	}
	if s.indexErr != nil {
		damage = append(damage, cluster.Clean(s.path+indexSuffix+" is damaged, so the time bar may lack findings: "+s.indexErr.Error()))
	}
	return damage
}

// clip ends a span of the index with the segment.
func (s *segment) clip(span Span) Span {
	if span.To.IsZero() || span.To.After(s.To) {
		span.To = s.To
	}
	return span
}

func (s *segment) blindSpans() []Span {
	var spans []Span
	for _, gap := range s.index.blind {
		spans = append(spans, s.clip(gap.Span))
	}
	return spans
}

func (s *segment) isBlindAt(t time.Time) bool {
	for _, gap := range s.index.blind {
		if !t.Before(gap.From) && (gap.To.IsZero() || t.Before(gap.To)) {
			return true
		}
	}
	return false
}

func (s *segment) holds(t time.Time) bool { return !s.From.IsZero() && s.Contains(t) }
