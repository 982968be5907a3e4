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

type wirePort struct{ Value int }

type wireNetwork struct {
	Mode                        string
	ReservedPorts, DynamicPorts []wirePort
}

func appendPorts(numbers []int, ports []wirePort) []int {
	for _, p := range ports {
		if p.Value > 0 {
			numbers = append(numbers, p.Value)
		}
	}
	return numbers
}

func (w *wireAllocatedResources) total() cluster.Resources {
	var peak cluster.PeakResources
	for _, task := range w.Tasks {
		t := task.value
		r := cluster.Resources{CPU: t.CPU.Shares, Cores: len(t.CPU.ReservedCores), MemoryMB: t.Memory.MemoryMB}
		for _, n := range t.Networks {
			r.Ports = appendPorts(r.Ports, n.ReservedPorts)
			r.Ports = appendPorts(r.Ports, n.DynamicPorts)
		}
		for _, d := range t.Devices {
			name := deviceName(d.Vendor, d.Type, d.Name)
			r.Devices = append(r.Devices, cluster.Device{Name: name, Count: len(d.DeviceIDs)})
		}
		peak.Add(w.TaskLifecycles.get(task.key).role(), r)
	}
	total := peak.Total()
	total.DiskMB = w.Shared.DiskMB
	total.Ports = appendPorts(total.Ports, w.Shared.Ports)
	slices.Sort(total.Ports)
	slices.SortFunc(total.Devices, func(x, y cluster.Device) int { return cmp.Compare(x.Name, y.Name) })
	return total
}

func deviceName(vendor, deviceType, model string) string {
	return vendor + "/" + deviceType + "/" + model
}
