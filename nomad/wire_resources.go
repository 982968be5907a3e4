package nomad

import (
	"cmp"
	"slices"

	"drover/cluster"
)

type wireAllocatedResources struct {
	Tasks reusableMap[struct {
		CPU struct {
			Shares        int `json:"CpuShares"`
			ReservedCores []int
		} `json:"Cpu"`
		Memory   struct{ MemoryMB int }
		Networks []wireNetwork
		Devices  []struct {
			Vendor, Type, Name string
			DeviceIDs          []string
		}
	}]
	TaskLifecycles reusableMap[wireLifecycle]
	Shared         struct {
		DiskMB int
		Ports  []wirePort
	}
}

type wirePort struct {
	Value           int
	HostIP          string // in an allocation's shared ports
	HostNetwork     string // in a network block
	IgnoreCollision bool
}

type wireNetwork struct {
	Mode, IP                    string
	MBits                       int
	ReservedPorts, DynamicPorts []wirePort
}

// appendPorts takes the address of ports that give none of their own.
func appendPorts(held []cluster.Port, ports []wirePort, address string, names *interner) []cluster.Port {
	for _, p := range ports {
		if p.Value > 0 {
			ip := intern(names, cmp.Or(p.HostIP, address))
			held = append(held, cluster.Port{Number: p.Value, Address: ip, IgnoreCollision: p.IgnoreCollision})
		}
	}
	return held
}

func appendPortAsks(asks []cluster.PortAsk, network wireNetwork, names *interner) []cluster.PortAsk {
	for _, p := range network.ReservedPorts {
		asks = append(asks, cluster.PortAsk{Number: p.Value, HostNetwork: intern(names, p.HostNetwork), IgnoreCollision: p.IgnoreCollision})
	}
	for _, p := range network.DynamicPorts {
		asks = append(asks, cluster.PortAsk{HostNetwork: intern(names, p.HostNetwork)})
	}
	return asks
}

func (w *wireAllocatedResources) total(names *interner) cluster.Resources {
	var peak cluster.PeakResources
	for _, task := range w.Tasks {
		t := task.value
		r := cluster.Resources{CPU: t.CPU.Shares, Cores: len(t.CPU.ReservedCores), MemoryMB: t.Memory.MemoryMB}
		for _, n := range t.Networks {
			r.Ports = appendPorts(r.Ports, n.ReservedPorts, n.IP, names)
			r.Ports = appendPorts(r.Ports, n.DynamicPorts, n.IP, names)
		}
		for _, d := range t.Devices {
			name := deviceName(d.Vendor, d.Type, d.Name)
			r.Devices = append(r.Devices, cluster.Device{Name: name, Count: len(d.DeviceIDs)})
		}
		peak.Add(w.TaskLifecycles.get(task.key).role(), r)
	}
	total := peak.Total()
	total.DiskMB = w.Shared.DiskMB
	total.Ports = appendPorts(total.Ports, w.Shared.Ports, "", names)
	slices.SortFunc(total.Ports, func(x, y cluster.Port) int { return cmp.Compare(x.Number, y.Number) })
	slices.SortFunc(total.Devices, func(x, y cluster.Device) int { return cmp.Compare(x.Name, y.Name) })
	return total
}

func deviceName(vendor, deviceType, model string) string {
	return vendor + "/" + deviceType + "/" + model
}
