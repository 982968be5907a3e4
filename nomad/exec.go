package nomad

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/crash"
)

// Terminal is the local terminal of a command that runs in a task.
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
		return 0, c.errorf(ReadOnly, nil, "drover is read-only")
	}
	client, err := c.newAPIClient()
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
		done <- result{code: code, err: err}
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
	message := strings.ToLower(err.Error())
	nodeErr := nodeErrorIn(message)
	switch {
	case containsAny(message, "no such file", "not found in $path"):
		return c.errorf(Refused, err, "the task has no /bin/sh")
	case isACLRefusal(err.Error()) && !strings.Contains(message, "exec"):
		return c.errorf(Denied, err,
			"this token lacks alloc-exec in namespace %s, or alloc-node-exec for a driver without isolation",
			a.Namespace)
	case nodeErr != nil:
		return c.errorf(NotFound, nodeErr, "%v", nodeErr)
	case errors.Is(err, io.ErrUnexpectedEOF) || containsAny(message, "eof", "websocket closed"):
		return c.errorf(Interrupted, err, "the connection closed; the task may have stopped")
	}
	return c.errorf(Refused, err, "%v", err)
}

// newAPIClient returns Nomad's own client, which knows the exec protocol, for the
// agent in use. It bypasses the read-only guard.
func (c *Client) newAPIClient() (*api.Client, error) {
	a := c.agents[c.currentAgent.Load()]
	config := &api.Config{
		Address:    a.base.String(),
		Region:     c.config.Region,
		SecretID:   c.config.Token,
		HttpClient: withPathPrefix(a.pooled, a.base.Path),
	}
	if a.user != nil {
		password, _ := a.user.Password()
		config.HttpAuth = &api.HttpBasicAuth{Username: a.user.Username(), Password: password}
	}
	return api.NewClient(config)
}

// withPathPrefix puts a proxy's prefix back before each path, since Nomad's client drops
// it. The transport's Proxy function is the only hook that its websocket dialer calls
// with the request.
func withPathPrefix(client *http.Client, prefix string) *http.Client {
	original, ok := client.Transport.(*http.Transport)
	if !ok || prefix == "" {
		return client
	}
	transport := original.Clone()
	transport.DisableKeepAlives = true
	transport.Proxy = func(req *http.Request) (*url.URL, error) {
		if strings.HasPrefix(req.URL.Path, "/v1/") {
			req.URL.Path = prefix + req.URL.Path
		}
		return original.Proxy(req)
	}
	return &http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}
}
