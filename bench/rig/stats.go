package rig

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/nomad/api"
)

const (
	bytesPerMB = 1 << 20
	// statsInterval is how often a client measures by default.
	statsInterval = time.Second
)

// bootTime is when every node's machine started.
var bootTime = time.Now().Add(-30 * 24 * time.Hour)

type allocStatsReply struct{ Stats api.AllocResourceUsage }

type hostStatsReply struct{ HostStats hostStats }

type hostStats struct {
	api.HostStats
	Timestamp int64
}

// usedShare is between 0.2 and 0.52. It depends on the ID, and moves a little between calls.
func usedShare(id string) float64 {
	ownPart := float64(crc32.ChecksumIEEE([]byte(id))%300) / 1000
	return 0.2 + ownPart + 0.02*rand.Float64()
}

func newAllocStatsReply(allocID string, now time.Time) allocStatsReply {
	share := usedShare(allocID)
	stats := api.AllocResourceUsage{
		ResourceUsage: newResourceUsage(share * float64(len(taskNames))),
		Tasks:         map[string]*api.TaskResourceUsage{},
		Timestamp:     now.Truncate(statsInterval).UnixNano(),
	}
	for _, name := range taskNames {
		stats.Tasks[name] = &api.TaskResourceUsage{ResourceUsage: newResourceUsage(share), Timestamp: stats.Timestamp}
	}
	return allocStatsReply{Stats: stats}
}

// newResourceUsage takes a share of what one task reserves.
func newResourceUsage(share float64) *api.ResourceUsage {
	memory := uint64(share * taskMemoryMB * bytesPerMB)
	mhz := share * taskMHz
	return &api.ResourceUsage{
		MemoryStats: &api.MemoryStats{RSS: memory, Usage: memory, Measured: []string{"RSS", "Cache", "Swap", "Usage"}},
		CpuStats:    &api.CpuStats{TotalTicks: mhz, Percent: 100 * mhz / coreMHz, Measured: []string{"Percent"}},
	}
}

func newHostStatsReply(n *Node, now time.Time) hostStatsReply {
	share := usedShare(n.ID)
	percent := 100 * share
	memory := uint64(n.NodeResources.Memory.MemoryMB) * bytesPerMB
	usedMemory := uint64(share * float64(memory))
	freeMemory := memory - usedMemory
	diskSize := uint64(n.NodeResources.Disk.DiskMB) * bytesPerMB
	usedDisk := uint64(share * float64(diskSize))
	disk := &api.HostDiskStats{
		Device:            "/dev/sda1",
		Mountpoint:        "/",
		Size:              diskSize,
		Used:              usedDisk,
		Available:         diskSize - usedDisk,
		UsedPercent:       percent,
		InodesUsedPercent: percent / 10,
	}
	stats := api.HostStats{
		Memory:           &api.HostMemoryStats{Total: memory, Used: usedMemory, Available: freeMemory, Free: freeMemory},
		DiskStats:        []*api.HostDiskStats{disk},
		AllocDirStats:    disk,
		Uptime:           uint64(now.Sub(bootTime).Seconds()),
		CPUTicksConsumed: share * float64(n.NodeResources.CPU.CpuShares),
	}
	for core := range n.NodeResources.CPU.TotalCpuCores {
		stats.CPU = append(stats.CPU, &api.HostCPUStats{CPU: fmt.Sprint("cpu", core), User: percent, Idle: 100 - percent})
	}
	return hostStatsReply{HostStats: hostStats{HostStats: stats, Timestamp: now.Truncate(statsInterval).UnixNano()}}
}
