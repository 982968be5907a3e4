package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"drover/cluster"
)

// FormatVersion rises when a release could no longer read the files of the one before.
const FormatVersion = 1

const (
	headerPrefix    = "drover history "
	segmentSuffix   = ".segment"
	indexSuffix     = ".index"
	compressWindow  = 2 << 20
	maxSegmentBytes = 2 << 30 // uncompressed
)

// The kinds of line that are no table's. A reader skips a kind that it does not know.
const (
	statusLine      = "status"
	consulLine      = "consul"     // no value if nothing is known of Consul
	ghostsLine      = "ghosts"     // more of them
	noGhostsLine    = "-ghosts"    // forget all
	eventsLine      = "events"     // more of them
	allocEventsLine = "~events"    // more of them, about allocations
	noEventsLine    = "-events"    // forget all
	momentEndLine   = "end-moment" // the lines since the last one make a snapshot
)

var (
	statusConverter = newConverter[cluster.Status, status]()
	consulConverter = newConverter[cluster.ConsulState, consulState]()
	ghostConverter  = newConverter[cluster.GhostAlloc, ghostAlloc]()
	eventConverter  = newConverter[cluster.Event, event]()
)

// emptySnapshot is what a segment's first moment is a change of.
var emptySnapshot = cluster.NewBuilder().Snapshot()

// NewerFormatError is a segment that a later release wrote.
type NewerFormatError struct {
	Path    string
	Version int
}

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s is in format %d, and this drover reads up to format %d; upgrade drover",
		cluster.Clean(e.Path), e.Version, FormatVersion)
}

// readHeader reads a segment's first line. It returns io.EOF if that is not whole yet.
func readHeader(path string, in *bufio.Reader) error {
	text, err := in.ReadSlice('\n')
	if errors.Is(err, io.EOF) && strings.HasPrefix(headerPrefix+strconv.Itoa(FormatVersion), string(text)) {
		return io.EOF
	}
	number, hasPrefix := strings.CutPrefix(string(text), headerPrefix)
	version, numberErr := strconv.Atoi(strings.TrimSpace(number))
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return err
	case !hasPrefix || numberErr != nil || version < 1:
		return errors.New("it does not begin as a segment does")
	case version > FormatVersion:
		return &NewerFormatError{Path: path, Version: version}
	}
	return nil
}

// readSegment calls use for each line of a segment. With a nil use, it only checks the header.
func readSegment(path string, use func(line) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	in := bufio.NewReader(file)
	err = readHeader(path, in)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil || use == nil {
		return err
	}
	text, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(4*compressWindow))
	if err != nil {
		return err
	}
	defer text.Close()
	limited := &io.LimitedReader{R: text, N: maxSegmentBytes}
	var latest int64
	err = readLines(limited, func(l line) error {
		if l.at.UnixMilli() < latest {
			return errors.New("its times run backwards")
		}
		latest = l.at.UnixMilli()
		return use(l)
	})
	if limited.N == 0 {
		return fmt.Errorf("it holds more than %d GiB", maxSegmentBytes>>30)
	}
	return err
}
