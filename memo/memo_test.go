package memo

import "testing"

func TestCacheComputesOnceAndStaysBounded(t *testing.T) {
	var squares Cache[int, int]
	calls := 0
	for n := range 2 * maxEntries {
		square := func() int {
			calls++
			return n * n
		}
		for range 2 {
			if got := squares.Get(n, square); got != n*n {
				t.Fatalf("the square of %d is %d", n, got)
			}
		}
	}
	if calls != 2*maxEntries || len(squares.values) > maxEntries {
		t.Errorf("it computed %d values and holds %d", calls, len(squares.values))
	}
}
