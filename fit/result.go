package fit

import (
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
	MissingNetwork // a network mode
	MissingHostNetwork
	MissingPlugin   // the CSI plugin of one of its volumes
	UnhealthyPlugin // likewise
	UnusableVolume  // for the reason in Result.Why
	VolumeInUse     // a single-writer host volume
	DistinctHosts
	DistinctProperty
	ShortOfMemory
	ShortOfCPU
	ShortOfCores
	ShortOfDisk
	ShortOfAllocs // node_max_allocs
	ShortOfDevices
	ShortOfDynamicPorts
	PortTaken
	NodeClosed // ineligible, draining or not ready
)

// IsShortage reports whether the node meets the group's requirements but has too
// little of a resource free.
func (o Obstacle) IsShortage() bool { return o >= ShortOfMemory && o <= PortTaken }

// Values of Result.Detail for NodeClosed. A node that is not ready has its status there.
const (
	StateDraining   = "draining"
	StateIneligible = "ineligible"

	stateToBeDrained = "to be drained"
	stateLost        = "lost"
)

// Values of Result.Unchecked.
const (
	// UncheckedNetworkMode is for a group with a network namespace of its own, on a node that reports no networks.
	UncheckedNetworkMode = "the network mode"

	uncheckedSpec     = "the job's spec"
	uncheckedOldSpec  = "all of the older version that Nomad places until the canaries are promoted"
	uncheckedNodes    = "nodes, which this token cannot read"
	uncheckedWork     = "work that drover cannot see"
	uncheckedPerAlloc = "per_alloc volumes"
)

// Result is whether one more allocation of a group could go on a node.
type Result struct {
	Fits     cluster.Answer
	Obstacle Obstacle // the first that was found, where Fits is No
	// Detail names the datacenter, pool, driver, volume, device, network, plugin or property;
	// for NodeClosed, the node's state.
	Detail     string
	Why        string             // for UnusableVolume: a phrase that follows the volume's name
	Constraint cluster.Constraint // for UnmetConstraint
	// Need, Free and Total are amounts of the resource that is short. For
	// PortTaken, Need is the port.
	Need, Free, Total int
	// Unchecked names something that could not be checked. Where there is no
	// obstacle, it makes Fits CannotTell.
	Unchecked string

	// isRefusedLate means that the scheduler would pick the node, and the leader reject its plan.
	isRefusedLate bool
}

// reject records the obstacle that was found.
func (r *Result) reject(obstacle Obstacle, detail string) {
	r.Fits = cluster.No
	r.Obstacle = obstacle
	r.Detail = detail
}

func (r *Result) rejectVolume(name, why string) {
	r.reject(UnusableVolume, name)
	r.Why = why
}

// String says what is in the way, as a phrase that follows the node's name. It
// is safe for a terminal.
func (r Result) String() string {
	return cluster.Clean(r.rawText())
}

func (r Result) rawText() string {
	switch r.Obstacle {
	case NoObstacle:
		if r.Unchecked != "" {
			return "may have room (not checked: " + r.Unchecked + ")"
		}
		return "has room"
	case WrongDatacenter:
		return "is in datacenter " + r.Detail
	case WrongPool:
		return "is in node pool " + r.Detail
	case UnmetConstraint:
		return "fails the constraint " + r.ConstraintText()
	case MissingDriver:
		return "lacks the driver " + r.Detail
	case UnhealthyDriver:
		return "has an unhealthy " + r.Detail + " driver"
	case MissingVolume:
		return "lacks the host volume " + r.Detail
	case MissingDevice:
		return "lacks the device " + r.Detail
	case MissingNetwork:
		return "lacks the network mode " + r.Detail
	case MissingHostNetwork:
		return "lacks the host network " + r.Detail
	case UnusableVolume:
		return "cannot have the volume " + r.Detail + ", which " + r.Why
	case ShortOfAllocs:
		return "has reached its node_max_allocs of " + strconv.Itoa(r.Total)
	case MissingPlugin:
		return "lacks the CSI plugin " + r.Detail
	case UnhealthyPlugin:
		return "has an unhealthy CSI plugin " + r.Detail
	case VolumeInUse:
		return "already has a writer on the host volume " + r.Detail
	case DistinctHosts:
		return "already runs a copy (distinct_hosts)"
	case DistinctProperty:
		return "is ruled out by distinct_property " + r.Detail
	case PortTaken:
		return "has port " + strconv.Itoa(r.Need) + " taken"
	case NodeClosed:
		return "has room but is " + r.Detail
	default:
		return fmt.Sprintf("has %s free, and it needs %s", r.WithUnit(r.Free), r.NeedText())
	}
}

// WithUnit writes an amount of the resource that is short: "256 MB".
func (r Result) WithUnit(amount int) string {
	switch r.Obstacle {
	case ShortOfCPU:
		return strconv.Itoa(amount) + " MHz"
	case ShortOfCores:
		return human.Count(amount, "core")
	case ShortOfAllocs:
		return human.Count(amount, "slot")
	case ShortOfDynamicPorts:
		return human.Count(amount, "port")
	case ShortOfDevices:
		return strconv.Itoa(amount)
	default:
		return strconv.Itoa(amount) + " MB"
	}
}

// NeedText writes Need with the resource's name in a job spec: "256 MB of memory".
func (r Result) NeedText() string {
	switch r.Obstacle {
	case ShortOfCPU:
		return r.WithUnit(r.Need) + " of cpu"
	case ShortOfMemory:
		return r.WithUnit(r.Need) + " of memory"
	case ShortOfDisk:
		return r.WithUnit(r.Need) + " of disk"
	case ShortOfAllocs:
		return r.WithUnit(r.Need) + " under node_max_allocs"
	case ShortOfDynamicPorts:
		return r.WithUnit(r.Need) + " in the dynamic range"
	case ShortOfDevices:
		return r.WithUnit(r.Need) + " of device " + r.Detail
	case PortTaken:
		return "port " + strconv.Itoa(r.Need)
	default:
		return r.WithUnit(r.Need)
	}
}

// BriefNeedText is NeedText for a summary, which has about 32 columns: "256 MB memory".
func (r Result) BriefNeedText() string { return strings.Replace(r.NeedText(), " of ", " ", 1) }

// ConstraintText writes the unmet constraint as Nomad's placement reports do.
func (r Result) ConstraintText() string {
	parts := []string{r.Constraint.Left, r.Constraint.Operand, r.Constraint.Right}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ")
}
