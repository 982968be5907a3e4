package nomad

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/url"
	"slices"
	"time"

	"drover/cluster"
)

const bytesPerMB = 1 << 20

// Usage reads what an allocation's running tasks consume, by task name. A
// node of Nomad 1.11 reports nothing unless telemetry.publish_allocation_metrics is on.
func (c *Client) Usage(ctx context.Context, a *cluster.Alloc) ([]cluster.TaskUsage, error) {
	var stats struct {
		Tasks map[string]struct {
			ResourceUsage struct {
				MemoryStats struct{ RSS, Usage, Cache int64 }
				CPU         struct{ TotalTicks float64 } `json:"CpuStats"`
			}
			Pids      map[int]struct{ MemoryStats struct{ RSS int64 } }
			Timestamp int64
		}
	}
	if err := c.readAllocEndpoint(ctx, a, "stats", &stats); err != nil {
		return nil, err
	}
	var usage []cluster.TaskUsage
	for _, name := range slices.Sorted(maps.Keys(stats.Tasks)) {
		task := stats.Tasks[name]
		// Under cgroups v2 there may be no RSS, and Usage counts the page cache.
		memory := task.ResourceUsage.MemoryStats
		var firstProcessBytes int64
		if len(task.Pids) > 1 {
			firstProcessBytes = task.Pids[slices.Min(slices.Collect(maps.Keys(task.Pids)))].MemoryStats.RSS
		}
		usage = append(usage, cluster.TaskUsage{
			Task:            name,
			CPU:             int(math.Round(task.ResourceUsage.CPU.TotalTicks)),
			MemoryMB:        toMB(cmp.Or(memory.RSS, max(0, memory.Usage-memory.Cache))),
			MayIncludeCache: memory.RSS == 0 && memory.Cache == 0 && memory.Usage > 0,
			FirstProcessMB:  toMB(firstProcessBytes),
			MeasuredAt:      time.Unix(0, task.Timestamp),
		})
	}
	return usage, nil
}

// NodeUsage reads what a node's whole machine consumes.
func (c *Client) NodeUsage(ctx context.Context, nodeID string) (cluster.NodeUsage, error) {
	var stats struct {
		Memory        struct{ Total, Available int64 }
		CPU           []struct{ Idle float64 } // in percent
		AllocDirStats struct {
			Used, Available   int64
			InodesUsedPercent float64
		}
		Uptime    int64 // in seconds
		Timestamp int64
	}
	if err := c.readFromNode(ctx, "/v1/client/stats", url.Values{"node_id": {nodeID}}, &stats); err != nil {
		return cluster.NodeUsage{}, err
	}
	disk := stats.AllocDirStats
	var busyPercent float64
	for _, core := range stats.CPU {
		busyPercent += (100 - core.Idle) / float64(len(stats.CPU))
	}
	return cluster.NodeUsage{
		CPUCores:     len(stats.CPU),
		CPUPercent:   int(math.Round(busyPercent)),
		MemoryMB:     toMB(stats.Memory.Total),
		MemoryUsedMB: toMB(stats.Memory.Total - stats.Memory.Available),
		// As df does, this leaves out the blocks that are kept for root.
		DiskMB:            toMB(disk.Used + disk.Available),
		DiskUsedMB:        toMB(disk.Used),
		InodesUsedPercent: int(disk.InodesUsedPercent),
		Uptime:            time.Duration(stats.Uptime) * time.Second,
		MeasuredAt:        time.Unix(0, stats.Timestamp),
	}, nil
}

func toMB(bytes int64) int { return int(math.Round(float64(bytes) / bytesPerMB)) }

type wireCheckResult struct {
	Service, Check, Task, Mode, Output string
	Status                             cluster.CheckStatus
	StatusCode                         int
	Timestamp                          int64 // in seconds
}

// Checks reads the results of the health checks that an allocation's node runs itself.
func (c *Client) Checks(ctx context.Context, a *cluster.Alloc) ([]cluster.CheckResult, error) {
	var byID map[string]wireCheckResult
	if err := c.readAllocEndpoint(ctx, a, "checks", &byID); err != nil {
		return nil, err
	}
	var checks []cluster.CheckResult
	for id, w := range byID {
		if w.wasCancelled() {
			continue
		}
		checks = append(checks, cluster.CheckResult{
			ID:         id,
			Service:    w.Service,
			Check:      w.Check,
			Task:       w.Task,
			Mode:       w.Mode,
			Status:     w.Status,
			StatusCode: w.StatusCode,
			Output:     w.Output,
			RanAt:      time.Unix(w.Timestamp, 0),
		})
	}
	slices.SortFunc(checks, func(x, y cluster.CheckResult) int {
		return cmp.Or(cmp.Compare(x.Service, y.Service), cmp.Compare(x.Check, y.Check), cmp.Compare(x.ID, y.ID))
	})
	return checks, nil
}

// wasCancelled reports whether the node itself cut the check's run short. It does so when
// an update removes or changes the check, and then keeps that failure for good.
func (w wireCheckResult) wasCancelled() bool {
	hasNoAnswer := w.Status == cluster.CheckFailure && w.StatusCode == 0
	return hasNoAnswer && containsAny(w.Output, ": context canceled", ": operation was canceled")
}

func (c *Client) readAllocEndpoint(ctx context.Context, a *cluster.Alloc, endpoint string, out any) error {
	path := "/v1/client/allocation/" + url.PathEscape(a.ID) + "/" + endpoint
	return c.readFromNode(ctx, path, InNamespace(a.Namespace), out)
}

func (c *Client) readFromNode(ctx context.Context, path string, query url.Values, out any) error {
	r, err := c.openNodeRead(ctx, path, query)
	if err != nil {
		return err
	}
	defer r.close()
	r.limitNext("a reply")
	if err := decodeNext(newJSONDecoder(r), out); err != nil {
		return r.explain(err)
	}
	r.discardRest()
	return nil
}
