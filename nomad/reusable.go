package nomad

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file lets every allocation of a list or a stream be decoded into the same
// wire struct, slices included. A new struct for each would leave more garbage
// than the record holds. BenchmarkDecodeAllocs shows the difference.

// reusableWire is a wire struct that can be emptied and keep its slices' memory.
// No record may refer to those slices.
type reusableWire interface{ reset() }

// resetWire empties a wire struct, keeping its memory if it is reusable.
func resetWire[W any](w *W) {
	if reusable, ok := any(w).(reusableWire); ok {
		reusable.reset()
		return
	}
	var zero W
	*w = zero
}

// reusableMap is a JSON object held as a slice. A Go map would allocate each
// value anew; this decodes into the values that the previous object left behind.
type reusableMap[V any] []mapEntry[V]

type mapEntry[V any] struct {
	key   string
	value V
}

func (m *reusableMap[V]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*m = (*m)[:0]
	if isObject, err := beginObject(dec); !isObject {
		return err
	}
	for dec.PeekKind() != jsontext.KindEndObject {
		// Unlike append, this leaves the old entry and its memory in place.
		*m = slices.Grow(*m, 1)[:len(*m)+1]
		entry := &(*m)[len(*m)-1]
		if err := json.UnmarshalDecode(dec, &entry.key); err != nil {
			return err
		}
		resetWire(&entry.value)
		if err := json.UnmarshalDecode(dec, &entry.value); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

// get returns the zero value for a key that is absent.
func (m reusableMap[V]) get(key string) V {
	for i := range m {
		if m[i].key == key {
			return m[i].value
		}
	}
	var zero V
	return zero
}
