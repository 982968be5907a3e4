package nomad

import (
	"bufio"
	"context"
	"io"

	"drover/crash"
)

// ahead reads a body on a goroutine of its own, so that a long list is unzipped
// on one core while it is decoded on another.
type ahead struct {
	*bufio.Reader
	body   io.Closer
	pipe   *io.PipeReader
	cancel context.CancelCauseFunc // of the request, which ends a read under way
	done   chan struct{}
}

// aheadBytes is more than gzip gives at a time.
const aheadBytes = 64 << 10

func (r *reply) readAhead() {
	out, in := io.Pipe()
	body, done := r.body, make(chan struct{})
	r.body = &ahead{bufio.NewReaderSize(out, aheadBytes), body, out, r.cancel, done}
	go func() {
		defer crash.Guard()
		defer close(done)
		_, err := io.Copy(in, body)
		in.CloseWithError(err)
	}()
}

func (a *ahead) Close() error {
	select {
	case <-a.done:
	default:
		a.cancel(context.Canceled)
		_ = a.pipe.Close()
		<-a.done
	}
	return a.body.Close()
}
