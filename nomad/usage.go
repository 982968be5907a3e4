package nomad

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/url"
	"slices"

	"drover/cluster"
)

const bytesPerMB = 1 << 20

// Usage reads what an allocation's running tasks consume, by task name. A
// node of Nomad 1.11 reports nothing unless telemetry.publish_allocation_metrics is on.
func (c *Client) Usage(ctx context.Context, a *cluster.Alloc) ([]cluster.TaskUsage, error) {
	var stats struct {
		Tasks map[string]struct {
			ResourceUsage struct {
				MemoryStats struct{ RSS, Usage int64 }
				CPU         struct{ TotalTicks float64 } `json:"CpuStats"`
			}
		}
	}
	if err := c.readAllocEndpoint(ctx, a, "stats", &stats); err != nil {
		return nil, err
	}
	var usage []cluster.TaskUsage
	for _, name := range slices.Sorted(maps.Keys(stats.Tasks)) {
		used := stats.Tasks[name].ResourceUsage
		// Under cgroups v2 there is no RSS.
		memoryBytes := cmp.Or(used.MemoryStats.RSS, used.MemoryStats.Usage)
		usage = append(usage, cluster.TaskUsage{
			Task:     name,
			CPU:      int(math.Round(used.CPU.TotalTicks)),
			MemoryMB: int(math.Round(float64(memoryBytes) / bytesPerMB)),
		})
	}
	return usage, nil
}

// Checks reads the results of an allocation's health checks.
func (c *Client) Checks(ctx context.Context, a *cluster.Alloc) ([]cluster.CheckResult, error) {
	var byID map[string]cluster.CheckResult
	err := c.readAllocEndpoint(ctx, a, "checks", &byID)
	checks := slices.SortedFunc(maps.Values(byID), func(x, y cluster.CheckResult) int {
		return cmp.Or(cmp.Compare(x.Service, y.Service), cmp.Compare(x.Check, y.Check))
	})
	return checks, err
}

func (c *Client) readAllocEndpoint(ctx context.Context, a *cluster.Alloc, endpoint string, out any) error {
	path := "/v1/client/allocation/" + url.PathEscape(a.ID) + "/" + endpoint
	r, err := c.openNodeRead(ctx, path, InNamespace(a.Namespace))
	if err != nil {
		return err
	}
	defer r.close()
	r.limitNext("a reply")
	return r.explain(decodeNext(newJSONDecoder(r), out))
}
