package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func dereference(r *Row) Row { return *r }

func cellsOf(r *Row) string { return r.cells }

func manyRows(n int) []*Row {
	teams := []string{"payments", "search", "checkout", "identity", "media"}
	parts := []string{"reconciler", "gateway", "worker", "web", "indexer", "cache", "exporter"}
	list := make([]*Row, n)
	for i := range list {
		job := fmt.Sprintf("%s-%s-%d", teams[i/10%len(teams)], parts[i/10%len(parts)], i/10)
		list[i] = &Row{
			Name: fmt.Sprintf("%s.main[%d]", job, i%10), Job: job, ID: fmt.Sprintf("%08x-0000-4000-8000-000000000000", i*40503),
			Node: fmt.Sprintf("node-%d", i%1000), Namespace: "default", Status: "running", SecondStatus: "run", cells: "v3",
		}
	}
	return list
}

// findByBruteForce returns what an index must find: every row matched, with no short cut.
func findByBruteForce(q Query, rows []*Row, first func(*Row) bool) (want Result[*Row]) {
	scores := map[*Row]score{}
	for _, row := range rows {
		m := matcher{query: q}
		scores[row] = m.scoreRow(row)
		switch {
		case scores[row] == 0 && !q.IsEmpty():
		case row.States&Finished != 0 && !q.includesFinished && !m.isRowRequested:
			want.HiddenCount++
		default:
			want.Rows = append(want.Rows, row)
		}
	}
	slices.SortStableFunc(want.Rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(scoreIf(first(b), 1), scoreIf(first(a), 1)))
	})
	return want
}

func TestAnIndexFindsWhatMatchingEveryRowFinds(t *testing.T) {
	// The Kelvin sign and the dotted I are capitals of ASCII letters.
	word := rapid.StringOfN(rapid.RuneFrom([]rune("aabbkiAB01.-[]@\u212aİü")), 0, 5, -1)
	row := rapid.Custom(func(t *rapid.T) *Row {
		w := rapid.SliceOfN(word, 11, 11).Draw(t, "words")
		return &Row{
			Name: w[0], ID: w[1], Job: w[2], Namespace: w[3], Node: w[4], NodeID: w[5], Status: w[6], SecondStatus: w[7], Prose: [3]string{2: w[8]},
			FullName: w[9], cells: w[10],
			States: State(rapid.Uint8Max(uint8(anyState-1)).Draw(t, "is")),
		}
	})
	term := rapid.OneOf(word, word, rapid.SampledFrom([]string{"|", "is:mis", "!is:dr", "is:fin", "is:all"}), rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"!", "'", "^", "node:", "job:", "status:", "id:"}).Draw(t, "prefix") + word.Draw(t, "value")
	}))
	rapid.Check(t, func(t *rapid.T) {
		var x Index[*Row]
		var rows []*Row
		var q Query
		picked := map[*Row]bool{}
		first := func(r *Row) bool { return picked[r] }
		t.Repeat(map[string]func(*rapid.T){
			"replace": func(t *rapid.T) {
				from := rapid.IntRange(0, len(rows)).Draw(t, "from")
				added := rapid.SliceOfN(row, 0, 8).Draw(t, "added")
				for _, r := range added {
					picked[r] = r.States&Mismatch != 0
				}
				rows = slices.Replace(rows, from, rapid.IntRange(from, len(rows)).Draw(t, "to"), added...)
			},
			"reorder":       func(t *rapid.T) { rows = rapid.Permutation(rows).Draw(t, "rows") },
			"drop priority": func(*rapid.T) { clear(picked) },
			"forget":        func(*rapid.T) { x.Reset() },
			"type":          func(t *rapid.T) { q = Parse(strings.Join(rapid.SliceOfN(term, 0, 3).Draw(t, "terms"), " ")) },
			"": func(t *rapid.T) {
				x.Load(slices.Values(rows), dereference, first)
				got, err := x.Find(t.Context(), q, dereference, cellsOf)
				if want := findByBruteForce(q, rows, first); err != nil || got.HiddenCount != want.HiddenCount || !slices.Equal(got.Rows, want.Rows) {
					t.Fatalf("%q found %+v (%v), want %+v", q.text, got, err, want)
				}
			},
		})
	})
}

