package nomad

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// wireNodeResources is all that a node has.
type wireNodeResources struct {
	CPU struct {
		Shares          int   `json:"CpuShares"`
		TotalCores      int   `json:"TotalCpuCores"`
		ReservableCores []int `json:"ReservableCpuCores"`
	} `json:"Cpu"`
	// Since Nomad 1.7 the scheduler goes by Processors, and not by CPU.
	Processors struct {
		Topology struct {
			Cores                []wireCore
			OverrideTotalCompute int
		}
	}
	Memory       struct{ MemoryMB int }
	Disk         struct{ DiskMB int }
	Devices      []wireNodeDevice
	Networks     []struct{ Mode string }
	NodeNetworks []struct {
		Addresses []struct{ Alias, Address, ReservedPorts string }
	}
	MinDynamicPort, MaxDynamicPort int
}

type wireCore struct {
	ID                              int
	Disable                         bool
	BaseSpeed, MaxSpeed, GuessSpeed int
}

// wireReservedResources is what a node keeps from jobs.
type wireReservedResources struct {
	CPU struct {
		Shares int   `json:"CpuShares"`
		Cores  []int `json:"ReservedCpuCores"`
	} `json:"Cpu"`
	Memory   struct{ MemoryMB int }
	Disk     struct{ DiskMB int }
	Networks struct{ ReservedHostPorts string }
}

type wireNodeDevice struct {
	Vendor, Type, Name string
	Instances          []struct{ Healthy bool }
	Attributes         map[string]wireDeviceAttribute
}

type wireDeviceAttribute struct {
	Float, Int *float64
	String     *string
	Bool       *bool
	Unit       string
}

// processors returns the node's MHz in all, the IDs of the cores that a task may
// reserve, and the MHz of the fastest of those.
func (w *wireNodeResources) processors() (totalMHz int, usable []int, coreMHz int) {
	topology := &w.Processors.Topology
	if len(topology.Cores) == 0 {
		return w.CPU.Shares, w.CPU.ReservableCores, w.CPU.Shares / max(1, w.CPU.TotalCores)
	}
	for _, core := range topology.Cores {
		mhz := cmp.Or(core.BaseSpeed, core.MaxSpeed, core.GuessSpeed)
		totalMHz += mhz
		if !core.Disable {
			usable = append(usable, core.ID)
			coreMHz = max(coreMHz, mhz)
		}
	}
	return cmp.Or(topology.OverrideTotalCompute, totalMHz), usable, coreMHz
}

// setResources fills in what a node offers to jobs.
func (w *wireNode) setResources(n *cluster.Node, names *interner) {
	total := &w.NodeResources
	reserved := &w.ReservedResources
	totalMHz, cores, coreMHz := total.processors()
	cores = slices.DeleteFunc(cores, func(id int) bool { return slices.Contains(reserved.CPU.Cores, id) })
	n.Capacity = cluster.Resources{
		CPU:      totalMHz - reserved.CPU.Shares,
		MemoryMB: total.Memory.MemoryMB - reserved.Memory.MemoryMB,
		DiskMB:   total.Disk.DiskMB - reserved.Disk.DiskMB,
		Cores:    len(cores),
	}
	n.CoreMHz = coreMHz
	n.Network = total.network(reserved.Networks.ReservedHostPorts, names)
	for i := range total.Devices {
		n.Devices = append(n.Devices, total.Devices[i].ToRecord(names))
	}
}

func (w *wireNodeResources) network(reservedEverywhere string, names *interner) cluster.NodeNetwork {
	const defaultMinDynamicPort, defaultMaxDynamicPort = 20000, 32000
	network := cluster.NodeNetwork{DynamicPorts: cluster.PortRange{
		First: cmp.Or(w.MinDynamicPort, defaultMinDynamicPort),
		Last:  cmp.Or(w.MaxDynamicPort, defaultMaxDynamicPort),
	}}
	for _, n := range w.Networks {
		if mode := intern(names, cmp.Or(n.Mode, "host")); !slices.Contains(network.Modes, mode) {
			network.Modes = append(network.Modes, mode)
		}
	}
	// What one host network reserves is reserved on its address, whichever network a job names.
	reservedOn := map[string]string{}
	for _, n := range w.NodeNetworks {
		for _, a := range n.Addresses {
			reservedOn[a.Address] += "," + a.ReservedPorts
			network.Addresses = append(network.Addresses, cluster.HostAddress{
				Network: intern(names, a.Alias),
				Address: intern(names, a.Address),
			})
		}
	}
	for i, a := range network.Addresses {
		network.Addresses[i].Reserved = cluster.ParsePortRanges(reservedEverywhere + reservedOn[a.Address])
	}
	return network
}

func (w *wireNodeDevice) ToRecord(names *interner) cluster.NodeDevice {
	device := cluster.NodeDevice{
		Device:     cluster.Device{Name: intern(names, deviceName(w.Vendor, w.Type, w.Name))},
		Attributes: make(map[string]cluster.DeviceAttribute, len(w.Attributes)),
	}
	for _, instance := range w.Instances {
		if instance.Healthy {
			device.Count++
		}
	}
	for key, attribute := range w.Attributes {
		device.Attributes[intern(names, key)] = cluster.DeviceAttribute{Value: attribute.value(), Unit: intern(names, attribute.Unit)}
	}
	return device
}

func (w wireDeviceAttribute) value() any {
	switch {
	case w.Int != nil:
		return *w.Int
	case w.Float != nil:
		return *w.Float
	case w.Bool != nil:
		return *w.Bool
	case w.String != nil:
		return *w.String
	}
	return nil
}
