package nomad

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
)

// wireNode is a node's stub or the whole node.
type wireNode struct {
	ID, Name, Address, HTTPAddr              string
	Datacenter, NodePool, NodeClass, Version string
	Status                                   cluster.NodeStatus
	StatusDescription, SchedulingEligibility string
	StatusUpdatedAt                          *int64 // in seconds; stubs lack it
	Attributes, Meta                         cluster.Labels

	Drain         bool
	DrainStrategy *struct {
		Deadline                 span
		IgnoreSystemJobs         bool
		StartedAt, ForceDeadline time.Time
	}
	LastDrain cluster.LastDrain

	Drivers map[string]struct {
		Detected, Healthy bool
		HealthDescription string
		UpdateTime        time.Time
	}
	HostVolumes map[string]struct{ ReadOnly bool }
	Events      []struct {
		Message, Subsystem string
		Timestamp          time.Time
		Details            struct {
			DeadlineReached string `json:"deadline_reached"`
		}
	}
	NodeResources, ReservedResources wireNodeResources

	CreateIndex, ModifyIndex uint64
}

type wireNodeResources struct {
	CPU struct {
		Shares          int   `json:"CpuShares"`
		ReservableCores []int `json:"ReservableCpuCores"`
	} `json:"Cpu"`
	Memory  struct{ MemoryMB int }
	Disk    struct{ DiskMB int }
	Devices []struct {
		Vendor, Type, Name string
		Instances          []struct{ Healthy bool }
	}
	Networks reservedPorts
}

func (w *wireNode) Valid() bool { return w.ID != "" }

func (w *wireNode) Record(names *interner) *cluster.Node {
	host, _, _ := net.SplitHostPort(w.HTTPAddr)
	n := &cluster.Node{
		ID: names.of(w.ID), Name: names.of(w.Name), Address: cmp.Or(w.Address, host),
		Datacenter: names.of(w.Datacenter), Pool: names.of(w.NodePool), Class: names.of(w.NodeClass),
		Version: names.of(cmp.Or(w.Version, w.Attributes["nomad.version"])),
		Status:  intern(names, w.Status), StatusDescription: w.StatusDescription,
		Eligible: w.SchedulingEligibility == "eligible", Draining: w.Drain || w.DrainStrategy != nil,
		LastDrain: w.LastDrain, Capacity: w.capacity(),
		Detailed: w.StatusUpdatedAt != nil, Attributes: internLabels(w.Attributes, names), Meta: internLabels(w.Meta, names),
		CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex,
	}
	n.LastDrain.StartedAt, n.LastDrain.UpdatedAt = local(w.LastDrain.StartedAt), local(w.LastDrain.UpdatedAt)
	if n.Detailed {
		n.StatusSince = nanos(*w.StatusUpdatedAt * int64(time.Second)).time()
	}
	if d := w.DrainStrategy; d != nil {
		n.Drain = &cluster.Drain{
			StartedAt: local(d.StartedAt), Deadline: d.Deadline.duration(), ForceAt: local(d.ForceDeadline), IgnoreSystemJobs: d.IgnoreSystemJobs,
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Drivers)) {
		d := w.Drivers[name]
		n.Drivers = append(n.Drivers, cluster.Driver{
			Name: names.of(name), Detected: d.Detected, Healthy: d.Healthy, Description: names.of(d.HealthDescription), Updated: local(d.UpdateTime),
		})
	}
	n.HostVolumes = byKey(w.HostVolumes, func(name string, v struct{ ReadOnly bool }) cluster.HostVolume {
		return cluster.HostVolume{Name: name, ReadOnly: v.ReadOnly}
	})
	for _, e := range w.Events {
		n.Events = append(n.Events, cluster.NodeEvent{
			Time: local(e.Timestamp), Subsystem: names.of(e.Subsystem), Message: names.of(e.Message), DeadlineReached: e.Details.DeadlineReached == "true",
		})
	}
	return n
}

func (w *wireNode) capacity() cluster.Resources {
	has, kept := &w.NodeResources, &w.ReservedResources
	r := cluster.Resources{
		CPU:      has.CPU.Shares - kept.CPU.Shares,
		MemoryMB: has.Memory.MemoryMB - kept.Memory.MemoryMB,
		DiskMB:   has.Disk.DiskMB - kept.Disk.DiskMB,
		Cores:    len(has.CPU.ReservableCores),
		Ports:    kept.Networks.numbers(),
	}
	for _, d := range has.Devices {
		device := cluster.Device{Name: deviceName(d.Vendor, d.Type, d.Name)}
		for _, instance := range d.Instances {
			if instance.Healthy {
				device.Count++
			}
		}
		r.Devices = append(r.Devices, device)
	}
	return r
}

// reservedPorts is an object in a node's reserved resources. In its total
// resources the same field is a list, which says nothing of use.
type reservedPorts struct {
	block[struct{ ReservedHostPorts string }]
}

// numbers expands a list such as "22,8500-8600". It gives up on ranges past a
// few thousand ports, which only leaves Nomad's own word on a port collision.
func (p reservedPorts) numbers() []int {
	var ports []int
	for part := range strings.SplitSeq(p.body.ReservedHostPorts, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(part), "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for port := max(first, 1); port <= last && len(ports) < 2048; port++ {
			ports = append(ports, port)
		}
	}
	return ports
}

func internLabels(labels cluster.Labels, names *interner) cluster.Labels {
	if len(labels) == 0 {
		return nil
	}
	out := make(cluster.Labels, len(labels))
	for key, value := range labels {
		out[names.of(key)] = names.of(value)
	}
	return out
}

// byKey turns a JSON object into a list in the order of its keys.
func byKey[V, R any](object map[string]V, convert func(key string, value V) R) []R {
	var out []R
	for _, key := range slices.Sorted(maps.Keys(object)) {
		out = append(out, convert(key, object[key]))
	}
	return out
}
