package history

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A patch is JSON that says how a record differs from another: its earlier version, or a
// neighbour that is much like it. docs/history-format.md describes it.

var timeType = reflect.TypeFor[time.Time]()

// hasFields is false for a time, which is stored as a number.
func hasFields(t reflect.Type) bool { return t.Kind() == reflect.Struct && t != timeType }

// orZero stands in for the target of a nil pointer, or the item of an absent key.
func orZero(v reflect.Value, t reflect.Type) reflect.Value {
	if v.IsValid() {
		return v
	}
	return reflect.Zero(t)
}

// itemOrZero stands in for an item past the end of a list.
func itemOrZero(list reflect.Value, i int) reflect.Value {
	if i < list.Len() {
		return list.Index(i)
	}
	return reflect.Zero(list.Type().Elem())
}

func timeOf(v reflect.Value) time.Time {
	t, _ := reflect.TypeAssert[time.Time](v)
	return t
}

// isSame takes two values of a stored type. It is several times as quick as reflect.DeepEqual.
func isSame(a, b reflect.Value) bool {
	switch kind := a.Kind(); {
	case a.Type() == timeType:
		return timeOf(a).Equal(timeOf(b))
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if !isSame(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case kind == reflect.Slice:
		same := a.Len() == b.Len() && a.IsNil() == b.IsNil()
		for i := 0; same && i < a.Len(); i++ {
			same = isSame(a.Index(i), b.Index(i))
		}
		return same
	case kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Interface:
		return reflect.DeepEqual(a.Interface(), b.Interface())
	}
	return a.Equal(b)
}

// patchWriter appends to text. It keeps its first error.
type patchWriter struct {
	text []byte
	err  error
}

// emptyPatch changes no field.
const emptyPatch = "{}"

// patchOf takes two records in their stored form.
func patchOf[S any](old, record *S) (text []byte, err error) {
	const usualLength = 1024
	w := patchWriter{text: make([]byte, 0, usualLength)}
	w.write(reflect.ValueOf(old).Elem(), reflect.ValueOf(record).Elem())
	return w.text, w.err
}

func (w *patchWriter) add(text string) { w.text = append(w.text, text...) }

// addComma does nothing before the first member of an object or item of a list.
func (w *patchWriter) addComma() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.add(",")
	}
}

func (w *patchWriter) addString(text string) {
	w.text, _ = jsontext.AppendQuote(w.text, text) // the error says that it replaced invalid UTF-8
}

func (w *patchWriter) addJSON(value any) {
	text, err := json.Marshal(value, jsonOptions)
	w.text = append(w.text, text...)
	w.err = cmp.Or(w.err, err)
}

func (w *patchWriter) write(old, value reflect.Value) {
	switch kind := value.Kind(); {
	case hasFields(value.Type()):
		w.writeFields(old, value)
	case kind == reflect.Pointer && !value.IsNil():
		w.write(orZero(old.Elem(), value.Type().Elem()), value.Elem())
	case kind == reflect.Map && !value.IsNil():
		w.writeMap(old, value)
	case kind == reflect.Slice && !value.IsNil():
		w.writeList(old, value)
	case kind == reflect.String:
		w.addString(value.String())
	case value.Type() == timeType && !timeOf(value).IsZero():
		w.text = strconv.AppendInt(w.text, timeOf(value).UnixNano(), 10)
	default:
		w.addJSON(value.Interface())
	}
}

func (w *patchWriter) writeFields(old, value reflect.Value) {
	w.add("{")
	for i := range value.NumField() {
		if !isSame(old.Field(i), value.Field(i)) {
			w.addComma()
			w.addString(value.Type().Field(i).Tag.Get("json"))
			w.add(":")
			w.write(old.Field(i), value.Field(i))
		}
	}
	w.add("}")
}

func (w *patchWriter) writeList(old, list reflect.Value) {
	kept := countKept(old, list)
	if kept == 0 {
		w.writeItems(old, list)
		return
	}
	w.add(`{"drop":` + strconv.Itoa(old.Len()-kept) + `,"add":`)
	w.writeItems(reflect.Zero(list.Type()), list.Slice(kept, list.Len()))
	w.add("}")
}

// countKept counts the items with which old ends and list begins, as when a list of events
// has lost its oldest and gained new ones.
func countKept(old, list reflect.Value) int {
	kept := min(old.Len(), list.Len())
	for kept > 0 && !isSame(old.Slice(old.Len()-kept, old.Len()), list.Slice(0, kept)) {
		kept--
	}
	return kept
}

func (w *patchWriter) writeItems(old, list reflect.Value) {
	w.add("[")
	for i := range list.Len() {
		w.addComma()
		w.write(itemOrZero(old, i), list.Index(i))
	}
	w.add("]")
}

func (w *patchWriter) writeMap(old, value reflect.Value) {
	dropped := []string{}
	for _, key := range sortedKeys(old) {
		if !value.MapIndex(key).IsValid() {
			dropped = append(dropped, key.String())
		}
	}
	w.add(`{"drop":`)
	w.addJSON(dropped)
	w.add(`,"set":{`)
	for _, key := range sortedKeys(value) {
		oldItem := old.MapIndex(key)
		item := value.MapIndex(key)
		if !oldItem.IsValid() || !isSame(oldItem, item) {
			w.addComma()
			w.addString(key.String())
			w.add(":")
			w.write(orZero(oldItem, item.Type()), item)
		}
	}
	w.add("}}")
}

func sortedKeys(m reflect.Value) []reflect.Value {
	return slices.SortedFunc(m.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
}
