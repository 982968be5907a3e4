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

// Usage reads what an allocation's running tasks consume, by task name.
func (c *Client) Usage(ctx context.Context, a *cluster.Alloc) ([]cluster.TaskUsage, error) {
	r, err := c.askNode(ctx, "/v1/client/allocation/"+url.PathEscape(a.ID)+"/stats", InNamespace(a.Namespace))
	if err != nil {
		return nil, err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a reply")
	var stats struct {
		Tasks map[string]struct {
			ResourceUsage struct {
				MemoryStats struct{ RSS, Usage int64 }
				CPU         struct{ TotalTicks float64 } `json:"CpuStats"`
			}
		}
	}
	if err := json.NewDecoder(r).Decode(&stats); err != nil {
		return nil, r.explain(err)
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
