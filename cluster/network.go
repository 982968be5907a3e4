package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// DefaultHostNetwork is the host network of a port that names none.
const DefaultHostNetwork = "default"

// Port is a port that an allocation holds on one address of its node.
type Port struct {
	Number          int
	Address         string
	IgnoreCollision bool
}

// Overlaps reports whether two ports are one number on one address.
func (p Port) Overlaps(other Port) bool {
	return p.Number == other.Number && p.Address == other.Address
}

// PortAsk is a port block of a group or of one of its tasks.
type PortAsk struct {
	Number          int    // zero for a dynamic port
	HostNetwork     string // may be a variable, such as ${meta.network}
	IgnoreCollision bool
}

// NodeNetwork is what a node offers to a network block. It is zero where unknown.
type NodeNetwork struct {
	Modes        []string // such as host, bridge and cni/NAME
	Addresses    []HostAddress
	DynamicPorts PortRange
}

// HostAddress is one address of a host network. Several networks may share an address.
type HostAddress struct {
	Network  string
	Address  string
	Reserved PortRanges // the ports that the node keeps from jobs on this address
}

// PortRange includes both of its ends.
type PortRange struct{ First, Last int }

// Contains reports whether a port is in the range.
func (r PortRange) Contains(port int) bool { return port >= r.First && port <= r.Last }

// Size is the number of ports in the range.
func (r PortRange) Size() int { return max(0, r.Last-r.First+1) }

// PortRanges are in order and do not overlap.
type PortRanges []PortRange

// ParsePortRanges reads a list such as "22,8500-8600", and skips what is no port.
func ParsePortRanges(list string) PortRanges {
	var parsed PortRanges
	for part := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, _ := strconv.Atoi(strings.TrimSpace(from))
		last, _ := strconv.Atoi(strings.TrimSpace(cmp.Or(to, from)))
		if first > 0 && first <= last {
			parsed = append(parsed, PortRange{First: first, Last: last})
		}
	}
	slices.SortFunc(parsed, func(x, y PortRange) int { return cmp.Compare(x.First, y.First) })
	var merged PortRanges
	for _, r := range parsed {
		if n := len(merged); n > 0 && r.First <= merged[n-1].Last {
			merged[n-1].Last = max(merged[n-1].Last, r.Last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// Contains reports whether a port is in one of the ranges.
func (r PortRanges) Contains(port int) bool {
	return slices.ContainsFunc(r, func(one PortRange) bool { return one.Contains(port) })
}

// CountWithin counts the ports that are in another range too.
func (r PortRanges) CountWithin(other PortRange) int {
	count := 0
	for _, one := range r {
		count += PortRange{First: max(one.First, other.First), Last: min(one.Last, other.Last)}.Size()
	}
	return count
}
