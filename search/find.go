package search

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"drover/crash"
)

// Result is what a query found.
type Result[T any] struct {
	Rows        []T // best first; equals keep their order
	HiddenCount int // how many finished rows match but were not asked for
}

// Find searches a short list once.
func Find[T any](q Query, rows []T, toRow func(T) Row) Result[T] {
	// An Index needs comparable rows, so it is given their positions.
	positions := make([]int, len(rows))
	for i := range rows {
		positions[i] = i
	}
	rowAt := func(i int) Row { return toRow(rows[i]) }
	var index Index[int]
	index.Load(slices.Values(positions), rowAt, nil)
	found, _ := index.Find(context.Background(), q, rowAt, nil)
	result := Result[T]{HiddenCount: found.HiddenCount}
	for _, i := range found.Rows {
		result.Rows = append(result.Rows, rows[i])
	}
	return result
}

// Find matches the rows against a query, and fails only when ctx ends.
//
// cellText gives what a row shows besides the fields of its Row. It may be nil, and it
// may allocate: it is called once for a row, when a query first looks at text. Find
// calls it and toRow from several goroutines.
func (x *Index[T]) Find(ctx context.Context, q Query, toRow func(T) Row, cellText func(T) string) (Result[T], error) {
	x.scoreRows(ctx, q, toRow, cellText)
	if err := ctx.Err(); err != nil {
		return Result[T]{}, err
	}
	var result Result[T]
	groups := x.groups[:0]
	matchCount := 0
	for i := range x.current.entries {
		entry := &x.current.entries[i]
		if entry.score == noMatch {
			continue
		}
		if entry.summary.states&Finished != 0 && !q.includesFinished && !entry.isRequested {
			result.HiddenCount++
			continue
		}
		matchCount++
		rank := 0
		if !q.keepsOrder {
			rank = entry.rank()
		}
		if last := len(groups) - 1; last >= 0 && groups[last].rank == rank && groups[last].end == i {
			groups[last].end++
		} else {
			groups = append(groups, rankGroup{start: i, end: i + 1, rank: rank})
		}
	}
	slices.SortFunc(groups, func(a, b rankGroup) int { return cmp.Or(b.rank-a.rank, a.start-b.start) })
	x.groups = groups
	result.Rows = make([]T, 0, matchCount)
	for _, group := range groups {
		result.Rows = append(result.Rows, x.current.rows[group.start:group.end]...)
	}
	return result, nil
}

// rankGroup is the neighbouring rows [start:end], which have one rank, as the
// rows of a job mostly do. Sorting groups is quicker than sorting rows.
type rankGroup struct {
	start, end int
	rank       int
}

// rank orders entries by score, and then by priority. Higher comes first.
func (e *indexEntry) rank() int {
	rank := 2 * int(e.score)
	if e.hasPriority {
		rank++
	}
	return rank
}

// batchSize is how many rows a goroutine scores before it checks the context again.
const batchSize = 1024

// scoreRows scores the rows that have no score for the query yet. For a new query
// that is all of them, and it uses every core.
func (x *Index[T]) scoreRows(ctx context.Context, q Query, toRow func(T) Row, cellText func(T) string) {
	rowCount := len(x.current.rows)
	workerCount := 1
	if x.scoredQuery != q.text {
		x.scoredQuery = q.text
		for i := range x.current.entries {
			x.current.entries[i].isScored = false
		}
		workerCount = min(runtime.GOMAXPROCS(0), 1+rowCount/batchSize)
	}
	var claimedRows atomic.Int64
	work := func() {
		m := matcher{query: q}
		for ctx.Err() == nil {
			start := int(claimedRows.Add(batchSize)) - batchSize
			if start >= rowCount {
				return
			}
			x.current.scoreBatch(&m, start, min(start+batchSize, rowCount), toRow, cellText)
		}
	}
	var otherWorkers sync.WaitGroup
	for range workerCount - 1 {
		otherWorkers.Go(func() {
			defer crash.Guard()
			work()
		})
	}
	work()
	otherWorkers.Wait()
}

func (r *indexedRows[T]) scoreBatch(m *matcher, start, end int, toRow func(T) Row, cellText func(T) string) {
	for i := start; i < end; i++ {
		entry := &r.entries[i]
		if entry.isScored {
			continue
		}
		entry.isScored = true
		entry.isRequested = false
		if m.query.hasTextTerms && cellText != nil && !entry.summary.hasCells {
			entry.summary.setCells(cellText(r.rows[i]))
		}
		entry.score = scoreIf(m.query.mayMatch(&entry.summary), scoreUnranked)
		if entry.score != noMatch && m.query.hasTextTerms {
			row := toRow(r.rows[i])
			row.cells = entry.summary.cells
			entry.score = m.scoreRow(&row)
			entry.isRequested = m.isRowRequested
		}
	}
}
