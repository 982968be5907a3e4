package fit

import (
	"slices"
	"strings"

	"drover/cluster"
)

// matchesDeviceName reports whether a node's device, named VENDOR/TYPE/MODEL, is one
// that a job asks for as TYPE, VENDOR/TYPE or VENDOR/TYPE/MODEL.
func matchesDeviceName(device, asked string) bool {
	_, typeAndModel, _ := strings.Cut(device, "/")
	deviceType, _, _ := strings.Cut(typeAndModel, "/")
	if asked == deviceType || asked == device {
		return true
	}
	return strings.Count(asked, "/") == 1 && strings.HasPrefix(device, asked+"/")
}

// suitsAsk judges a node's device by an ask's name and constraints.
func suitsAsk(device *cluster.NodeDevice, ask *cluster.DeviceAsk) cluster.Answer {
	if device.Count == 0 || !matchesDeviceName(device.Name, ask.Name) {
		return cluster.No
	}
	answer := cluster.Yes
	for _, c := range ask.Constraints {
		switch meetsDeviceConstraint(c, device) {
		case cluster.No:
			return cluster.No
		case cluster.CannotTell:
			answer = cluster.CannotTell
		case cluster.Yes:
		}
	}
	return answer
}

// checkDevice takes all of a group's asks, and the index of the one to check.
func (r *Result) checkDevice(asks []cluster.DeviceAsk, index int, node *cluster.Node) bool {
	kinds := 0
	isShared := false
	for i := range node.Devices {
		device := &node.Devices[i]
		answer := suitsAsk(device, &asks[index])
		if answer == cluster.No {
			continue
		}
		kinds++
		if answer == cluster.CannotTell {
			r.Unchecked = "a device's constraint"
		}
		for other := range asks {
			isShared = isShared || (other != index && suitsAsk(device, &asks[other]) != cluster.No)
		}
	}
	switch {
	case kinds == 0 && !node.HasDetails:
		r.Unchecked = "devices"
	case kinds == 0:
		r.reject(MissingDevice, asks[index].Name)
		return false
	case kinds > 1 && isShared:
		// Nomad picks a kind at random, which may leave none for the other ask.
		r.Unchecked = "which of several kinds of device Nomad picks"
	}
	return true
}

// assignDevices gives each ask devices of one kind, or says which ask gets none. It
// skips an ask that no device of the node suits.
func assignDevices(asks []cluster.DeviceAsk, state *nodeState) (assigned []cluster.Device, shortage *Result) {
	for i := range asks {
		ask := &asks[i]
		var roomiest *cluster.NodeDevice
		mostFree := 0
		for j := range state.node.Devices {
			device := &state.node.Devices[j]
			if suitsAsk(device, ask) == cluster.No {
				continue
			}
			free := state.countFreeDevices(device) - countDevices(assigned, device.Name)
			if roomiest == nil || free > mostFree {
				roomiest = device
				mostFree = free
			}
		}
		if roomiest == nil {
			continue
		}
		if mostFree < ask.Count {
			own := countDevices(assigned, roomiest.Name)
			return assigned, &Result{
				Fits: cluster.No, Obstacle: ShortOfDevices, Detail: ask.Name,
				Need: own + ask.Count, Free: max(0, own+mostFree), Total: roomiest.Count,
			}
		}
		assigned = append(assigned, cluster.Device{Name: roomiest.Name, Count: ask.Count})
	}
	return assigned, nil
}

func (state *nodeState) countFreeDevices(device *cluster.NodeDevice) int {
	free := device.Count
	for _, r := range state.residents {
		free -= countDevices(r.resources().Devices, device.Name)
	}
	return free
}

func countDevices(devices []cluster.Device, name string) int {
	n := 0
	for _, device := range devices {
		if device.Name == name {
			n += device.Count
		}
	}
	return n
}

// holdsDeviceFor reports whether a resident has a device that one of the asks names.
func holdsDeviceFor(r resident, asks []cluster.DeviceAsk) bool {
	return slices.ContainsFunc(r.resources().Devices, func(held cluster.Device) bool {
		return slices.ContainsFunc(asks, func(ask cluster.DeviceAsk) bool { return matchesDeviceName(held.Name, ask.Name) })
	})
}
