package cluster

import (
	"cmp"
	"time"

	"drover/human"
)

// NodeStatus is whether the servers hear from a node.
type NodeStatus string

// The node statuses.
const (
	NodeInitializing NodeStatus = "initializing"
	NodeReady        NodeStatus = "ready"
	NodeDown         NodeStatus = "down"
	NodeDisconnected NodeStatus = "disconnected"
)

// Node is one client node.
type Node struct {
	ID, Name                string
	Address                 string
	Datacenter, Pool, Class string
	Version                 string
	Status                  NodeStatus
	StatusDescription       string
	Eligible                bool
	Draining                bool
	LastDrain               LastDrain
	Roll                    *RollRecord // from LastDrain; nil unless a roll made that drain
	Capacity                Resources   // what jobs may use: the total less what the node reserves
	CoreMHz                 int         // what a reserved core takes of Capacity.CPU; of the fastest, where they differ
	Network                 NodeNetwork
	Devices                 []NodeDevice
	Drivers                 []Driver // by name
	HostVolumes             []HostVolume

	// HasDetails is false until the node has been read by ID. Until then the
	// fields down to Meta are unknown, not absent.
	HasDetails  bool
	Drain       *Drain // nil unless Draining
	StatusSince time.Time
	Events      []NodeEvent  // oldest first; Nomad keeps ten
	CSIPlugins  []NodePlugin // node plugins by ID, and then controllers
	MaxAllocs   int          // node_max_allocs; zero for no limit
	// ComputedClass is the same for nodes that the scheduler takes to be alike.
	ComputedClass string
	Attributes    Labels
	Meta          Labels

	CreateIndex, ModifyIndex uint64
}

// NodeTable holds the nodes, by name.
var NodeTable = &Table[string, Node]{
	Kind:        KindNode,
	Key:         func(n *Node) string { return n.ID },
	ModifyIndex: func(n *Node) uint64 { return n.ModifyIndex },
	field:       func(s *Snapshot) *tableData[string, Node] { return &s.nodes },
	compare: func(x, y *Node) int {
		return cmp.Or(human.CompareNames(x.Name, y.Name), cmp.Compare(x.ID, y.ID))
	},
}

// Labels are keys and values that operators and fingerprinters choose freely.
type Labels map[string]string

// IgnoreMetaKey is the meta key in which a job or a node lists rules to hide.
const IgnoreMetaKey = "drover.ignore"

// IsSchedulable reports whether Nomad may place new work on the node.
func (n *Node) IsSchedulable() bool { return n.Status == NodeReady && n.Eligible && !n.Draining }

// IsDown reports whether the servers no longer hear from the node. It may be nil.
func (n *Node) IsDown() bool {
	return n != nil && (n.Status == NodeDown || n.Status == NodeDisconnected)
}

// Driver finds a task driver's state by name.
func (n *Node) Driver(name string) (Driver, bool) {
	for _, d := range n.Drivers {
		if d.Name == name {
			return d, true
		}
	}
	return Driver{}, false
}

// Drain is a drain under way.
type Drain struct {
	StartedAt        time.Time
	Deadline         time.Duration // 0 for none, negative when forced
	ForceAt          time.Time     // zero without a deadline
	IgnoreSystemJobs bool
}

// DrainStatus is how a node's latest drain stands.
type DrainStatus string

// The drain statuses. A node that was never drained has none.
const (
	DrainRunning  DrainStatus = "draining"
	DrainComplete DrainStatus = "complete"
	DrainCanceled DrainStatus = "canceled"
)

// LastDrain is Nomad's record of the latest drain, in whole seconds.
type LastDrain struct {
	Status               DrainStatus
	StartedAt, UpdatedAt time.Time
	Meta                 Labels
	// AccessorID is the caller that last started, changed or cancelled the drain: a token's
	// accessor, which newer servers write as "token:ID", or "client:ID" for the node itself.
	AccessorID string
}

// The keys that drover writes into a drain's metadata. Nomad's own command uses the first two.
const (
	DrainMessageKey       = "message"
	DrainCancelMessageKey = "cancel_message"
	DrainUserKey          = "user"
	DrainChangeUserKey    = "change_user"
	DrainCancelUserKey    = "cancel_user"
	DrainRunKey           = "drover_run"
	// DrainJoinedKey marks a drain that drover changed or cancelled, but did not begin.
	DrainJoinedKey = "drover_joined"
)

// NodeEvent is one entry in a node's own history.
type NodeEvent struct {
	Time            time.Time
	Subsystem       string
	Message         string
	DeadlineReached bool // a drain ended because its time ran out
	// VolumeID and HasFailed are of a try to mount or unmount a CSI volume.
	VolumeID  string
	HasFailed bool
}

// Driver is the state of a task driver on a node.
type Driver struct {
	Name              string
	Detected, Healthy bool
	Description       string
	Updated           time.Time
}

// HostVolume is a volume that a node offers.
type HostVolume struct {
	Name     string
	ID       string // of a dynamic volume; empty for one in the client's configuration
	ReadOnly bool
}

// HostVolume finds a host volume by name.
func (n *Node) HostVolume(name string) (HostVolume, bool) {
	for _, volume := range n.HostVolumes {
		if volume.Name == name {
			return volume, true
		}
	}
	return HostVolume{}, false
}

// NodePlugin is the state of a CSI plugin on a node. It stays there, unhealthy,
// after its allocation has stopped. One that has never answered is not listed.
type NodePlugin struct {
	ID           string
	AllocID      string // the allocation that runs it
	IsController bool
	Healthy      bool
	Description  string
	Updated      time.Time
	MaxVolumes   int // that the node can mount; zero for no limit
	Topology     Labels
}

// CSINodePlugin finds the part of a plugin that mounts volumes on the node.
func (n *Node) CSINodePlugin(id string) (NodePlugin, bool) {
	for _, plugin := range n.CSIPlugins {
		if plugin.ID == id && !plugin.IsController {
			return plugin, true
		}
	}
	return NodePlugin{}, false
}
