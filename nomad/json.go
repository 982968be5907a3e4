package nomad

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// All JSON goes through the streaming successor of encoding/json, with one of two sets of options.
var (
	// wireOptions are for the wire types, which spell each name exactly as Nomad does.
	wireOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	// apiJSONOptions are for every other type. They give the behaviour of encoding/json,
	// which the types of Nomad's api package rely on: names match in any case, a
	// duration is a number, and a nil slice is null. Errors are as with wireOptions.
	apiJSONOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
)

var errUnexpectedJSON = errors.New("not the expected JSON")

func newJSONDecoder(r io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(r, wireOptions) }

// decodeNext reads one value into a type that is not a wire type.
func decodeNext(dec *jsontext.Decoder, out any) error {
	return json.UnmarshalDecode(dec, out, apiJSONOptions)
}

// forEachElement calls readElement for each element of an array, which may be null.
func forEachElement(dec *jsontext.Decoder, readElement func() error) error {
	start, err := dec.ReadToken()
	switch {
	case err != nil:
		return err
	case start.Kind() == jsontext.KindNull:
		return nil
	case start.Kind() != jsontext.KindBeginArray:
		return errUnexpectedJSON
	}
	for dec.PeekKind() != jsontext.KindEndArray {
		if err := readElement(); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}

// beginObject reads the brace that opens an object. For null it reads that and
// returns false. Any other value is an error that names the field.
func beginObject(dec *jsontext.Decoder) (isObject bool, err error) {
	if dec.PeekKind() != jsontext.KindBeginObject {
		return false, json.UnmarshalDecode(dec, new(struct{}))
	}
	_, err = dec.ReadToken()
	return err == nil, err
}
