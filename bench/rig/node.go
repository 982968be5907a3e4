package rig

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hashicorp/nomad/api"
)

// The types here mirror the fields of Nomad's own that a client must fill in.

// Node is a simulated node. It may be changed until AddNodes.
type Node struct {
	ID, SecretID, Name, Datacenter, HTTPAddr, Status string
	NodePool, NodeClass, SchedulingEligibility       string

	Attributes, Meta  map[string]string
	Drivers           map[string]api.DriverInfo
	HostVolumes       map[string]api.HostVolumeInfo
	CSINodePlugins    map[string]api.CSIInfo
	NodeMaxAllocs     int
	NodeResources     nodeResources
	ReservedResources api.NodeReservedResources
}

type nodeResources struct {
	// Nomad reads Cpu before 1.7, and Processors since.
	CPU        api.NodeCpuResources `codec:"Cpu"`
	Processors struct{ Topology topology }
	Memory     api.NodeMemoryResources
	Disk       api.NodeDiskResources
	Devices    []api.NodeDeviceResource

	Networks                       []network
	NodeNetworks                   []nodeNetwork
	MinDynamicPort, MaxDynamicPort int
}

type topology struct {
	Nodes     []uint8
	Distances [][]uint8
	Cores     []core
}

type core struct {
	ID        uint16
	Grade     bool
	BaseSpeed uint64
}

type network struct {
	Mode, Device, CIDR, IP string
	MBits                  int
}

type nodeNetwork struct {
	Mode, Device string
	Addresses    []nodeAddress
}

type nodeAddress struct{ Family, Alias, Address, ReservedPorts string }

const (
	nodeIP       = "127.0.0.1"
	coresPerNode = 16
	coreMHz      = 2500
	// nodesPerDatacenter is small, which leaves the scheduler few nodes to score.
	// Scoring is most of a fill's time.
	nodesPerDatacenter = 8
)

// NewNode describes a machine with room for several times its share of Grow's
// work, so that the scheduler never has to search.
func (r *Rig) NewNode(name, datacenter string) *Node {
	n := &Node{
		ID:         newUUID(),
		SecretID:   newUUID(),
		Name:       name,
		Datacenter: datacenter,
		HTTPAddr:   nodeIP + ":1",
		Status:     api.NodeStatusReady,
		Attributes: map[string]string{
			"kernel.name":             "linux",
			"cpu.arch":                "amd64",
			"driver.docker":           "1",
			"nomad.version":           r.Nomad.Version.String(),
			"nomad.service_discovery": "true",
		},
		Drivers: map[string]api.DriverInfo{"docker": {Detected: true, Healthy: true}},
		NodeResources: nodeResources{
			Memory:         api.NodeMemoryResources{MemoryMB: 64 << 10},
			Disk:           api.NodeDiskResources{DiskMB: 500 << 10},
			Networks:       []network{{Mode: "host", Device: "lo", CIDR: nodeIP + "/32", IP: nodeIP, MBits: 1000}},
			MinDynamicPort: 20000,
			MaxDynamicPort: 32000,
		},
	}
	n.SetCores(coresPerNode, coreMHz)
	n.AddAddress("default", nodeIP, "")
	return n
}

// SetCores replaces the node's processors.
func (n *Node) SetCores(count, mhz int) {
	cpu := api.NodeCpuResources{CpuShares: int64(count * mhz), TotalCpuCores: uint16(count)}
	// There is one NUMA node. Its distance to itself is 10 by convention.
	cpuTopology := topology{Nodes: []uint8{0}, Distances: [][]uint8{{10}}}
	for id := range uint16(count) {
		cpu.ReservableCpuCores = append(cpu.ReservableCpuCores, id)
		cpuTopology.Cores = append(cpuTopology.Cores, core{ID: id, Grade: true, BaseSpeed: uint64(mhz)})
	}
	n.NodeResources.CPU = cpu
	n.NodeResources.Processors.Topology = cpuTopology
}

// AddAddress gives the node an address on a host network. It should be on loopback, in
// case anything tries it.
func (n *Node) AddAddress(hostNetwork, ip, reservedPorts string) {
	address := nodeAddress{Family: "ipv4", Alias: hostNetwork, Address: ip, ReservedPorts: reservedPorts}
	added := nodeNetwork{Mode: "host", Device: "lo", Addresses: []nodeAddress{address}}
	n.NodeResources.NodeNetworks = append(n.NodeResources.NodeNetworks, added)
}

// AddNetworkMode lets the node run groups in a mode such as bridge.
func (n *Node) AddNetworkMode(mode string) {
	n.NodeResources.Networks = append(n.NodeResources.Networks, network{Mode: mode})
	n.NodeResources.NodeNetworks = append(n.NodeResources.NodeNetworks, nodeNetwork{Mode: mode})
}

// datacenterOf gives the node and the job of one number the same datacenter.
func datacenterOf(number int) string { return fmt.Sprint("dc", number/nodesPerDatacenter+1) }

type registerRequest struct {
	requestHeader
	Node *Node
}

type updateStatusRequest struct {
	requestHeader
	NodeID, Status string
}

// AddNodes registers nodes as ready. Unlike those of Grow, they answer no call from the server.
func (r *Rig) AddNodes(ctx context.Context, nodes []*Node) error {
	for _, n := range nodes {
		r.nodes[n.ID] = n
	}
	return forEachParallel(ctx, poolSize, nodes, r.registerNode)
}

func (r *Rig) registerNode(ctx context.Context, n *Node) error {
	err := r.pool.call(ctx, "Node.Register", registerRequest{requestHeader: newRequestHeader(""), Node: n})
	if err != nil {
		return err
	}
	return r.SetStatus(ctx, n, api.NodeStatusReady)
}

// SetStatus marks a node as ready or down.
func (r *Rig) SetStatus(ctx context.Context, n *Node, status string) error {
	request := updateStatusRequest{requestHeader: newRequestHeader(n.SecretID), NodeID: n.ID, Status: status}
	return r.pool.call(ctx, "Node.UpdateStatus", request)
}

func newUUID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
