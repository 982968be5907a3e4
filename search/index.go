package search

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"drover/crash"
)

// Index searches a list that changes little from one search to the next. It
// keeps a few bytes about each row, because reaching the records of a large
// cluster costs more than matching them.
//
// Rows that are equal must have the same description: pointers to records that
// never change do. The zero value is empty. It is not safe for concurrent use.
type Index[T comparable] struct {
	now, spare shelf[T]
	query      string // that the scored entries were scored for
	runs       []run
}

type shelf[T comparable] struct {
	rows    []T
	entries []entry
}

type entry struct {
	sketch
	score  uint32 // 0 for no match
	scored bool
	asked  bool
	first  bool
}

// Result is what a query found.
type Result[T any] struct {
	Rows   []T // best first; equals keep their order
	Hidden int // finished rows that match but were not asked for
}

// Find searches a short list once.
func Find[T any](q Query, rows []T, describe func(T) Row) Result[T] {
	places := make([]*T, len(rows))
	for i := range rows {
		places[i] = &rows[i]
	}
	at := func(place *T) Row { return describe(*place) }
	var x Index[*T]
	x.Load(slices.Values(places), at, nil)
	found, _ := x.Find(context.Background(), q, at)
	result := Result[T]{Hidden: found.Hidden}
	for _, place := range found.Rows {
		result.Rows = append(result.Rows, *place)
	}
	return result
}

// Forget makes the next Load describe every row again.
func (x *Index[T]) Forget() { x.now.empty() }

func (s *shelf[T]) empty() {
	clear(s.rows)
	s.rows, s.entries = s.rows[:0], s.entries[:0]
}

// Load replaces the rows, and describes only those that are new. The rows that
// first picks come before others that match as well. It is asked again about
// those, but not about a row that it has passed over. It may be nil.
func (x *Index[T]) Load(rows iter.Seq[T], describe func(T) Row, first func(T) bool) {
	next := &x.spare
	next.rows = slices.AppendSeq(slices.Grow(next.rows, len(x.now.rows)), rows)
	next.entries = slices.Grow(next.entries, len(next.rows))
	old := tracker[T]{rows: x.now.rows}
	for _, row := range next.rows {
		e := entry{first: true}
		if i := old.find(row); i >= 0 {
			e = x.now.entries[i]
		} else {
			described := describe(row)
			e.sketch = sketchOf(&described)
		}
		e.first = e.first && first != nil && first(row)
		next.entries = append(next.entries, e)
	}
	x.now, x.spare = x.spare, x.now
	x.spare.empty()
}

// tracker finds rows in an earlier list that is mostly in the same order.
type tracker[T comparable] struct {
	rows   []T
	next   int // where the next row is expected
	misses int // in a row
	places map[T]int
}

// lookAhead is how long a run of changed rows may be before a map is worth making.
const lookAhead = 64

func (t *tracker[T]) find(row T) int {
	at := -1
	if i := slices.Index(t.rows[t.next:min(t.next+lookAhead, len(t.rows))], row); i >= 0 {
		at = t.next + i
	} else if t.misses++; t.misses >= lookAhead {
		if t.places == nil {
			t.places = make(map[T]int, len(t.rows))
			for i, old := range t.rows {
				t.places[old] = i
			}
		}
		if i, ok := t.places[row]; ok {
			at = i
		}
	}
	if at >= 0 {
		t.next, t.misses = at+1, 0
	}
	return at
}

// Find matches the rows against a query. It calls describe from several
// goroutines, and fails only when ctx ends.
func (x *Index[T]) Find(ctx context.Context, q Query, describe func(T) Row) (Result[T], error) {
	if x.score(ctx, q, describe); ctx.Err() != nil {
		return Result[T]{}, ctx.Err()
	}
	var result Result[T]
	runs, found := x.runs[:0], 0
	for i := range x.now.entries {
		e := &x.now.entries[i]
		switch rank, last := 2*int(e.score)+int(when(e.first, 1)), len(runs)-1; {
		case e.score == 0:
		case e.is&Finished != 0 && !q.finished && !e.asked:
			result.Hidden++
		case last >= 0 && runs[last].rank == rank && runs[last].to == i:
			runs[last].to, found = i+1, found+1
		default:
			runs, found = append(runs, run{span{i, i + 1}, rank}), found+1
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Or(b.rank-a.rank, a.from-b.from) })
	result.Rows, x.runs = make([]T, 0, found), runs
	for _, r := range runs {
		result.Rows = append(result.Rows, x.now.rows[r.from:r.to]...)
	}
	return result, nil
}

// run is neighbouring rows of one rank, as the rows of a job mostly are. Sorting
// those is quicker than sorting rows.
type run struct {
	span
	rank int
}

// share is how many rows a goroutine scores before it looks at the context again.
const share = 1024

// score matches the rows that have not met the query yet, on every core.
func (x *Index[T]) score(ctx context.Context, q Query, describe func(T) Row) {
	rows, entries := x.now.rows, x.now.entries
	workers := 1
	if x.query != q.text {
		x.query = q.text
		for i := range entries {
			entries[i].scored = false
		}
		workers = min(runtime.GOMAXPROCS(0), 1+len(rows)/share)
	}
	var taken atomic.Int64
	work := func() {
		m := matcher{query: q}
		for from := 0; from < len(rows) && ctx.Err() == nil; {
			from = int(taken.Add(share)) - share
			for i := from; i < min(from+share, len(rows)); i++ {
				e := &entries[i]
				if e.scored {
					continue
				}
				if e.score, e.asked, e.scored = when(q.allows(&e.sketch), 1), false, true; e.score > 0 && q.readsText {
					row := describe(rows[i])
					e.score = m.match(&row)
					e.asked = m.asked
				}
			}
		}
	}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(func() {
			defer crash.Guard()
			work()
		})
	}
	work()
	others.Wait()
}
