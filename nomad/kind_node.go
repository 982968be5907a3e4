package nomad

import (
	"context"
	"net/url"

	"drover/cluster"
)

// NodeKind declares nodes. A list lacks their details.
var NodeKind = declare(&Kind[string, cluster.Node]{
	KindSpec: KindSpec{
		Plural:           "nodes",
		listPath:         "/v1/nodes",
		fullQuery:        url.Values{"resources": {"true"}},
		objectPath:       pathByID("/v1/node/"),
		notFoundReplies:  []string{"node not found"},
		topic:            "Node",
		payloadField:     "Node",
		removalEventType: "NodeDeregistration",
		// Each report of a client on its allocations sends the whole node again.
		unchangedEventType: "AllocationUpdated",
		EveryWriteHasEvent: true,
		permission:         nodePermission,
	},
	Table:      cluster.NodeTable,
	newDecoder: newWireDecoder[wireNode, cluster.Node],
})

// Node reads a node in detail.
func (c *Client) Node(ctx context.Context, id string) (*cluster.Node, error) {
	return readObject(ctx, c, NodeKind.pathOf(id), nil, NodeKind.newDecoder())
}
