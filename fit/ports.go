package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// soleAddress stands for the addresses of a node that reports none.
var soleAddress = []cluster.HostAddress{{Network: cluster.DefaultHostNetwork}}

func addressesOf(node *cluster.Node) []cluster.HostAddress {
	if len(node.Network.Addresses) == 0 {
		return soleAddress
	}
	return node.Network.Addresses
}

func dynamicPortsOf(node *cluster.Node) cluster.PortRange {
	return cmp.Or(node.Network.DynamicPorts, cluster.PortRange{First: 20000, Last: 32000})
}

func hostNetworkOf(ask cluster.PortAsk, node *cluster.Node) targetValue {
	return resolveTarget(cmp.Or(ask.HostNetwork, cluster.DefaultHostNetwork), node)
}

func (r *Result) checkNetworkMode(group *cluster.Group, node *cluster.Node) bool {
	mode := cmp.Or(group.NetworkMode, "host")
	switch {
	case mode == "none" || slices.Contains(node.Network.Modes, mode):
	case len(node.Network.Modes) > 0:
		r.reject(MissingNetwork, mode)
		return false
	case mode != "host":
		r.Unchecked = UncheckedNetworkMode
	}
	return true
}

func (r *Result) checkHostNetwork(ask cluster.PortAsk, node *cluster.Node) bool {
	name := hostNetworkOf(ask, node)
	isOnIt := func(a cluster.HostAddress) bool { return a.Network == name.text }
	switch {
	case name.isSet && slices.ContainsFunc(addressesOf(node), isOnIt):
	case name.isUnread || len(node.Network.Addresses) == 0:
		r.Unchecked = "host networks"
	default:
		r.reject(MissingHostNetwork, cmp.Or(name.text, ask.HostNetwork))
		return false
	}
	return true
}

// assignPorts gives each port an address, or says which cannot have one. A dynamic
// port's number stays zero. It skips a port whose host network the node lacks.
func (s *Simulator) assignPorts(asks []cluster.PortAsk, state *nodeState) (assigned []cluster.Port, shortage *Result) {
	for _, ask := range asks {
		address, found := s.findAddress(ask, state, len(asks), assigned)
		switch {
		case found == cluster.Yes:
			assigned = append(assigned, cluster.Port{Number: ask.Number, Address: address, IgnoreCollision: ask.IgnoreCollision})
		case found == cluster.No && ask.Number > 0:
			return assigned, &Result{Fits: cluster.No, Obstacle: PortTaken, Need: ask.Number}
		case found == cluster.No:
			total := dynamicPortsOf(state.node).Size()
			return assigned, &Result{Fits: cluster.No, Obstacle: ShortOfDynamicPorts, Need: len(assigned) + 1, Free: len(assigned), Total: total}
		}
	}
	return assigned, nil
}

// findAddress answers CannotTell if the node has no address on the port's network.
func (s *Simulator) findAddress(ask cluster.PortAsk, state *nodeState, portCount int, earlier []cluster.Port) (string, cluster.Answer) {
	network := hostNetworkOf(ask, state.node).text
	found := cluster.CannotTell
	for _, address := range addressesOf(state.node) {
		if address.Network != network {
			continue
		}
		found = cluster.No
		if ask.Number == 0 {
			if state.free[amountPorts] >= portCount || state.countFreeDynamicPorts(address, earlier) > 0 {
				return address.Address, cluster.Yes
			}
			continue
		}
		port := cluster.Port{Number: ask.Number, Address: address.Address}
		isTaken := address.Reserved.Contains(ask.Number) || slices.ContainsFunc(state.residents, holds(port))
		if ask.IgnoreCollision || !isTaken {
			return address.Address, cluster.Yes
		}
		if !s.scheduler.triesEveryAddress {
			break
		}
	}
	return "", found
}

func holds(port cluster.Port) func(resident) bool {
	return func(r resident) bool { return slices.ContainsFunc(r.resources().Ports, port.Overlaps) }
}

func ignoresCollision(port cluster.Port) bool { return port.IgnoreCollision }

// hasUnevenCollision reports whether, with a copy of the group, a node would have a port that
// one holder shares with ignore_collision and another does not. Nomad then refuses the node
// for any work, or not, by the random order in which it goes through the holders.
func (s *Simulator) hasUnevenCollision(group *cluster.Group, state *nodeState) bool {
	if !state.maySharePorts && !sharesPorts(group) {
		return false
	}
	ports, _ := s.assignPorts(group.Ports, state)
	for _, r := range state.residents {
		ports = append(ports, r.resources().Ports...)
	}
	return anyPair(ports, ports, func(x, y cluster.Port) bool { return x.IgnoreCollision && !y.IgnoreCollision && x.Overlaps(y) })
}

func sharesPorts(group *cluster.Group) bool {
	return slices.ContainsFunc(group.Ports, func(ask cluster.PortAsk) bool { return ask.IgnoreCollision })
}

// countFreeDynamicPorts takes the ports that the same allocation has been given. Nomad
// gives it no number twice, even on another address.
func (state *nodeState) countFreeDynamicPorts(address cluster.HostAddress, earlier []cluster.Port) int {
	dynamic := dynamicPortsOf(state.node)
	free := dynamic.Size() - address.Reserved.CountWithin(dynamic)
	isDynamic := func(port cluster.Port) bool { return port.Number == 0 || dynamic.Contains(port.Number) }
	for _, r := range state.residents {
		for _, port := range r.resources().Ports {
			if port.Address == address.Address && isDynamic(port) {
				free--
			}
		}
	}
	for _, port := range earlier {
		if isDynamic(port) {
			free--
		}
	}
	return free
}

// PortHolderNote says, in brackets after a space, what holds a port on a node. It
// is empty if nothing in the snapshot does.
func (s *Simulator) PortHolderNote(node *cluster.Node, port int) string {
	hasNumber := func(held cluster.Port) bool { return held.Number == port }
	for _, r := range s.stateOf(node).residents {
		if r.alloc != nil && slices.ContainsFunc(r.alloc.Resources.Ports, hasNumber) {
			return " (" + r.alloc.QualifiedName() + " holds it on " + node.Name + ")"
		}
	}
	if slices.ContainsFunc(node.Network.Addresses, func(a cluster.HostAddress) bool { return a.Reserved.Contains(port) }) {
		return " (" + node.Name + " reserves it)"
	}
	return ""
}
