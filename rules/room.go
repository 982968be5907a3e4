package rules

import (
	"slices"
	"strconv"

	"drover/cluster"
)

// Room answers where work would fit in one snapshot. Close, Release and Place
// try out moves on it, so a drain's allocations can be packed one after another.
// It does not know of preemption or quotas. It belongs to one goroutine.
type Room struct {
	snap     *cluster.Snapshot
	loads    map[*cluster.Node]*load
	spreads  map[*cluster.Group]*spread
	closed   map[string]bool
	released map[string]bool
	placed   map[cluster.JobKey][]placement
}

// load is what a node has given out.
type load struct {
	used    cluster.Resources
	partial bool // some allocation's resources have not been read
}

type placement struct {
	group string
	node  *cluster.Node
}

// spread is where a group may not go because of the job's other allocations.
type spread struct {
	hosts      map[string]bool
	properties []propertyLimit
}

type propertyLimit struct {
	target string
	limit  int
	counts map[string]int
}

// NewRoom starts from the cluster as it is.
func NewRoom(snap *cluster.Snapshot) *Room {
	return &Room{
		snap: snap, loads: map[*cluster.Node]*load{}, spreads: map[*cluster.Group]*spread{},
		closed: map[string]bool{}, released: map[string]bool{}, placed: map[cluster.JobKey][]placement{},
	}
}

// Close treats a node as draining from now on.
func (r *Room) Close(nodeID string) { r.closed[nodeID] = true }

// Release treats an allocation as ended from now on.
func (r *Room) Release(a *cluster.Alloc) {
	if r.released[a.ID] {
		return
	}
	if node := r.snap.Node(a.NodeID); node != nil && !a.Terminal() {
		used, held := &r.load(node).used, a.Resources
		used.CPU, used.MemoryMB = used.CPU-held.CPU, used.MemoryMB-held.MemoryMB
		used.DiskMB, used.Cores = used.DiskMB-held.DiskMB, used.Cores-held.Cores
		used.Ports = slices.DeleteFunc(used.Ports, func(port int) bool { return slices.Contains(held.Ports, port) })
		for _, device := range held.Devices {
			used.Devices = append(used.Devices, cluster.Device{Name: device.Name, Count: -device.Count})
		}
	}
	r.released[a.ID] = true
	clear(r.spreads)
}

// Place books one allocation of a group on a node, whether or not it fits.
func (r *Room) Place(job *cluster.Job, group *cluster.Group, node *cluster.Node) {
	ask := group.Ask
	ask.CPU, ask.Devices = cpuOn(&ask, &node.Capacity), nil
	for _, wanted := range group.Ask.Devices {
		covers := func(d cluster.Device) bool { return countDevices([]cluster.Device{d}, wanted.Name) > 0 }
		if i := slices.IndexFunc(node.Capacity.Devices, covers); i >= 0 {
			ask.Devices = append(ask.Devices, cluster.Device{Name: node.Capacity.Devices[i].Name, Count: wanted.Count})
		}
	}
	l := r.load(node)
	l.used = l.used.Plus(ask)
	r.placed[job.Key()] = append(r.placed[job.Key()], placement{group.Name, node})
	clear(r.spreads)
}

// Fit judges one more allocation of a group on a node. The job or the group may
// be nil, and then it cannot tell.
func (r *Room) Fit(job *cluster.Job, group *cluster.Group, node *cluster.Node) Fit {
	if job == nil || group == nil {
		return Fit{Fits: cluster.CannotTell, Unsure: "the job's spec"}
	}
	return r.fit(job, group, r.spread(job, group), node)
}

func (r *Room) fit(job *cluster.Job, group *cluster.Group, others *spread, node *cluster.Node) Fit {
	var f Fit
	if !f.suits(job, group, node) || !others.allows(&f, node) {
		return f
	}
	l := r.load(node)
	switch {
	case node.Capacity.MemoryMB == 0:
		f.Unsure = "the node's size"
	case l.partial:
		f.Unsure = "allocations still loading"
	case !r.snap.Access.AllNamespaces:
		f.Unsure = "namespaces that this token cannot read"
	}
	if node.Capacity.MemoryMB > 0 {
		shortages(&group.Ask, &node.Capacity, &l.used, func(short Fit) bool {
			short.Unsure = f.Unsure
			f = short
			return false
		})
	}
	switch state := r.state(node); {
	case f.Obstacle != NoObstacle:
	case state != "":
		f.refuse(NodeClosed, state)
	case f.Unsure != "":
		f.Fits = cluster.CannotTell
	default:
		f.Fits = cluster.Yes
	}
	return f
}

