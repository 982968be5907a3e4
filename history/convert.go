package history

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// The types in stored_*.go list what is stored. Each has the fields of one of cluster's
// types, under the same names, and a field that it lacks never reaches a file.

// converter copies the listed fields between a record R and its stored form S.
type converter[R, S any] struct {
	store, load copyFunc
	patcher     func() patchFunc
}

// copyFunc sets a value that is zero.
type copyFunc func(to, from reflect.Value)

// newConverter panics if S lists a field that R lacks.
func newConverter[R, S any]() converter[R, S] {
	record := reflect.TypeFor[R]()
	stored := reflect.TypeFor[S]()
	return converter[R, S]{
		store:   newCopyFunc(stored, record, stored),
		load:    newCopyFunc(record, stored, stored),
		patcher: sync.OnceValue(func() patchFunc { return newPatchFunc(record, stored) }),
	}
}

func (c converter[R, S]) toStored(record *R) *S {
	stored := new(S)
	c.store(reflect.ValueOf(stored).Elem(), reflect.ValueOf(record).Elem())
	return stored
}

func (c converter[R, S]) toRecord(stored *S) *R {
	record := new(R)
	c.load(reflect.ValueOf(record).Elem(), reflect.ValueOf(stored).Elem())
	deriveFields(record)
	return record
}

// decodePatch returns a new record, which shares with old what the patch leaves.
func (c converter[R, S]) decodePatch(in *jsontext.Decoder, old *R) (*R, error) {
	record := new(*old)
	err := c.patcher()(in, reflect.ValueOf(record).Elem())
	deriveFields(record)
	return record, err
}

// deriveFields sets the fields of a record that follow from its stored ones.
func deriveFields(record any) {
	if node, ok := record.(*cluster.Node); ok {
		node.Roll = cluster.ParseRollRecord(node.LastDrain.Meta)
	}
}

// newCopyFunc takes the two types, and again the one of them that is stored.
func newCopyFunc(to, from, stored reflect.Type) copyFunc {
	if stored.Kind() == reflect.Pointer {
		stored = stored.Elem()
	}
	switch {
	case from.AssignableTo(to):
		return reflect.Value.Set
	case to == reflect.TypeFor[message]():
		return func(to, from reflect.Value) { to.SetString(string(newMessage(from.String()))) }
	case from.Kind() == reflect.Pointer || to.Kind() == reflect.Pointer:
		return newPointerCopyFunc(to, from, stored)
	case to.Kind() != from.Kind():
		panic(fmt.Sprintf("history cannot copy %v to %v", from, to))
	case to.Kind() == reflect.Struct:
		return newStructCopyFunc(to, from, stored)
	case to.Kind() == reflect.Slice:
		return newSliceCopyFunc(newCopyFunc(to.Elem(), from.Elem(), stored.Elem()))
	case to.Kind() == reflect.Map:
		return newMapCopyFunc(newCopyFunc(to.Elem(), from.Elem(), stored.Elem()))
	}
	return func(to, from reflect.Value) { to.Set(from.Convert(to.Type())) }
}

// newPointerCopyFunc also copies between a pointer and a value, by which a stored list
// cannot hold a nil.
func newPointerCopyFunc(to, from, stored reflect.Type) copyFunc {
	if from.Kind() == reflect.Pointer {
		copyTarget := newCopyFunc(to, from.Elem(), stored)
		return func(to, from reflect.Value) {
			if !from.IsNil() {
				copyTarget(to, from.Elem())
			}
		}
	}
	copyTarget := newCopyFunc(to.Elem(), from, stored)
	return func(to, from reflect.Value) {
		to.Set(reflect.New(to.Type().Elem()))
		copyTarget(to.Elem(), from)
	}
}

func newStructCopyFunc(to, from, stored reflect.Type) copyFunc {
	type fieldCopy struct {
		to, from  int
		copyValue copyFunc
	}
	var fields []fieldCopy
	for listed := range stored.Fields() {
		toField, isInTo := to.FieldByName(listed.Name)
		fromField, isInFrom := from.FieldByName(listed.Name)
		if !isInTo || !isInFrom {
			panic(fmt.Sprintf("history stores %v.%s, which its record lacks", stored, listed.Name))
		}
		copyValue := newCopyFunc(toField.Type, fromField.Type, listed.Type)
		fields = append(fields, fieldCopy{to: toField.Index[0], from: fromField.Index[0], copyValue: copyValue})
	}
	return func(to, from reflect.Value) {
		for _, field := range fields {
			field.copyValue(to.Field(field.to), from.Field(field.from))
		}
	}
}

func newSliceCopyFunc(copyItem copyFunc) copyFunc {
	return func(to, from reflect.Value) {
		if from.IsNil() {
			return
		}
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyItem(to.Index(i), from.Index(i))
		}
	}
}

func newMapCopyFunc(copyItem copyFunc) copyFunc {
	return func(to, from reflect.Value) {
		if from.IsNil() {
			return
		}
		to.Set(reflect.MakeMap(to.Type()))
		for key, item := range from.Seq2() {
			copied := reflect.New(to.Type().Elem()).Elem()
			copyItem(copied, item)
			to.SetMapIndex(key, copied)
		}
	}
}
