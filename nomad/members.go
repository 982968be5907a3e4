package nomad

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A reusable wire can be emptied without giving up its memory. Decoding each
// allocation into a new one would leave more garbage than its record holds.
type reusable interface{ reset() }

func empty[W any](w *W) {
	if r, ok := any(w).(reusable); ok {
		r.reset()
	} else {
		var blank W
		*w = blank
	}
}

// members is a JSON object of like values. Unlike a map, it is reusable.
type members[V any] []member[V]

type member[V any] struct {
	name  string
	value V
}

func (m *members[V]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*m = (*m)[:0]
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, new(struct{})) // which takes null, and words any other fault
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		*m = slices.Grow(*m, 1)[:len(*m)+1]
		next := &(*m)[len(*m)-1]
		if err := json.UnmarshalDecode(dec, &next.name); err != nil {
			return err
		}
		empty(&next.value)
		if err := json.UnmarshalDecode(dec, &next.value); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

// get returns the zero value for a name that is not there.
func (m members[V]) get(name string) (value V) {
	if i := slices.IndexFunc(m, func(o member[V]) bool { return o.name == name }); i >= 0 {
		return m[i].value
	}
	return value
}
