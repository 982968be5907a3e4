package nomad

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
)

// Why a node's part of an allocation cannot be had. Test with errors.Is.
var (
	ErrCollected       = errors.New("the allocation has been garbage-collected")
	ErrNodeUnreachable = errors.New("the servers cannot reach the node")
)

const (
	// A log that is followed has a heartbeat every second.
	logSilence = 10 * time.Second
	// maxLogFrame is the most that Nomad puts in a frame.
	maxLogFrame = 64 << 10
)

// LogRequest names a log and the part of it to read.
type LogRequest struct {
	Alloc  *cluster.Alloc
	Task   string
	Stream cluster.Stream
	Tail   int64 // bytes before the end to start at
	Follow bool
}

// LogChunk is the next bytes of a log, cut anywhere. A heartbeat has none.
type LogChunk struct {
	Data    []byte
	MidFile bool // they are the first, and the log has earlier ones
	Full    bool // more are on their way
}

// Logs reads a log through the agent in use, never from the node directly. It
// ends with the first error of deliver, or with nil at the end of a log that is
// not followed.
func (c *Client) Logs(ctx context.Context, req LogRequest, deliver func(LogChunk) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(logSilence, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	r, err := c.askNode(ctx, "/v1/client/fs/logs/"+url.PathEscape(req.Alloc.ID), url.Values{
		"namespace": {req.Alloc.Namespace}, "task": {req.Task}, "type": {string(req.Stream)},
		"follow": {strconv.FormatBool(req.Follow)}, "origin": {"end"},
		// At 0, Nomad would send the whole of the newest file.
		"offset": {strconv.FormatInt(max(req.Tail, 1), 10)},
	})
	if err != nil {
		return err
	}
	defer r.finish()
	for frames, first := json.NewDecoder(r), true; ; {
		var frame struct {
			Data   []byte
			Offset int64
		}
		r.allow(MaxObjectBytes, "a piece of a log")
		silence.Reset(logSilence)
		if err := frames.Decode(&frame); errors.Is(err, io.EOF) && !req.Follow {
			return nil
		} else if err != nil {
			return r.explain(err)
		}
		// The first frame's offset is the end of the node's first read, which lies within it.
		chunk := LogChunk{frame.Data, first && frame.Offset > int64(len(frame.Data)), len(frame.Data) >= maxLogFrame}
		first = first && len(frame.Data) == 0
		if err := deliver(chunk); err != nil {
			return err
		}
	}
}

// askNode makes a read that the agent passes on to an allocation's node.
func (c *Client) askNode(ctx context.Context, path string, query url.Values) (*reply, error) {
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query, pinned: true})
	if e, ok := errors.AsType[*Error](err); ok && e.cause == nil {
		e.cause = nodeFault(e.Body)
	}
	return r, err
}

// nodeFault goes by the words, since the statuses differ between versions.
func nodeFault(said string) error {
	said = strings.ToLower(said)
	for _, phrase := range []string{"not found on client", "unknown allocation", "alloc not found", "failed to list entries"} {
		if strings.Contains(said, phrase) {
			return ErrCollected
		}
	}
	for _, phrase := range []string{"no path to node", "unknown node"} {
		if strings.Contains(said, phrase) {
			return ErrNodeUnreachable
		}
	}
	return nil
}
