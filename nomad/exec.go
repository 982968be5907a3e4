package nomad

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/crash"
)

// Terminal is the near end of a command that runs in a task.
type Terminal struct {
	In    io.Reader
	Out   io.Writer
	Sizes <-chan TerminalSize
}

// TerminalSize is a terminal's width and height in cells.
type TerminalSize = api.TerminalSize

// Exec runs a command on a terminal in a task, and returns its exit code. It
// returns as soon as ctx ends, even if the agent has stopped answering.
func (c *Client) Exec(ctx context.Context, a *cluster.Alloc, task string, command []string, t Terminal) (int, error) {
	if c.config.ReadOnly {
		return 0, c.failf(ReadOnly, nil, "drover is read-only")
	}
	client, err := c.API()
	if err != nil {
		return 0, err
	}
	type result struct {
		code int
		err  error
	}
	done := make(chan result, 1)
	go func() {
		defer crash.Guard()
		// Given the node's ID, Nomad's client would first send the token to
		// whatever address that node advertises.
		target := &api.Allocation{ID: a.ID}
		query := (&api.QueryOptions{Namespace: a.Namespace}).WithContext(ctx)
		code, err := client.Allocations().Exec(ctx, target, task, true, command, t.In, t.Out, t.Out, t.Sizes, query)
		done <- result{code, err}
	}()
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case r := <-done:
		if r.err == nil {
			return r.code, nil
		}
		return 0, c.explainExec(a, r.err)
	}
}

func (c *Client) explainExec(a *cluster.Alloc, err error) error {
	said := strings.ToLower(err.Error())
	switch cause := nodeFault(said); {
	case strings.Contains(said, "no such file") || strings.Contains(said, "not found in $path"):
		return c.failf(Refused, err, "the task has no /bin/sh")
	case strings.Contains(said, "permission denied") && !strings.Contains(said, "exec"):
		return c.failf(Denied, err, "this token lacks alloc-exec in namespace %s, or alloc-node-exec for a driver without isolation", a.Namespace)
	case cause != nil:
		return c.failf(NotFound, cause, "%v", cause)
	case errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(said, "eof") || strings.Contains(said, "websocket closed"):
		return c.failf(Interrupted, err, "the connection closed; the task may have stopped")
	}
	return c.failf(Refused, err, "%v", err)
}
