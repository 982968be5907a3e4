package nomad

import (
	"context"
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// readObject reads a single object.
func readObject[R any](ctx context.Context, c *Client, path string, query url.Values, decoder recordDecoder[R]) (*R, error) {
	r, err := c.do(ctx, newShortRead(path, query))
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.limitNext("a reply")
	if err := json.UnmarshalDecode(newJSONDecoder(r), decoder.EmptyWire()); err != nil {
		return nil, r.explain(err)
	}
	record := decoder.Record(&c.interner)
	if record == nil {
		return nil, r.explain(errUnexpectedJSON)
	}
	r.discardRest()
	return record, nil
}

// readList reads a list row by row, and returns the index that it is current to.
// Lists are never paged: one request is one consistent view, and paging over
// every namespace can loop forever.
func readList[R any](ctx context.Context, c *Client, req request, decoder recordDecoder[R], each func(*R)) (uint64, error) {
	r, err := c.do(ctx, req)
	if err != nil {
		return 0, err
	}
	defer r.close()
	r.limitNext("a row")
	dec := newJSONDecoder(r)
	isNull := dec.PeekKind() == jsontext.KindNull
	rows := 0
	err = forEachElement(dec, func() error {
		rows++
		if rows > MaxListRows {
			return r.tooLargeError("a list", fmt.Sprintf("%d rows", MaxListRows))
		}
		if r.bytesRead > MaxListBytes {
			return r.tooLargeError("a list", fmt.Sprintf("%d GiB", MaxListBytes>>30))
		}
		r.limitNext("a row")
		if err := json.UnmarshalDecode(dec, decoder.EmptyWire()); err != nil {
			return err
		}
		record := decoder.Record(&c.interner)
		if record == nil {
			return errUnexpectedJSON
		}
		each(record)
		return nil
	})
	if err == nil && rows == 0 {
		err = r.checkEmptyAnswer(isNull)
	}
	if err != nil {
		return 0, r.explain(err)
	}
	r.discardRest()
	return r.raftIndex, nil
}

// readSlice reads a whole list into memory.
func readSlice[R any](ctx context.Context, c *Client, path string, query url.Values, decoder recordDecoder[R]) ([]*R, error) {
	var records []*R
	collect := func(record *R) { records = append(records, record) }
	if _, err := readList(ctx, c, newRead(path, query), decoder, collect); err != nil {
		return nil, err
	}
	return records, nil
}

// readListIndex skips the rows of a list, and returns the index that it is current to.
func (c *Client) readListIndex(ctx context.Context, path string, query url.Values) (uint64, error) {
	r, err := c.do(ctx, newShortRead(path, query))
	if err != nil {
		return 0, err
	}
	defer r.close()
	r.limitNext("a reply")
	dec := newJSONDecoder(r)
	isNull := dec.PeekKind() == jsontext.KindNull
	err = forEachElement(dec, dec.SkipValue)
	if err == nil && !r.hasIndexHeader {
		err = r.checkEmptyAnswer(isNull)
	}
	if err != nil {
		return 0, r.explain(err)
	}
	r.discardRest()
	return r.raftIndex, nil
}
