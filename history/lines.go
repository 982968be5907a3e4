package history

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A line reads "CHECKSUM MILLISECONDS KIND VALUE VALUE…". Each has a checksum because
// zstd's own comes only at the end of a file, which a crash never writes.
const (
	// fullLineBytes is the size past which no further value joins a line.
	fullLineBytes = 64 << 10
	// maxLineBytes bounds what one line can make a reader allocate.
	maxLineBytes = 4 << 20
)

var errOversized = fmt.Errorf("a record is larger than %d MiB", maxLineBytes>>20)

// line is valid until the next one is read.
type line struct {
	at     time.Time
	kind   string
	values []byte
}

// lineWriter puts values of one kind on one line. It keeps its first error.
type lineWriter struct {
	out     io.Writer
	at      time.Time
	kind    string // of the open line; empty if there is none
	text    bytes.Buffer
	written int64
	err     error
}

func (w *lineWriter) add(kind string, value any) {
	w.makeRoom(kind)
	w.text.WriteByte(' ')
	w.err = cmp.Or(w.err, json.MarshalWrite(&w.text, value, jsonOptions))
}

// addPatch adds the results of patchOf to the open line.
func (w *lineWriter) addPatch(patch []byte, err error) {
	w.text.WriteByte(' ')
	w.text.Write(patch)
	w.err = cmp.Or(w.err, err)
}

// makeRoom opens a line of a kind, unless one is open that is not full.
func (w *lineWriter) makeRoom(kind string) (isNewLine bool) {
	isNewLine = kind != w.kind || w.text.Len() > fullLineBytes
	if isNewLine {
		w.begin(kind)
	}
	return isNewLine
}

// begin ends the open line, and opens one that has no values yet.
func (w *lineWriter) begin(kind string) {
	w.endLine()
	w.kind = kind
	fmt.Fprintf(&w.text, "%d %s", w.at.UnixMilli(), kind)
}

func (w *lineWriter) endLine() {
	const checksumAndNewline = len("00000000 \n")
	if w.text.Len()+checksumAndNewline >= maxLineBytes {
		w.err = cmp.Or(w.err, errOversized)
	}
	if w.kind != "" && w.err == nil {
		var n int
		n, w.err = fmt.Fprintf(w.out, "%08x %s\n", crc32.ChecksumIEEE(w.text.Bytes()), w.text.Bytes())
		w.written += int64(n)
	}
	w.kind = ""
	w.text.Reset()
}

// readLines calls use for each whole line. Input that ends early is no error, since
// its writer may still be at work, or may have been killed.
func readLines(in io.Reader, use func(line) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	for lines.Scan() {
		l, err := parseLine(lines.Bytes())
		if err != nil {
			return err
		}
		if err := use(l); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return errOversized
	default:
		return err
	}
}

func parseLine(text []byte) (line, error) {
	space := []byte(" ")
	checksum, text, _ := bytes.Cut(text, space)
	if string(checksum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) {
		return line{}, errors.New("a checksum is wrong")
	}
	timeText, text, _ := bytes.Cut(text, space)
	kind, values, _ := bytes.Cut(text, space)
	milliseconds, err := strconv.ParseInt(string(timeText), 10, 64)
	if err != nil {
		return line{}, errors.New("a line has no time")
	}
	return line{at: time.UnixMilli(milliseconds), kind: string(kind), values: values}, nil
}

// decodeAll calls decode until a line has no value left.
func decodeAll(values []byte, decode func(*jsontext.Decoder) error) error {
	in := jsontext.NewDecoder(bytes.NewBuffer(values), jsonOptions)
	for in.InputOffset() < int64(len(values)) {
		if err := decode(in); err != nil {
			return err
		}
	}
	return nil
}

// decodeEach decodes a line of whole values.
func decodeEach[R, S any](values []byte, convert converter[R, S], use func(*R)) error {
	return decodeKeyed(values, convert, func(_ *jsontext.Decoder, value R) error {
		use(&value)
		return nil
	})
}

// decodeKeyed decodes each key of a line, and calls use to decode what follows it.
func decodeKeyed[K, S any](values []byte, convert converter[K, S], use func(*jsontext.Decoder, K) error) error {
	return decodeAll(values, func(in *jsontext.Decoder) error {
		var stored S
		if err := json.UnmarshalDecode(in, &stored); err != nil {
			return err
		}
		return use(in, *convert.toRecord(&stored))
	})
}
