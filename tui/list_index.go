package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/search"
)

// world is what rows are gathered from. All of it is safe to read on any goroutine.
type world struct {
	snap    *cluster.Snapshot
	result  rules.Result
	history []*cluster.Event
	now     time.Time
}

// rowIndex is what one build of a list leaves for the next, so that a key gathers
// nothing and a snapshot costs only the rows that it changed.
type rowIndex[T comparable] struct {
	sync.Mutex // a build that was cancelled may still be running
	search.Index[T]
	source recipe // without the choices that leave the gathered rows as they are
	basis  []string
}

// sift finds the rows of a recipe. It runs off the UI goroutine.
func (l *list[T]) sift(ctx context.Context, w world, r recipe, query search.Query) (search.Result[T], error) {
	s := &l.index
	s.Lock()
	defer s.Unlock()
	if ctx.Err() != nil {
		return search.Result[T]{}, ctx.Err()
	}
	describe := func(row T) search.Row { return l.listing.Describe(w.snap, row) }
	if r.choices = (choices{namespace: r.namespace}); r != s.source {
		if basis := l.listing.Basis; basis == nil {
			s.Forget()
		} else if !slices.Equal(basis(w.snap), s.basis) {
			s.Forget()
			s.basis = basis(w.snap)
		}
		s.Load(l.gather(w), describe, func(row T) bool { return l.first != nil && l.first(w, row) })
		s.source = r
	}
	return s.Find(ctx, query, describe)
}

// keepRows is how long a list that is out of view keeps rows that may be old.
const keepRows = 30 * time.Second

// shedRows leaves such a list only the rows that were on screen. On a busy
// cluster the others would come to be a second copy of it.
func (l *list[T]) shedRows(m *model) {
	if m.clock().Sub(l.inView) < keepRows || l.building != nil || l.inView.IsZero() || l.built.revision == m.snap.Revision+1 {
		return
	}
	from := max(min(l.offset, l.cursor), l.cursor-l.page()+1)
	l.rows = slices.Clone(l.rows[from:min(from+l.page(), len(l.rows))])
	l.cursor, l.offset, l.shed, l.inView = l.cursor-from, 0, l.shed+from, time.Time{}
	s := &l.index
	s.Lock()
	defer s.Unlock()
	s.Index, s.source = search.Index[T]{}, recipe{}
}
