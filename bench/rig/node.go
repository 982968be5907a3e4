package rig

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hashicorp/nomad/api"
)

// The types here mirror the fields of Nomad's own that a client must fill in.

type node struct {
	ID, SecretID, Name, Datacenter, HTTPAddr, Status string

	Attributes    map[string]string
	Drivers       map[string]api.DriverInfo
	NodeResources nodeResources
}

type nodeResources struct {
	// Nomad reads Cpu before 1.7, and Processors since.
	CPU        api.NodeCpuResources `codec:"Cpu"`
	Processors struct{ Topology topology }
	Memory     api.NodeMemoryResources
	Disk       api.NodeDiskResources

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

type nodeAddress struct{ Family, Alias, Address string }

const (
	coresPerNode = 16
	coreMHz      = 2500
	// nodesPerDatacenter is small, which leaves the scheduler few nodes to score.
	// Scoring is most of a fill's time.
	nodesPerDatacenter = 8
)

// newNode describes a machine with room for several times its share of the
// work, so that the scheduler never has to search. Its addresses are on loopback,
// in case anything tries them.
func newNode(number int, nomadVersion string) *node {
	const ip = "127.0.0.1"
	address := nodeAddress{Family: "ipv4", Alias: "default", Address: ip}
	n := &node{
		ID:         newUUID(),
		SecretID:   newUUID(),
		Name:       fmt.Sprintf("node-%04d", number),
		Datacenter: datacenterOf(number),
		HTTPAddr:   ip + ":1",
		Status:     api.NodeStatusReady,
		Attributes: map[string]string{
			"kernel.name":             "linux",
			"cpu.arch":                "amd64",
			"driver.docker":           "1",
			"nomad.version":           nomadVersion,
			"nomad.service_discovery": "true",
		},
		Drivers: map[string]api.DriverInfo{"docker": {Detected: true, Healthy: true}},
		NodeResources: nodeResources{
			CPU:            api.NodeCpuResources{CpuShares: coresPerNode * coreMHz, TotalCpuCores: coresPerNode},
			Memory:         api.NodeMemoryResources{MemoryMB: 64 << 10},
			Disk:           api.NodeDiskResources{DiskMB: 500 << 10},
			Networks:       []network{{Mode: "host", Device: "lo", CIDR: ip + "/32", IP: ip, MBits: 1000}},
			NodeNetworks:   []nodeNetwork{{Mode: "host", Device: "lo", Addresses: []nodeAddress{address}}},
			MinDynamicPort: 20000,
			MaxDynamicPort: 32000,
		},
	}
	cpuTopology := &n.NodeResources.Processors.Topology
	// There is one NUMA node. Its distance to itself is 10 by convention.
	cpuTopology.Nodes = []uint8{0}
	cpuTopology.Distances = [][]uint8{{10}}
	for id := range uint16(coresPerNode) {
		cpuTopology.Cores = append(cpuTopology.Cores, core{ID: id, Grade: true, BaseSpeed: coreMHz})
	}
	return n
}

// datacenterOf gives the node and the job of one number the same datacenter.
func datacenterOf(number int) string { return fmt.Sprint("dc", number/nodesPerDatacenter+1) }

type registerRequest struct {
	requestHeader
	Node *node
}

type updateStatusRequest struct {
	requestHeader
	NodeID, Status string
}

func (r *Rig) registerNode(ctx context.Context, n *node) error {
	err := r.pool.call(ctx, "Node.Register", registerRequest{requestHeader: newRequestHeader(""), Node: n})
	if err != nil {
		return err
	}
	return r.pool.call(ctx, "Node.UpdateStatus", updateStatusRequest{
		requestHeader: newRequestHeader(n.SecretID),
		NodeID:        n.ID,
		Status:        api.NodeStatusReady,
	})
}

func newUUID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
