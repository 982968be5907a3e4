package history

import (
	"errors"
	"reflect"
	"time"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errPatchMisfit = errors.New("a change does not fit its record")

// patchFunc reads a patch, and applies it to a part of a record. It copies any list, map
// or pointer's target that it changes, since the old record shares them.
type patchFunc func(in *jsontext.Decoder, value reflect.Value) error

// newPatchFunc takes the type of a part of a record, and the type as which it is stored.
func newPatchFunc(record, stored reflect.Type) patchFunc {
	switch kind := record.Kind(); {
	case kind == reflect.Pointer && stored.Kind() == reflect.Pointer:
		return orNull(newPointerPatchFunc(record, stored.Elem()))
	case kind == reflect.Pointer:
		return newPointerPatchFunc(record, stored) // it is never nil
	case hasFields(record):
		return newFieldsPatchFunc(record, stored)
	case kind == reflect.Slice:
		return orNull(newListPatchFunc(record, stored))
	case kind == reflect.Map:
		return orNull(newMapPatchFunc(record, stored))
	case record == timeType:
		return orNull(readTime)
	case kind == reflect.String && record != stored:
		return readSharedString // a status, the type of an event or a message
	case kind == reflect.String:
		return readString
	}
	return func(in *jsontext.Decoder, value reflect.Value) error {
		decoded := reflect.New(stored)
		err := json.UnmarshalDecode(in, decoded.Interface())
		value.Set(decoded.Elem().Convert(record))
		return err
	}
}

// orNull lets null empty a value.
func orNull(patch patchFunc) patchFunc {
	return func(in *jsontext.Decoder, value reflect.Value) error {
		if in.PeekKind() != 'n' {
			return patch(in, value)
		}
		value.SetZero()
		return in.SkipValue()
	}
}

// Most of a segment is times and strings, and a token is much quicker to read than a value.

func readTime(in *jsontext.Decoder, value reflect.Value) error {
	token, err := readToken(in, '0')
	if err != nil {
		return err
	}
	nanos, err := token.Int()
	target, _ := reflect.TypeAssert[*time.Time](value.Addr())
	*target = time.Unix(0, nanos)
	return err
}

func readString(in *jsontext.Decoder, value reflect.Value) error {
	token, err := readToken(in, '"')
	if err == nil {
		value.SetString(token.String())
	}
	return err
}

// readSharedString keeps one copy of text that many records have. The rules then read far less memory.
func readSharedString(in *jsontext.Decoder, value reflect.Value) error {
	token, err := readToken(in, '"')
	if err == nil {
		value.SetString(unique.Make(token.String()).Value())
	}
	return err
}

func readToken(in *jsontext.Decoder, wanted jsontext.Kind) (jsontext.Token, error) {
	token, err := in.ReadToken()
	if err != nil || token.Kind() != wanted {
		return token, errPatchMisfit
	}
	return token, nil
}

// readMembers reads an object. It calls readValue after the name of each member.
func readMembers(in *jsontext.Decoder, readValue func(name string) error) error {
	if _, err := readToken(in, '{'); err != nil {
		return err
	}
	for {
		name, err := in.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := readValue(name.String()); err != nil {
			return err
		}
	}
}

func newPointerPatchFunc(record, storedTarget reflect.Type) patchFunc {
	patchTarget := newPatchFunc(record.Elem(), storedTarget)
	return func(in *jsontext.Decoder, pointer reflect.Value) error {
		copied := reflect.New(record.Elem())
		copied.Elem().Set(orZero(pointer.Elem(), record.Elem()))
		pointer.Set(copied)
		return patchTarget(in, copied.Elem())
	}
}

func newFieldsPatchFunc(record, stored reflect.Type) patchFunc {
	type fieldPatch struct {
		index int
		apply patchFunc
	}
	fields := map[string]fieldPatch{}
	for listed := range stored.Fields() {
		field, _ := record.FieldByName(listed.Name) // newConverter has seen that it is there
		fields[listed.Tag.Get("json")] = fieldPatch{index: field.Index[0], apply: newPatchFunc(field.Type, listed.Type)}
	}
	return func(in *jsontext.Decoder, value reflect.Value) error {
		return readMembers(in, func(name string) error {
			field, isKnown := fields[name]
			if !isKnown {
				return in.SkipValue() // a later release has added it
			}
			return field.apply(in, value.Field(field.index))
		})
	}
}

func newListPatchFunc(record, stored reflect.Type) patchFunc {
	patchItem := newPatchFunc(record.Elem(), stored.Elem())
	return func(in *jsontext.Decoder, list reflect.Value) error {
		if in.PeekKind() == '[' {
			return readItems(in, list, patchItem)
		}
		return readMembers(in, func(name string) error {
			switch name {
			case "drop":
				return dropItems(in, list)
			case "add":
				added := reflect.New(record).Elem()
				err := readItems(in, added, patchItem)
				list.Set(concat(list, added))
				return err
			}
			return errPatchMisfit
		})
	}
}

// readItems reads a patch for each position of a new list.
func readItems(in *jsontext.Decoder, list reflect.Value, patchItem patchFunc) error {
	if _, err := readToken(in, '['); err != nil {
		return err
	}
	old := list.Slice(0, list.Len())
	list.Set(reflect.MakeSlice(list.Type(), 0, old.Len()))
	for i := 0; in.PeekKind() != ']'; i++ {
		list.Grow(1)
		list.SetLen(i + 1)
		list.Index(i).Set(itemOrZero(old, i))
		if err := patchItem(in, list.Index(i)); err != nil {
			return err
		}
	}
	list.SetCap(list.Len())
	_, err := in.ReadToken()
	return err
}

func dropItems(in *jsontext.Decoder, list reflect.Value) error {
	var count int
	if err := json.UnmarshalDecode(in, &count); err != nil || count < 0 || count > list.Len() {
		return errPatchMisfit
	}
	list.Set(list.Slice(count, list.Len()))
	return nil
}

// concat returns a new list.
func concat(first, second reflect.Value) reflect.Value {
	length := first.Len() + second.Len()
	list := reflect.MakeSlice(first.Type(), length, length)
	reflect.Copy(list, first)
	reflect.Copy(list.Slice(first.Len(), length), second)
	return list
}

func newMapPatchFunc(record, stored reflect.Type) patchFunc {
	patchItem := newPatchFunc(record.Elem(), stored.Elem())
	return func(in *jsontext.Decoder, value reflect.Value) error {
		copied := reflect.MakeMapWithSize(record, value.Len())
		for key, item := range value.Seq2() {
			copied.SetMapIndex(key, item)
		}
		value.Set(copied)
		return readMembers(in, func(name string) error {
			switch name {
			case "drop":
				return dropKeys(in, copied)
			case "set":
				return setKeys(in, copied, patchItem)
			}
			return errPatchMisfit
		})
	}
}

func dropKeys(in *jsontext.Decoder, m reflect.Value) error {
	var keys []string
	err := json.UnmarshalDecode(in, &keys)
	for _, key := range keys {
		m.SetMapIndex(reflect.ValueOf(key), reflect.Value{})
	}
	return err
}

func setKeys(in *jsontext.Decoder, m reflect.Value, patchItem patchFunc) error {
	return readMembers(in, func(name string) error {
		key := reflect.ValueOf(name)
		item := reflect.New(m.Type().Elem()).Elem()
		item.Set(orZero(m.MapIndex(key), item.Type()))
		err := patchItem(in, item)
		m.SetMapIndex(key, item)
		return err
	})
}
