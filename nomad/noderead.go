package nomad

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// Why a read from an allocation's node failed. Test with errors.Is.
var (
	ErrCollected       = errors.New("the allocation has been garbage-collected")
	ErrNodeUnreachable = errors.New("the servers cannot reach the node")
)

// openNodeRead starts a read that the agent passes on to an allocation's node.
func (c *Client) openNodeRead(ctx context.Context, path string, query url.Values) (*reply, error) {
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query, noFailover: true, isShort: true})
	if e, ok := errors.AsType[*Error](err); ok && (e.cause == nil || errors.Is(e, ErrLostTouch)) {
		e.cause = cmp.Or(nodeErrorIn(e.Body), e.cause)
	}
	return r, err
}

// nodeErrorIn returns ErrCollected, ErrNodeUnreachable or nil. It goes by the
// words, since the statuses differ between versions.
func nodeErrorIn(message string) error {
	message = strings.ToLower(message)
	switch {
	case containsAny(message, "not found on client", "unknown allocation", "alloc not found", "failed to list entries"):
		return ErrCollected
	case containsAny(message, "no path to node", "unknown node"):
		return ErrNodeUnreachable
	}
	return nil
}
