package fit

import (
	"slices"
	"strings"

	"drover/cluster"
)

// forEachShortage calls yield for each resource of which the node has too little,
// until yield returns false. Of the ports that are taken it gives only the first.
func forEachShortage(ask, capacity, used *cluster.Resources, yield func(Result) bool) {
	// check returns false once yield has.
	check := func(obstacle Obstacle, detail string, need, total, taken int) bool {
		free := total - taken
		if need == 0 || need <= free {
			return true
		}
		return yield(Result{Fits: cluster.No, Obstacle: obstacle, Detail: detail, Need: need, Free: max(0, free), Total: total})
	}
	if !check(ShortOfMemory, "", ask.MemoryMB, capacity.MemoryMB, used.MemoryMB) {
		return
	}
	if !check(ShortOfCPU, "", neededMHz(ask, capacity), capacity.CPU, used.CPU) {
		return
	}
	if !check(ShortOfCores, "", ask.Cores, capacity.Cores, used.Cores) {
		return
	}
	if capacity.DiskMB > 0 && !check(ShortOfDisk, "", ask.DiskMB, capacity.DiskMB, used.DiskMB) {
		return
	}
	for _, device := range ask.Devices {
		total := countDevices(capacity.Devices, device.Name)
		if total <= 0 {
			continue // see checkDevice
		}
		need := countAskedDevices(ask.Devices, device.Name)
		if !check(ShortOfDevices, device.Name, need, total, countDevices(used.Devices, device.Name)) {
			return
		}
	}
	for _, port := range ask.Ports {
		if slices.Contains(used.Ports, port) || slices.Contains(capacity.Ports, port) {
			yield(Result{Fits: cluster.No, Obstacle: PortTaken, Need: port})
			return
		}
	}
}

// neededMHz is the CPU that an ask takes on a node, where each whole core takes
// its share of the node's MHz.
func neededMHz(ask, capacity *cluster.Resources) int {
	if ask.Cores == 0 || ask.Cores > capacity.Cores {
		return ask.CPU
	}
	return ask.CPU + ask.Cores*(capacity.CPU/capacity.Cores)
}

// deviceMatches reports whether a node's device, named VENDOR/TYPE/MODEL, is one
// that a job asks for as TYPE, VENDOR/TYPE or VENDOR/TYPE/MODEL.
func deviceMatches(device, asked string) bool {
	_, typeAndModel, _ := strings.Cut(device, "/")
	deviceType, _, _ := strings.Cut(typeAndModel, "/")
	if asked == deviceType || asked == device {
		return true
	}
	rest, hasPrefix := strings.CutPrefix(device, asked)
	return hasPrefix && strings.HasPrefix(rest, "/") && strings.Contains(asked, "/")
}

// countDevices adds up the devices that match the name in an ask.
func countDevices(devices []cluster.Device, asked string) int {
	n := 0
	for _, device := range devices {
		if deviceMatches(device.Name, asked) {
			n += device.Count
		}
	}
	return n
}

// countAskedDevices adds up the tasks' asks for devices of one name.
func countAskedDevices(asks []cluster.Device, name string) int {
	n := 0
	for _, ask := range asks {
		if ask.Name == name {
			n += ask.Count
		}
	}
	return n
}

// resourcesOn is what an ask takes of a node: its cores in MHz too, and its
// devices by the node's names for them.
func resourcesOn(ask cluster.Resources, node *cluster.Node) cluster.Resources {
	taken := ask
	taken.CPU = neededMHz(&ask, &node.Capacity)
	taken.Devices = nil
	for _, wanted := range ask.Devices {
		for _, offered := range node.Capacity.Devices {
			if offered.Count > 0 && deviceMatches(offered.Name, wanted.Name) {
				taken.Devices = append(taken.Devices, cluster.Device{Name: offered.Name, Count: wanted.Count})
				break
			}
		}
	}
	return taken
}

// subtractResources takes what an allocation held out of a node's total.
func subtractResources(used *cluster.Resources, held cluster.Resources) {
	used.CPU -= held.CPU
	used.MemoryMB -= held.MemoryMB
	used.DiskMB -= held.DiskMB
	used.Cores -= held.Cores
	used.Ports = slices.DeleteFunc(used.Ports, func(port int) bool { return slices.Contains(held.Ports, port) })
	for _, device := range held.Devices {
		used.Devices = append(used.Devices, cluster.Device{Name: device.Name, Count: -device.Count})
	}
}
