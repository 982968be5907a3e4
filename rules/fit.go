package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
)

// Obstacle is what keeps a group off a node.
type Obstacle uint8

// The obstacles, in the order they are checked. The node's state comes last, so
// NodeClosed means that nothing else is in the way.
const (
	NoObstacle Obstacle = iota
	WrongDatacenter
	WrongPool
	UnmetConstraint
	MissingDriver
	UnhealthyDriver
	MissingVolume
	MissingDevice
	SameHost     // distinct_hosts
	SameProperty // distinct_property
	ShortOfMemory
	ShortOfCPU
	ShortOfCores
	ShortOfDisk
	ShortOfDevices
	PortTaken
	NodeClosed // ineligible, draining or not ready
)

// Shortage reports whether the node suits the group but lacks the room.
func (o Obstacle) Shortage() bool { return o >= ShortOfMemory && o <= PortTaken }

// Fit is whether one more allocation of a group could go on a node.
type Fit struct {
	Fits     cluster.Answer
	Obstacle Obstacle // the first that was found, where Fits is No
	// What names the datacenter, pool, driver, volume, device or property; for
	// NodeClosed, the node's state.
	What       string
	Constraint cluster.Constraint // for UnmetConstraint
	// Need, Free and Total are amounts of the resource that is short. For
	// PortTaken, Need is the port.
	Need, Free, Total int
	// Unsure names something that could not be checked. Where there is no
	// obstacle, it makes Fits CannotTell.
	Unsure string
}

// String says what is in the way, as a phrase that follows the node's name. It
// is safe for a terminal.
func (f Fit) String() string {
	return cluster.Clean(f.phrase())
}

func (f Fit) phrase() string {
	switch f.Obstacle {
	case NoObstacle:
		if f.Unsure != "" {
			return "may have room (not checked: " + f.Unsure + ")"
		}
		return "has room"
	case WrongDatacenter:
		return "is in datacenter " + f.What
	case WrongPool:
		return "is in node pool " + f.What
	case UnmetConstraint:
		return "fails the constraint " + constraintText(f.Constraint)
	case MissingDriver:
		return "lacks the driver " + f.What
	case UnhealthyDriver:
		return "has an unhealthy " + f.What + " driver"
	case MissingVolume:
		return "lacks the host volume " + f.What
	case MissingDevice:
		return "lacks the device " + f.What
	case SameHost:
		return "already runs a copy (distinct_hosts)"
	case SameProperty:
		return "is ruled out by distinct_property " + f.What
	case PortTaken:
		return "has port " + strconv.Itoa(f.Need) + " taken"
	case NodeClosed:
		return "has room but is " + f.What
	default:
		return fmt.Sprintf("has %s free, and it needs %s", f.amount(f.Free), f.asked())
	}
}

// amount writes a quantity of the resource that is short.
func (f Fit) amount(n int) string {
	switch f.Obstacle {
	case ShortOfCPU:
		return strconv.Itoa(n) + " MHz"
	case ShortOfCores:
		return human.Count(n, "core")
	case ShortOfDevices:
		return strconv.Itoa(n)
	default:
		return strconv.Itoa(n) + " MB"
	}
}

// asked writes the ask with the resource's name in a job spec.
func (f Fit) asked() string {
	switch f.Obstacle {
	case ShortOfCPU:
		return f.amount(f.Need) + " of cpu"
	case ShortOfMemory:
		return f.amount(f.Need) + " of memory"
	case ShortOfDisk:
		return f.amount(f.Need) + " of disk"
	case ShortOfDevices:
		return f.amount(f.Need) + " of device " + f.What
	case PortTaken:
		return "port " + strconv.Itoa(f.Need)
	default:
		return f.amount(f.Need)
	}
}

// briefAsk is for a summary, which has about 32 columns.
func (f Fit) briefAsk() string { return strings.Replace(f.asked(), " of ", " ", 1) }

func (f *Fit) refuse(obstacle Obstacle, what string) bool {
	f.Fits, f.Obstacle, f.What = cluster.No, obstacle, what
	return false
}

// suits checks what does not depend on the node's load or state.
func (f *Fit) suits(job *cluster.Job, group *cluster.Group, node *cluster.Node) bool {
	if len(job.Datacenters) > 0 && !slices.ContainsFunc(job.Datacenters, func(dc string) bool { return cluster.MatchGlob(dc, node.Datacenter) }) {
		return f.refuse(WrongDatacenter, node.Datacenter)
	}
	if pool := cmp.Or(node.Pool, "default"); job.NodePool != "" && job.NodePool != "all" && job.NodePool != pool {
		return f.refuse(WrongPool, pool)
	}
	if job.Spec != nil && !f.meetsAll(job.Spec.Constraints, node) || !f.meetsAll(group.Constraints, node) {
		return false
	}
	for i := range group.Tasks {
		if !f.meetsAll(group.Tasks[i].Constraints, node) || !f.hasDriver(group.Tasks[i].Driver, node) {
			return false
		}
	}
	for _, volume := range group.Volumes {
		if !f.hasVolume(volume, node) {
			return false
		}
	}
	for _, device := range group.Ask.Devices {
		if !node.Detailed {
			f.Unsure = "devices"
		} else if countDevices(node.Capacity.Devices, device.Name) == 0 {
			return f.refuse(MissingDevice, device.Name)
		}
	}
	if mode := group.NetworkMode; mode != "" && mode != "host" {
		f.Unsure = "the network mode"
	}
	return true
}

