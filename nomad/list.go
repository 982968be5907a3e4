package nomad

import (
	"context"
	"maps"
	"net/url"
	"strconv"
)

// ListDetail is how much a list says about each object.
type ListDetail uint8

// The levels of detail. They differ only for a kind that has a lightQuery.
const (
	LightList ListDetail = iota
	FullList
)

// List reads every object of the kind, across every namespace that the token can
// read. It calls each for every record, and returns the Raft index that the list
// is current to.
func (k *Kind[K, R]) List(ctx context.Context, c *Client, detail ListDetail, each func(*R)) (uint64, error) {
	if k.customList != nil {
		return k.customList(ctx, c, k, detail, each)
	}
	return readList(ctx, c, k.listRequest(detail), k.newDecoder(), each)
}

// listRequest asks for a list over every namespace.
func (k *KindSpec) listRequest(detail ListDetail) request {
	query := url.Values{}
	if k.isNamespaced {
		query = InNamespace("*")
	}
	maps.Copy(query, k.listQuery)
	if detail == LightList && k.lightQuery != nil {
		maps.Copy(query, k.lightQuery)
	} else {
		maps.Copy(query, k.fullQuery)
	}
	return newRead(k.listPath, query)
}

// oneRowQuery is the query of a list that is read only for its status and headers.
func (k *KindSpec) oneRowQuery(namespace string) url.Values {
	query := InNamespace(namespace)
	query.Set("per_page", "1")
	maps.Copy(query, k.listQuery)
	return query
}

// TableIndex returns the Raft index of the last write to the kind's table,
// deletions and unreadable namespaces included. It costs about a kilobyte. With
// waitPast above zero it waits up to 30 seconds for a write after that index.
func (k *KindSpec) TableIndex(ctx context.Context, c *Client, readableNamespace string, waitPast uint64) (uint64, error) {
	path := k.listPath
	query := k.oneRowQuery("*")
	maps.Copy(query, k.lightQuery)
	if k.indexPath != "" {
		path = k.indexPath
		query.Set("namespace", readableNamespace)
	}
	if waitPast > 0 {
		query.Set("index", strconv.FormatUint(waitPast, 10))
		query.Set("wait", "30s")
	}
	return c.readListIndex(ctx, path, query)
}
