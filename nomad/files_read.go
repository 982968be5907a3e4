package nomad

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"drover/cluster"
)

// MaxFileBytes is how much of a file is read.
const MaxFileBytes = 1 << 20

// ReadFile reads the first MaxFileBytes of a file, or the last. For a path that leads to
// anything but a regular file, it says only what that is. The path must not be that of a FIFO.
func (c *Client) ReadFile(ctx context.Context, a *cluster.Alloc, filePath string, fromEnd bool) (cluster.FileContent, error) {
	content, err := c.readFile(ctx, a, filePath, fromEnd)
	if errors.Is(err, errShortFile) {
		// It may have been written anew meanwhile, as a template is.
		content, err = c.readFile(ctx, a, filePath, fromEnd)
	}
	if err != nil {
		return cluster.FileContent{}, c.checkCollected(ctx, a, err)
	}
	return content, nil
}

var errShortFile = errors.New("the node sent only a part of the file")

func (c *Client) readFile(ctx context.Context, a *cluster.Alloc, filePath string, fromEnd bool) (cluster.FileContent, error) {
	file, err := c.statFile(ctx, a, filePath)
	content := cluster.FileContent{File: file}
	if err != nil || file.Kind != cluster.RegularFile || file.Size <= 0 {
		return content, err
	}
	if fromEnd {
		content.Offset = max(file.Size-MaxFileBytes, 0)
	}
	// fs/cat and fs/readat answer an error with 200 and its text, which could be a file's
	// own. So does fs/stream, but there a file's bytes come inside JSON frames.
	query := url.Values{"follow": {"false"}, "origin": {"start"}, "offset": {strconv.FormatInt(content.Offset, 10)}}
	err = c.callFiles(ctx, "stream", a, filePath, query, func(r *reply, keepWaiting func()) error {
		return r.readFileFrames(&content, keepWaiting)
	})
	switch {
	case err != nil || content.IsBinary:
		content.Data = nil
		return content, err
	case int64(len(content.Data)) < min(file.Size, MaxFileBytes):
		return content, c.errorf(Interrupted, errShortFile, "%v", errShortFile)
	}
	// A file that is being written has grown since the stat.
	content.Size = max(file.Size, content.Offset+int64(len(content.Data)))
	content.Data = content.Data[:min(len(content.Data), MaxFileBytes)]
	return content, nil
}

// readFileFrames adds to the content until the reply ends, the limit is passed or the
// file turns out to be binary.
func (r *reply) readFileFrames(content *cluster.FileContent, keepWaiting func()) error {
	body := bufio.NewReader(r)
	first, err := body.Peek(1)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	case first[0] != '{':
		return r.errorInBody(body)
	}
	dec := newJSONDecoder(body)
	for len(content.Data) <= MaxFileBytes && !content.IsBinary {
		var frame struct{ Data []byte }
		err := decodeNext(dec, &frame)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// A heartbeat has no data, and comes also while a read is stuck.
		if len(frame.Data) > 0 {
			keepWaiting()
		}
		content.Data = append(content.Data, frame.Data...)
		content.IsBinary = bytes.IndexByte(frame.Data, 0) >= 0
	}
	return nil
}

// errorInBody words an error that came with the status 200.
func (r *reply) errorInBody(body io.Reader) error {
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBodyBytes))
	e := r.client.explainStatus(r.from, &http.Response{StatusCode: http.StatusOK, Status: "200 OK"}, string(text))
	e.cause = cmp.Or(nodeErrorIn(e.Body), e.cause)
	return e
}