func (f *Fit) meetsAll(constraints []cluster.Constraint, node *cluster.Node) bool {
	for _, c := range constraints {
		if c.Operand == distinctHosts || c.Operand == distinctProperty {
			continue
		}
		switch meets(c, node) {
		case cluster.No:
			f.Constraint = c
			return f.refuse(UnmetConstraint, "")
		case cluster.CannotTell:
			f.Unsure = "a constraint"
		case cluster.Yes:
		}
	}
	return true
}

func (f *Fit) hasDriver(name string, node *cluster.Node) bool {
	switch driver, listed := node.Driver(name); {
	case name == "":
	case !listed && len(node.Drivers) == 0:
		f.Unsure = "drivers"
	case !driver.Detected:
		return f.refuse(MissingDriver, name)
	case !driver.Healthy:
		return f.refuse(UnhealthyDriver, name)
	}
	return true
}

func (f *Fit) hasVolume(wanted cluster.Volume, node *cluster.Node) bool {
	if wanted.Type == "csi" {
		f.Unsure = "CSI volumes"
		return true
	}
	for _, offered := range node.HostVolumes {
		if offered.ReadOnly && !wanted.ReadOnly {
			continue
		}
		if !wanted.PerAlloc && offered.Name == wanted.Source {
			return true
		}
		if rest, ok := strings.CutPrefix(offered.Name, wanted.Source); wanted.PerAlloc && ok && strings.HasPrefix(rest, "[") {
			f.Unsure = "per_alloc volumes"
			return true
		}
	}
	if !node.Detailed {
		f.Unsure = "host volumes"
		return true
	}
	return f.refuse(MissingVolume, wanted.Source)
}

// countDevices adds up the devices that an ask's name covers.
func countDevices(devices []cluster.Device, ask string) int {
	n := 0
	for _, d := range devices {
		_, rest, _ := strings.Cut(d.Name, "/")
		kind, _, _ := strings.Cut(rest, "/")
		if tail, ok := strings.CutPrefix(d.Name, ask); ask == kind || ok && (tail == "" || tail[0] == '/' && strings.Contains(ask, "/")) {
			n += d.Count
		}
	}
	return n
}

// shortages calls found for each resource of which the node has too little,
// until found returns false.
func shortages(ask, capacity, used *cluster.Resources, found func(Fit) bool) {
	enough := func(obstacle Obstacle, what string, need, total, taken int) bool {
		return need == 0 || need <= total-taken ||
			found(Fit{Fits: cluster.No, Obstacle: obstacle, What: what, Need: need, Free: max(0, total-taken), Total: total})
	}
	if !enough(ShortOfMemory, "", ask.MemoryMB, capacity.MemoryMB, used.MemoryMB) ||
		!enough(ShortOfCPU, "", cpuOn(ask, capacity), capacity.CPU, used.CPU) ||
		!enough(ShortOfCores, "", ask.Cores, capacity.Cores, used.Cores) ||
		capacity.DiskMB > 0 && !enough(ShortOfDisk, "", ask.DiskMB, capacity.DiskMB, used.DiskMB) {
		return
	}
	for _, device := range ask.Devices {
		total := countDevices(capacity.Devices, device.Name)
		if total > 0 && !enough(ShortOfDevices, device.Name, countAsked(ask.Devices, device.Name), total, countDevices(used.Devices, device.Name)) {
			return
		}
	}
	for _, port := range ask.Ports {
		if slices.Contains(used.Ports, port) || slices.Contains(capacity.Ports, port) {
			found(Fit{Fits: cluster.No, Obstacle: PortTaken, Need: port})
			return
		}
	}
}

// countAsked adds up the tasks' asks for one kind of device.
func countAsked(asks []cluster.Device, name string) int {
	n := 0
	for _, d := range asks {
		if d.Name == name {
			n += d.Count
		}
	}
	return n
}

// cpuOn is an ask's MHz on a node, where whole cores bring their share.
func cpuOn(ask, capacity *cluster.Resources) int {
	if ask.Cores == 0 || ask.Cores > capacity.Cores {
		return ask.CPU
	}
	return ask.CPU + ask.Cores*(capacity.CPU/capacity.Cores)
}

// closedState is why a node takes no work, or empty.
func closedState(node *cluster.Node) string {
	switch {
	case node.Status != cluster.NodeReady:
		return cmp.Or(string(node.Status), "not ready")
	case node.Draining:
		return stateDraining
	case !node.Eligible:
		return stateIneligible
	}
	return ""
}

const (
	stateDraining   = "draining"
	stateIneligible = "ineligible"
)
