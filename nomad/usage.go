package nomad

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"drover/cluster"
)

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
	if err := c.readFromNode(ctx, a, "stats", &stats); err != nil {
		return nil, err
	}
	var usage []cluster.TaskUsage
	for _, name := range slices.Sorted(maps.Keys(stats.Tasks)) {
		used := stats.Tasks[name].ResourceUsage
		// Under cgroups v2 there is no RSS.
		memory := cmp.Or(used.MemoryStats.RSS, used.MemoryStats.Usage)
		usage = append(usage, cluster.TaskUsage{Task: name, CPU: int(used.CPU.TotalTicks + 0.5), MemoryMB: int((memory + 1<<19) >> 20)})
	}
	return usage, nil
}

// Checks reads the results of an allocation's health checks.
func (c *Client) Checks(ctx context.Context, a *cluster.Alloc) ([]cluster.Check, error) {
	var byID map[string]cluster.Check
	err := c.readFromNode(ctx, a, "checks", &byID)
	return slices.SortedFunc(maps.Values(byID), func(x, y cluster.Check) int {
		return cmp.Or(cmp.Compare(x.Service, y.Service), cmp.Compare(x.Check, y.Check))
	}), err
}

func (c *Client) readFromNode(ctx context.Context, a *cluster.Alloc, what string, out any) error {
	r, err := c.askNode(ctx, "/v1/client/allocation/"+url.PathEscape(a.ID)+"/"+what, InNamespace(a.Namespace))
	if err != nil {
		return err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a reply")
	return r.explain(json.NewDecoder(r).Decode(out))
}
