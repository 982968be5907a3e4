package nomad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The records are decoded with the streaming successor of encoding/json, into
// types that name only what drover uses. That is several times faster than
// Nomad's api package, and a job's environment and templates are never kept.
func newDecoder(r io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(r, lenient) }

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// wire is an object as Nomad sends it.
type wire[W, R any] interface {
	*W
	Record(names *interner) *R
	Valid() bool
}

var errNotNomad = errors.New("not the expected JSON")

// one reads a single object.
func one[W, R any, P wire[W, R]](ctx context.Context, c *Client, path string, query url.Values) (*R, error) {
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query})
	if err != nil {
		return nil, err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a reply")
	var w W
	if err := json.UnmarshalDecode(newDecoder(r), &w); err != nil {
		return nil, r.explain(err)
	}
	if !P(&w).Valid() {
		return nil, r.explain(errNotNomad)
	}
	r.drain()
	return P(&w).Record(&c.names), nil
}

// each reads a list row by row, and returns the index that it is current to.
// Lists are never paged: one request is one consistent view, and paging over
// every namespace can loop forever.
func each[W, R any, P wire[W, R]](ctx context.Context, c *Client, path string, query url.Values, row func(*R)) (uint64, error) {
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query})
	if err != nil {
		return 0, err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a row")
	dec := newDecoder(r)
	rows := 0
	var w W
	err = elements(dec, func() error {
		if rows++; rows > MaxListRows {
			return r.tooLarge("a list", fmt.Sprintf("%d rows", MaxListRows))
		}
		if r.total > MaxListBytes {
			return r.tooLarge("a list", fmt.Sprintf("%d GiB", MaxListBytes>>30))
		}
		r.allow(MaxObjectBytes, "a row")
		empty(&w)
		if err := json.UnmarshalDecode(dec, &w); err != nil {
			return err
		}
		if !P(&w).Valid() {
			return errNotNomad
		}
		row(P(&w).Record(&c.names))
		return nil
	})
	if err != nil {
		return 0, r.explain(err)
	}
	r.drain()
	return r.index, nil
}

// all reads a whole list.
func all[W, R any, P wire[W, R]](ctx context.Context, c *Client, path string, query url.Values) ([]*R, error) {
	var rows []*R
	if _, err := each[W, R, P](ctx, c, path, query, func(r *R) { rows = append(rows, r) }); err != nil {
		return nil, err
	}
	return rows, nil
}

// elements calls next before each element of an array, which may be null.
func elements(dec *jsontext.Decoder, next func() error) error {
	start, err := dec.ReadToken()
	switch {
	case err != nil:
		return err
	case start.Kind() == 'n':
		return nil
	case start.Kind() != '[':
		return errNotNomad
	}
	for dec.PeekKind() != ']' {
		if err := next(); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}

// drain reads to the end of the body, so that its connection can be used again.
func (r *reply) drain() { _, _ = io.CopyN(io.Discard, r, 4<<10) }

// interner makes equal strings share their bytes. Names, statuses and task
// event messages repeat across thousands of records.
type interner struct {
	mu   sync.Mutex
	seen map[string]string
}

// Starting afresh at this size keeps a long run from holding every name it met.
const maxInterned = 20_000

func (in *interner) of(s string) string {
	if s == "" || len(s) > 256 {
		return s
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if kept, ok := in.seen[s]; ok {
		return kept
	}
	if in.seen == nil || len(in.seen) >= maxInterned {
		in.seen = map[string]string{}
	}
	in.seen[s] = s
	return s
}

func intern[S ~string](in *interner, s S) S { return S(in.of(string(s))) }

// nanos is a time in Unix nanoseconds; zero is no time.
type nanos int64

func (n nanos) time() time.Time {
	if n <= 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(n))
}

// span is a duration in nanoseconds.
type span int64

func (s span) duration() time.Duration { return time.Duration(s) }

// local drops the zone that a time was parsed with. Nomad writes "never" as
// year 1 or as 1970, depending on the path that the value took.
func local(t time.Time) time.Time {
	if t.Unix() <= 0 {
		return time.Time{}
	}
	return t.Local()
}
