package nomad

import (
	"cmp"
	"maps"
	"math"
	"net"
	"slices"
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
		Deadline                 durationNanos
		IgnoreSystemJobs         bool
		StartedAt, ForceDeadline time.Time
	}
	LastDrain cluster.LastDrain

	Drivers map[string]struct {
		Detected, Healthy bool
		HealthDescription string
		UpdateTime        time.Time
	}
	CSINodePlugins, CSIControllerPlugins map[string]wireNodePlugin

	HostVolumes map[string]wireHostVolume
	Events      []struct {
		Message, Subsystem string
		Timestamp          time.Time
		Details            struct {
			DeadlineReached string `json:"deadline_reached"`
			VolumeID        string `json:"volume_id"`
			Success         string `json:"success"`
		}
	}
	NodeResources     wireNodeResources
	ReservedResources wireReservedResources
	NodeMaxAllocs     int
	ComputedClass     string

	CreateIndex, ModifyIndex uint64
}

type wireHostVolume struct {
	ID       string
	ReadOnly bool
}

type wireNodePlugin struct {
	AllocID, HealthDescription string
	Healthy                    bool
	UpdateTime                 time.Time
	NodeInfo                   struct {
		MaxVolumes         int64
		AccessibleTopology wireTopology
	}
}

type wireTopology struct{ Segments cluster.Labels }

// topologySegments leaves out null, which some plugins report for a volume that has no topology.
func topologySegments(topologies []*wireTopology) []cluster.Labels {
	var segments []cluster.Labels
	for _, t := range topologies {
		if t != nil {
			segments = append(segments, t.Segments)
		}
	}
	return segments
}

func (w *wireNode) IsValid() bool { return w.ID != "" }

func (w *wireNode) ToRecord(names *interner) *cluster.Node {
	host, _, _ := net.SplitHostPort(w.HTTPAddr)
	n := &cluster.Node{
		ID:                intern(names, w.ID),
		Name:              intern(names, w.Name),
		Address:           cmp.Or(w.Address, host),
		Datacenter:        intern(names, w.Datacenter),
		Pool:              intern(names, w.NodePool),
		Class:             intern(names, w.NodeClass),
		Version:           intern(names, cmp.Or(w.Version, w.Attributes["nomad.version"])),
		Status:            intern(names, w.Status),
		StatusDescription: w.StatusDescription,
		Eligible:          w.SchedulingEligibility == "eligible",
		Draining:          w.Drain || w.DrainStrategy != nil,
		LastDrain:         w.LastDrain,
		Roll:              cluster.ParseRollRecord(w.LastDrain.Meta),
		MaxAllocs:         w.NodeMaxAllocs,
		ComputedClass:     intern(names, w.ComputedClass),
		HasDetails:        w.StatusUpdatedAt != nil,
		Attributes:        internLabels(w.Attributes, names),
		Meta:              internLabels(w.Meta, names),
		CreateIndex:       w.CreateIndex,
		ModifyIndex:       w.ModifyIndex,
	}
	n.LastDrain.StartedAt = localTime(w.LastDrain.StartedAt)
	n.LastDrain.UpdatedAt = localTime(w.LastDrain.UpdatedAt)
	if n.HasDetails {
		n.StatusSince = unixNanos(*w.StatusUpdatedAt * int64(time.Second)).time()
	}
	if d := w.DrainStrategy; d != nil {
		n.Drain = &cluster.Drain{
			StartedAt:        localTime(d.StartedAt),
			Deadline:         d.Deadline.duration(),
			ForceAt:          localTime(d.ForceDeadline),
			IgnoreSystemJobs: d.IgnoreSystemJobs,
		}
	}
	w.setResources(n, names)
	n.Drivers = w.drivers(names)
	n.HostVolumes = sortedByKey(w.HostVolumes, func(name string, v wireHostVolume) cluster.HostVolume {
		return cluster.HostVolume{Name: name, ID: v.ID, ReadOnly: v.ReadOnly}
	})
	n.CSIPlugins = w.csiPlugins(names)
	for _, e := range w.Events {
		n.Events = append(n.Events, cluster.NodeEvent{
			Time:            localTime(e.Timestamp),
			Subsystem:       intern(names, e.Subsystem),
			Message:         intern(names, e.Message),
			DeadlineReached: e.Details.DeadlineReached == "true",
			VolumeID:        intern(names, e.Details.VolumeID),
			HasFailed:       e.Details.Success == "false",
		})
	}
	return n
}

func (w *wireNode) drivers(names *interner) []cluster.Driver {
	var drivers []cluster.Driver
	for _, name := range slices.Sorted(maps.Keys(w.Drivers)) {
		d := w.Drivers[name]
		drivers = append(drivers, cluster.Driver{
			Name:        intern(names, name),
			Detected:    d.Detected,
			Healthy:     d.Healthy,
			Description: intern(names, d.HealthDescription),
			Updated:     localTime(d.UpdateTime),
		})
	}
	return drivers
}

func (w *wireNode) csiPlugins(names *interner) []cluster.NodePlugin {
	toRecord := func(id string, p wireNodePlugin) cluster.NodePlugin {
		return cluster.NodePlugin{
			ID:          intern(names, id),
			AllocID:     p.AllocID,
			Healthy:     p.Healthy,
			Description: intern(names, p.HealthDescription),
			Updated:     localTime(p.UpdateTime),
			// A client reports the largest int64 for a plugin that has no limit.
			MaxVolumes: limitOrZero(p.NodeInfo.MaxVolumes),
			Topology:   internLabels(p.NodeInfo.AccessibleTopology.Segments, names),
		}
	}
	plugins := sortedByKey(w.CSINodePlugins, toRecord)
	for _, controller := range sortedByKey(w.CSIControllerPlugins, toRecord) {
		controller.IsController = true
		plugins = append(plugins, controller)
	}
	return plugins
}

func limitOrZero(limit int64) int {
	if limit >= math.MaxInt32 {
		return 0
	}
	return int(limit)
}

func internLabels(labels cluster.Labels, names *interner) cluster.Labels {
	if len(labels) == 0 {
		return nil
	}
	interned := make(cluster.Labels, len(labels))
	for key, value := range labels {
		interned[intern(names, key)] = intern(names, value)
	}
	return interned
}