func TestAnIndexReadsOnlyWhatItMust(t *testing.T) {
	var x Index[*Row]
	rows, fresh := manyRows(7000), manyRows(1000)
	for _, step := range []struct {
		what, query string
		rows        []*Row
		most        int64
	}{
		{"the first load", "", rows, 7000},
		{"a state", "is:mismatch", rows, 0},
		{"a letter that one job in seven has", "g", rows, 1000},
		{"the same again", "g", rows, 0},
		{"a row replaced", "g", slices.Concat(rows[:10], fresh[10:11], rows[11:]), 2},
		{"a row restored and a thousand added", "", slices.Concat(rows[:500], fresh, rows[500:]), 1001},
		{"two thousand removed", "", slices.Concat(rows[:100], rows[2100:]), lookAhead},
	} {
		var reads atomic.Int64
		counted := func(r *Row) Row { reads.Add(1); return *r }
		x.Load(slices.Values(step.rows), counted, nil)
		if _, err := x.Find(t.Context(), Parse(step.query), counted, nil); err != nil || reads.Load() > step.most {
			t.Errorf("%s read %d rows (%v), want at most %d", step.what, reads.Load(), err, step.most)
		}
	}
}

func TestCellsAreReadOnceUnlessTheyAreVolatile(t *testing.T) {
	var x Index[*Row]
	rows := []*Row{{Name: "a", cells: "canary"}, {Name: "b", cells: "kill in 5s", IsVolatile: true}}
	for _, step := range []struct {
		query, note          string
		wantReads, wantFound int
	}{
		{"is:mismatch", "kill in 5s", 0, 0},
		{"overdue", "kill in 5s", 2, 0},
		{"overdue", "overdue 1s", 1, 1},
		{"anary", "overdue 1s", 1, 0},
	} {
		rows[1].cells = step.note
		reads := 0
		x.Load(slices.Values(rows), dereference, nil)
		x.ReloadVolatile(dereference)
		found, err := x.Find(t.Context(), Parse(step.query), dereference, func(r *Row) string { reads++; return r.cells })
		if err != nil || reads != step.wantReads || len(found.Rows) != step.wantFound {
			t.Errorf("%+v: read %d and found %d (%v)", step, reads, len(found.Rows), err)
		}
	}
}

func TestASearchEndsWithItsContextAndSpoilsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var x Index[*Row]
	var seen atomic.Int64
	rows := manyRows(batchSize * (runtime.GOMAXPROCS(0) + 2))
	x.Load(slices.Values(rows), dereference, nil)
	_, err := x.Find(ctx, Parse("main"), func(r *Row) Row {
		seen.Add(1)
		cancel()
		return *r
	}, nil)
	if !errors.Is(err, context.Canceled) || int(seen.Load()) == len(rows) {
		t.Errorf("looked at %d rows and returned %v", seen.Load(), err)
	}
	if found, err := x.Find(t.Context(), Parse("main"), dereference, nil); err != nil || len(found.Rows) != len(rows) {
		t.Errorf("then found %d of %d rows (%v)", len(found.Rows), len(rows), err)
	}
}

// BenchmarkKey is a new query over rows that the index has.
func BenchmarkKey(b *testing.B) {
	var x Index[*Row]
	x.Load(slices.Values(manyRows(100_000)), dereference, nil)
	for _, text := range []string{"", "e", "ean", "payrec", "pay web[3] !cache", "node:node-7 status:running", "00009e37"} {
		b.Run("query="+text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				x.scoredQuery = "the key before"
				if _, err := x.Find(b.Context(), Parse(text), dereference, cellsOf); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
