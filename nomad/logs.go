package nomad

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"drover/cluster"
)

const (
	// A log that is followed has a heartbeat every second.
	logIdleTimeout = 10 * time.Second
	// maxLogFrameBytes is the most that Nomad puts in a frame.
	maxLogFrameBytes = 64 << 10
)

// LogRequest names a log and the part of it to read.
type LogRequest struct {
	Alloc  *cluster.Alloc
	Task   string
	Stream cluster.LogStream
	Tail   int64 // bytes before the end to start at
	Follow bool
}

// LogChunk is the next bytes of a log, cut anywhere. A heartbeat has none.
type LogChunk struct {
	Data          []byte
	StartsMidFile bool // they are the first, and the log has earlier ones
	HasMore       bool // more are on their way
}

// Logs reads a log through the agent in use, never from the node directly. It
// ends with the first error of deliver, or with nil at the end of a log that is
// not followed.
func (c *Client) Logs(ctx context.Context, req LogRequest, deliver func(LogChunk) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(logIdleTimeout, func() { cancel(context.DeadlineExceeded) })
	defer idleTimer.Stop()
	r, err := c.openNodeRead(ctx, "/v1/client/fs/logs/"+url.PathEscape(req.Alloc.ID), url.Values{
		"namespace": {req.Alloc.Namespace},
		"task":      {req.Task},
		"type":      {string(req.Stream)},
		"follow":    {strconv.FormatBool(req.Follow)},
		"origin":    {"end"},
		// At 0, Nomad would send the whole of the newest file.
		"offset": {strconv.FormatInt(max(req.Tail, 1), 10)},
	})
	if err != nil {
		return err
	}
	defer r.close()
	dec := newJSONDecoder(r)
	hasHadData := false
	for {
		var frame struct {
			Data   []byte
			Offset int64
		}
		r.limitNext("a piece of a log")
		idleTimer.Reset(logIdleTimeout)
		err := decodeNext(dec, &frame)
		if errors.Is(err, io.EOF) && !req.Follow {
			return nil
		}
		if err != nil {
			return r.explain(err)
		}
		chunk := LogChunk{
			Data: frame.Data,
			// The first frame's offset is where the node's first read ended. If that is
			// more than the frame holds, the read began after the start of the file.
			StartsMidFile: !hasHadData && frame.Offset > int64(len(frame.Data)),
			HasMore:       len(frame.Data) >= maxLogFrameBytes,
		}
		hasHadData = hasHadData || len(frame.Data) > 0
		idleTimer.Stop() // a pager that reads slowly is no silent node
		if err := deliver(chunk); err != nil {
			return err
		}
	}
}