// Choose finds the fullest node on which a group fits, as Nomad's bin packing
// would, or failing that one on which it may fit. With no such node it returns
// nil and a Fit of No, or of CannotTell where nodes or the spec are unread.
func (r *Room) Choose(job *cluster.Job, group *cluster.Group) (*cluster.Node, Fit) {
	if job == nil || group == nil {
		return nil, r.Fit(job, group, nil)
	}
	if !r.snap.Access.Nodes {
		return nil, Fit{Fits: cluster.CannotTell, Unsure: "nodes, which this token cannot read"}
	}
	var best *cluster.Node
	bestFit, bestFree, others := Fit{Fits: cluster.No}, 0, r.spread(job, group)
	for _, node := range r.snap.Nodes() {
		f := r.fit(job, group, others, node)
		if f.Fits == cluster.No {
			continue
		}
		free := node.Capacity.MemoryMB - r.load(node).used.MemoryMB
		if best == nil || f.Fits == cluster.Yes && bestFit.Fits != cluster.Yes || f.Fits == bestFit.Fits && free < bestFree {
			best, bestFit, bestFree = node, f, free
		}
	}
	return best, bestFit
}

// Explain says in a few lines, however many nodes there are, what keeps a group
// off each. The lines are safe for a terminal.
func (r *Room) Explain(job *cluster.Job, group *cluster.Group) []string {
	if job == nil || group == nil {
		return nil
	}
	lines := r.survey(job, group).lines(r, job, func(node *cluster.Node) bool { return r.closed[node.ID] })
	for i, line := range lines {
		lines[i] = cluster.Clean(line)
	}
	return lines
}

func (r *Room) state(node *cluster.Node) string {
	if len(r.closed) > 0 && r.closed[node.ID] && !node.Draining {
		return "to be drained"
	}
	return closedState(node)
}

func (r *Room) load(node *cluster.Node) *load {
	l := r.loads[node]
	if l == nil {
		l = &load{used: r.snap.Reserved(node.ID)}
		l.partial = slices.ContainsFunc(r.snap.NodeAllocs(node.ID), func(a *cluster.Alloc) bool { return !a.TasksKnown && !a.Terminal() })
		r.loads[node] = l
	}
	return l
}

// spread returns nil for a group that may go beside its own copies.
func (r *Room) spread(job *cluster.Job, group *cluster.Group) *spread {
	s, ok := r.spreads[group]
	if ok {
		return s
	}
	add := func(c cluster.Constraint, wholeJob bool) {
		if c.Operand != distinctProperty && (c.Operand != distinctHosts || c.Right == "false") {
			return
		}
		if s == nil {
			s = &spread{hosts: map[string]bool{}}
		}
		s.add(c, r.copies(job, group, wholeJob, c.Operand == distinctHosts))
	}
	if job.Spec != nil {
		for _, c := range job.Spec.Constraints {
			add(c, true)
		}
	}
	for _, c := range group.Constraints {
		add(c, false)
	}
	r.spreads[group] = s
	return s
}

// copies lists the node of each allocation of a group or its whole job. One that
// is stopping still occupies its host, but no longer its property.
func (r *Room) copies(job *cluster.Job, group *cluster.Group, wholeJob, stopping bool) []*cluster.Node {
	var nodes []*cluster.Node
	for _, a := range r.snap.JobAllocs(job.Key()) {
		if !a.Terminal() && !r.released[a.ID] && (wholeJob || a.Group == group.Name) && (stopping || !a.MeantToStop()) {
			if node := r.snap.Node(a.NodeID); node != nil {
				nodes = append(nodes, node)
			}
		}
	}
	for _, p := range r.placed[job.Key()] {
		if wholeJob || p.group == group.Name {
			nodes = append(nodes, p.node)
		}
	}
	return nodes
}

func (s *spread) add(c cluster.Constraint, copies []*cluster.Node) {
	if c.Operand == distinctHosts {
		for _, node := range copies {
			s.hosts[node.ID] = true
		}
		return
	}
	limit, err := strconv.Atoi(c.Right)
	if err != nil {
		limit = 1
	}
	property := propertyLimit{c.Left, limit, map[string]int{}}
	for _, node := range copies {
		if value, set, _ := resolve(c.Left, node); set {
			property.counts[value]++
		}
	}
	s.properties = append(s.properties, property)
}

func (s *spread) allows(f *Fit, node *cluster.Node) bool {
	if s == nil {
		return true
	}
	if s.hosts[node.ID] {
		return f.refuse(SameHost, "")
	}
	for _, property := range s.properties {
		if value, set, known := resolve(property.target, node); !known {
			f.Unsure = "a constraint"
		} else if !set || property.counts[value] >= property.limit {
			return f.refuse(SameProperty, property.target)
		}
	}
	return true
}
