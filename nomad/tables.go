package nomad

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
)

// The functions here list whole tables, across every namespace that the token
// can read. Each calls row for every record, and returns the Raft index that
// the list is current to. None sends a filter: a bad one crashes older servers.

// Allocs lists allocations. A light list lacks tasks and resources, and is a
// fifth of the size.
func (c *Client) Allocs(ctx context.Context, light bool, row func(*cluster.Alloc)) (uint64, error) {
	query := InNamespace("*")
	if light {
		query.Set("task_states", "false")
	} else {
		query.Set("resources", "true")
	}
	return each[wireAlloc](ctx, c, "/v1/allocations", query, func(a *cluster.Alloc) {
		a.TasksKnown = !light
		row(a)
	})
}

// Nodes lists nodes without their details.
func (c *Client) Nodes(ctx context.Context, row func(*cluster.Node)) (uint64, error) {
	return each[wireNode](ctx, c, "/v1/nodes", url.Values{"resources": {"true"}}, row)
}

// Jobs lists jobs without their specs.
func (c *Client) Jobs(ctx context.Context, row func(*cluster.Job)) (uint64, error) {
	return each[wireJob](ctx, c, "/v1/jobs", InNamespace("*"), row)
}

// Evals lists evaluations.
func (c *Client) Evals(ctx context.Context, row func(*cluster.Eval)) (uint64, error) {
	return each[wireEval](ctx, c, "/v1/evaluations", InNamespace("*"), row)
}

// Deployments lists deployments.
func (c *Client) Deployments(ctx context.Context, row func(*cluster.Deployment)) (uint64, error) {
	return each[wireDeployment](ctx, c, "/v1/deployments", InNamespace("*"), row)
}

// serviceNames is one namespace's part of the service catalogue.
type serviceNames struct {
	Namespace string
	Services  []struct{ ServiceName string }
}

func (w *serviceNames) Valid() bool { return w.Namespace != "" }

func (w *serviceNames) Record(*interner) *serviceNames { return new(*w) }

// Services lists service registrations. Nomad gives them only name by name, so
// some rows may be newer than the index.
func (c *Client) Services(ctx context.Context, row func(*cluster.Service)) (uint64, error) {
	var catalogue []*serviceNames
	index, err := each[serviceNames](ctx, c, "/v1/services", InNamespace("*"), func(n *serviceNames) { catalogue = append(catalogue, n) })
	if err != nil {
		return 0, err
	}
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(3)
	for _, in := range catalogue {
		for _, name := range in.Services {
			reads.Go(func() error {
				defer crash.Guard()
				_, err := each[wireService](ctx, c, "/v1/service/"+url.PathEscape(name.ServiceName), InNamespace(in.Namespace), func(s *cluster.Service) {
					mu.Lock()
					defer mu.Unlock()
					row(s)
				})
				if IsDenied(err) {
					return nil // Access reports the namespace.
				}
				return err
			})
		}
	}
	return index, reads.Wait()
}

// TableIndex returns the Raft index of the last write to a table, deletions and
// unreadable namespaces included. It costs about a kilobyte. With after above
// zero it waits up to 30 seconds for a later write. The namespace must be one
// that the token can read.
func (c *Client) TableIndex(ctx context.Context, table cluster.Kind, namespace string, after uint64) (uint64, error) {
	query := url.Values{"namespace": {"*"}, "per_page": {"1"}}
	var path string
	switch table {
	case cluster.KindAlloc:
		path = "/v1/allocations"
		query.Set("task_states", "false")
	case cluster.KindEval:
		path = "/v1/evaluations"
	case cluster.KindService:
		// The catalogue cannot be paged, but a name nobody uses has the same index.
		path = "/v1/service/drover-index-probe"
		query.Set("namespace", namespace)
	default:
		path = "/v1/" + string(table) + "s"
	}
	if after > 0 {
		query.Set("index", strconv.FormatUint(after, 10))
		query.Set("wait", "30s")
	}
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query})
	if err != nil {
		return 0, err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a reply")
	dec := newDecoder(r)
	if err := elements(dec, dec.SkipValue); err != nil {
		return 0, r.explain(err)
	}
	r.drain()
	return r.index, nil
}
