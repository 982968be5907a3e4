package nomad

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// wireType is a pointer to a struct W in the shape of Nomad's JSON, from which a
// record R is made. A wire type names only the fields that drover uses. That is
// several times faster than Nomad's api package, and a job's environment and
// templates are never kept.
//
// The methods are exported because the unused linter cannot follow calls through
// a generic interface.
type wireType[W, R any] interface {
	*W
	// IsValid tells Nomad's object from any other JSON, such as a proxy's error.
	IsValid() bool
	ToRecord(names *interner) *R
}

// recordDecoder makes records one after another, and hides their wire type.
type recordDecoder[R any] interface {
	// EmptyWire returns the pointer to unmarshal the next object into.
	EmptyWire() any
	// Record converts that object, or returns nil if it is not valid.
	Record(names *interner) *R
}

// newWireDecoder returns a decoder for one goroutine.
func newWireDecoder[W, R any, P wireType[W, R]]() recordDecoder[R] { return new(wireDecoder[W, R, P]) }

type wireDecoder[W, R any, P wireType[W, R]] struct{ wire W }

func (d *wireDecoder[W, R, P]) EmptyWire() any {
	resetWire(&d.wire)
	return &d.wire
}

func (d *wireDecoder[W, R, P]) Record(names *interner) *R {
	wire := P(&d.wire)
	if !wire.IsValid() {
		return nil
	}
	return wire.ToRecord(names)
}

// optionalObject is a field that is an object in one form of a record and
// something else in another: a job's stub sends a bool where its spec has an
// object or null.
type optionalObject[T any] struct {
	isPresent bool // it is an object, or true
	value     T
}

func (o *optionalObject[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == jsontext.KindBeginObject {
		o.isPresent = true
		return json.UnmarshalDecode(dec, &o.value)
	}
	o.isPresent = dec.PeekKind() == jsontext.KindTrue
	return dec.SkipValue()
}

// unixNanos is a time in Unix nanoseconds; zero is no time.
type unixNanos int64

func (n unixNanos) time() time.Time {
	if n <= 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(n))
}

// durationNanos is a duration in nanoseconds.
type durationNanos int64

func (n durationNanos) duration() time.Duration { return time.Duration(n) }

// localTime drops the zone that a time was parsed with. Nomad writes "never" as
// year 1 or as 1970, depending on the path that the value took.
func localTime(t time.Time) time.Time {
	if t.Unix() <= 0 {
		return time.Time{}
	}
	return t.Local()
}

// sortedByKey turns a JSON object into a list in the order of its keys.
func sortedByKey[V, R any](object map[string]V, convert func(key string, value V) R) []R {
	var list []R
	for _, key := range slices.Sorted(maps.Keys(object)) {
		list = append(list, convert(key, object[key]))
	}
	return list
}
