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
