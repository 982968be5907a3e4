package nomad

import (
	"context"
	"net/url"
	"sync"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
)

// ServiceKind declares the registrations in Nomad's own service catalogue.
var ServiceKind = declare(&Kind[string, cluster.Service]{
	KindSpec: KindSpec{
		Plural:   "services",
		listPath: "/v1/services",
		// The catalogue cannot be paged, but a name that nobody uses has the same index.
		indexPath:    servicePath("drover-index-probe"),
		ListIsSlow:   true,
		objectPath:   func(s cluster.Subject) string { return servicePath(s.Name) },
		topic:        "Service",
		payloadField: "Service",
		permission:   jobPermission,
	},
	Table:      cluster.ServiceTable,
	newDecoder: newWireDecoder[wireService, cluster.Service],
	customList: listServices,
	// A removal may come with any write, such as the plan that marks an allocation lost.
	adjustEvent: func(e *Event, eventType string, _ *cluster.Service) {
		e.IsRemoval = eventType != "ServiceRegistration"
	},
})

// servicePath lists the registrations of one name.
func servicePath(name string) string { return "/v1/service/" + url.PathEscape(name) }

// listServices reads the names, and then the registrations of each, which is the
// only way that Nomad gives them. So some records may be newer than the index.
func listServices(
	ctx context.Context, c *Client, k *Kind[string, cluster.Service], detail ListDetail, each func(*cluster.Service),
) (uint64, error) {
	var catalogue []*wireServiceNames
	collect := func(names *wireServiceNames) { catalogue = append(catalogue, names) }
	namesDecoder := newWireDecoder[wireServiceNames, wireServiceNames]()
	index, err := readList(ctx, c, k.listRequest(detail), namesDecoder, collect)
	if err != nil {
		return 0, err
	}
	var mu sync.Mutex
	eachLocked := func(s *cluster.Service) {
		mu.Lock()
		defer mu.Unlock()
		each(s)
	}
	reads, ctx := errgroup.WithContext(ctx)
	// Job specs and node details are read meanwhile, and are about twice as many.
	parallelReads := c.ParallelReads() / 2
	reads.SetLimit(parallelReads)
	if parallelReads > MinParallelReads {
		defer c.Close()
	}
	for _, names := range catalogue {
		for _, service := range names.Services {
			reads.Go(func() error {
				defer crash.Guard()
				req := newShortRead(servicePath(service.ServiceName), InNamespace(names.Namespace))
				_, err := readList(ctx, c, req, k.newDecoder(), eachLocked)
				if IsDenied(err) {
					return nil // Access reports the namespace.
				}
				return err
			})
		}
	}
	return index, reads.Wait()
}

// wireServiceNames is one namespace's part of the service catalogue.
type wireServiceNames struct {
	Namespace string
	Services  []struct{ ServiceName string }
}

func (w *wireServiceNames) IsValid() bool { return w.Namespace != "" }

func (w *wireServiceNames) ToRecord(*interner) *wireServiceNames { return new(*w) }

type wireService struct {
	ID, ServiceName, Namespace, JobID, AllocID, NodeID, Address string
	Port                                                        int
	CreateIndex, ModifyIndex                                    uint64
}

func (w *wireService) IsValid() bool { return w.ID != "" }

func (w *wireService) ToRecord(names *interner) *cluster.Service {
	return &cluster.Service{
		ID:          w.ID,
		Name:        intern(names, w.ServiceName),
		Namespace:   intern(names, w.Namespace),
		JobID:       intern(names, w.JobID),
		AllocID:     w.AllocID,
		NodeID:      intern(names, w.NodeID),
		Address:     intern(names, w.Address),
		Port:        w.Port,
		CreateIndex: w.CreateIndex,
		ModifyIndex: w.ModifyIndex,
	}
}
