package nomad

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
)

// AllocKind declares allocations. A light list lacks tasks and resources, and is
// a fifth of the size. An event lacks JobType, JobVersion and Spec.
var AllocKind = declare(&Kind[string, cluster.Alloc]{
	KindSpec: KindSpec{
		Plural:             "allocations",
		listPath:           "/v1/allocations",
		fullQuery:          url.Values{"resources": {"true"}},
		lightQuery:         url.Values{"task_states": {"false"}},
		objectPath:         pathByID("/v1/allocation/"),
		notFoundReplies:    []string{"alloc not found"},
		topic:              "Allocation",
		payloadField:       "Allocation",
		EveryWriteHasEvent: true,
		permission:         jobPermission,
	},
	Table:       cluster.AllocTable,
	newDecoder:  newWireDecoder[wireAlloc, cluster.Alloc],
	customList:  listAllocs,
	adjustEvent: func(_ *Event, _ string, a *cluster.Alloc) { a.TasksKnown = true },
})

// listAllocs sets TasksKnown, which a row that has no tasks yet does not show by itself.
func listAllocs(
	ctx context.Context, c *Client, k *Kind[string, cluster.Alloc], detail ListDetail, each func(*cluster.Alloc),
) (uint64, error) {
	return readList(ctx, c, k.listRequest(detail), k.newDecoder(), func(a *cluster.Alloc) {
		a.TasksKnown = detail == FullList
		each(a)
	})
}

// Alloc reads an allocation, with the spec of its own job version.
func (c *Client) Alloc(ctx context.Context, id string) (*cluster.Alloc, error) {
	return readObject(ctx, c, AllocKind.pathOf(id), nil, AllocKind.newDecoder())
}

// AllocsByID gives the rows of a full list for some allocations, at a tenth of the bytes of
// reading each. It may give others too. With an error, it returns those that it has read.
func (c *Client) AllocsByID(ctx context.Context, ids []string) ([]*cluster.Alloc, error) {
	// This keeps the URL under the 4 KB that proxies commonly allow.
	const idsPerRequest = 300
	var allocs []*cluster.Alloc
	for batch := range slices.Chunk(ids, idsPerRequest) {
		req := AllocKind.listRequest(FullList)
		req.query.Set("filter", idFilter(batch))
		req.noFailover = true
		_, err := readList(ctx, c, req, AllocKind.newDecoder(), func(a *cluster.Alloc) {
			a.TasksKnown = true
			allocs = append(allocs, a)
		})
		if err != nil {
			return allocs, err
		}
	}
	return allocs, nil
}

// idFilter is the only filter that drover sends. One that does not suit its field's type
// crashes older servers.
func idFilter(ids []string) string {
	prefixes := make([]string, len(ids))
	for i, id := range ids {
		prefixes[i] = regexp.QuoteMeta(cluster.ShortID(id))
	}
	return "ID matches " + strconv.Quote("^("+strings.Join(prefixes, "|")+")")
}

// JobAllocs lists a job's allocations with their tasks, in no order. They lack
// Resources, Spec and PreviousID.
func (c *Client) JobAllocs(ctx context.Context, key cluster.JobKey) ([]*cluster.Alloc, error) {
	query := InNamespace(key.Namespace)
	query.Set("all", "true") // a purged job of the same name may have left some running
	allocs, err := readSlice(ctx, c, JobPath(key.ID)+"/allocations", query, AllocKind.newDecoder())
	for _, a := range allocs {
		a.TasksKnown = true
	}
	return allocs, err
}

// NodeAllocs lists a node's allocations whole, in no order. Nomad silently
// leaves out those of namespaces that the token cannot read.
func (c *Client) NodeAllocs(ctx context.Context, id string) ([]*cluster.Alloc, error) {
	return readSlice(ctx, c, NodeKind.pathOf(id)+"/allocations", nil, AllocKind.newDecoder())
}
