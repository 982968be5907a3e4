package nomad

import "sync"

const (
	// Starting afresh at this count keeps a long run from holding every string it met.
	maxInternedStrings = 20_000
	maxInternedLength  = 256
)

// interner makes equal strings share their bytes. Names, statuses and task
// event messages repeat across thousands of records.
type interner struct {
	mu   sync.Mutex
	seen map[string]string
}

// intern returns the shared copy of a string.
func intern[S ~string](in *interner, s S) S { return S(in.sharedCopy(string(s))) }

func (in *interner) sharedCopy(s string) string {
	if s == "" || len(s) > maxInternedLength {
		return s
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if shared, ok := in.seen[s]; ok {
		return shared
	}
	if in.seen == nil || len(in.seen) >= maxInternedStrings {
		in.seen = map[string]string{}
	}
	in.seen[s] = s
	return s
}
