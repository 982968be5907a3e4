// Package fit works out where Nomad's scheduler could place a task group, and
// what keeps it off the other nodes.
//
// A Simulator checks one node (Check), picks a node (BestNode), sorts all nodes by
// their obstacle (Survey), or places many copies at once (Drain, Lose, Roll, Add).
// It does not know of quotas, and it answers CannotTell where the snapshot lacks
// something that the scheduler uses. e2e/fit compares it with a real scheduler.
package fit

import (
	"slices"

	"drover/cluster"
)

// Simulator answers where work would fit in one snapshot. MarkDraining, Release,
// Place and the methods that return a Packing change its own view of the cluster.
// It belongs to one goroutine.
type Simulator struct {
	// MaxExplained is how many of a Packing's stranded groups get an Explanation.
	// Each costs a survey of all nodes.
	MaxExplained int

	snap      *cluster.Snapshot
	scheduler schedulerTraits
	released  map[*cluster.Alloc]bool
	placed    map[cluster.JobKey][]*placement
	// undo reverses the changes made since Try began. It is nil outside Try.
	undo []func()

	// These are filled on first use.
	states            map[*cluster.Node]*nodeState
	distinct          map[*cluster.Group]*distinctLimits
	candidatesByGroup map[*cluster.Group]*candidates
	candidatesByKey   map[string]*candidates
	controllers       map[string]cluster.Answer // whether one is healthy, by plugin ID
	extremes          *nodeExtremes
}

// Copy is an allocation that has yet to be placed.
type Copy struct {
	Job   *cluster.Job
	Group *cluster.Group
	// Index is the number in its name, which picks its per_alloc volumes.
	Index int
	// Replaces is the allocation whose place it takes, or nil.
	Replaces *cluster.Alloc
}

// anyIndex is the Index of a Copy that stands for whichever the group needs next.
const anyIndex = -1

func anyCopy(job *cluster.Job, group *cluster.Group) *Copy {
	return &Copy{Job: job, Group: group, Index: anyIndex}
}

// GroupName reads "web.app@prod". It is not yet safe for a terminal.
func (c Copy) GroupName() string { return c.Job.Key().GroupName(c.Group.Name) }

// placement is a copy that the simulator has put on a node.
type placement struct {
	Copy
	node      *cluster.Node
	resources cluster.Resources
}

// NewSimulator starts from the cluster as it is.
func NewSimulator(snap *cluster.Snapshot) *Simulator {
	return &Simulator{
		snap:              snap,
		scheduler:         traitsOf(snap),
		released:          map[*cluster.Alloc]bool{},
		placed:            map[cluster.JobKey][]*placement{},
		states:            map[*cluster.Node]*nodeState{},
		distinct:          map[*cluster.Group]*distinctLimits{},
		candidatesByGroup: map[*cluster.Group]*candidates{},
		candidatesByKey:   map[string]*candidates{},
		controllers:       map[string]cluster.Answer{},
	}
}

// Try calls simulate, and then takes back all that it changed in the simulator.
func (s *Simulator) Try(simulate func()) {
	outer := s.undo
	s.undo = []func(){}
	simulate()
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.undo = outer
	clear(s.distinct)
}

func (s *Simulator) onUndo(undo func()) {
	if s.undo != nil {
		s.undo = append(s.undo, undo)
	}
}

// MarkDraining treats a node as draining from now on.
func (s *Simulator) MarkDraining(nodeID string) {
	if node := s.snap.Node(nodeID); node != nil && !node.Draining && !s.stateOf(node).isLeaving() {
		s.setClosed(node, stateToBeDrained)
	}
}

func (s *Simulator) setClosed(node *cluster.Node, state string) {
	s.change(node).closed = state
}

// Release treats an allocation as ended from now on.
func (s *Simulator) Release(a *cluster.Alloc) {
	if s.released[a] {
		return
	}
	if node := s.snap.Node(a.NodeID); node != nil {
		s.removeResident(node, func(r resident) bool { return r.alloc == a })
	}
	s.released[a] = true
	s.onUndo(func() { delete(s.released, a) })
}

// Place adds one allocation of a group to a node, whether or not it fits.
func (s *Simulator) Place(job *cluster.Job, group *cluster.Group, node *cluster.Node) {
	s.place(anyCopy(job, group), s.stateOf(node))
}

func (s *Simulator) place(c *Copy, state *nodeState) {
	p := &placement{Copy: *c, node: state.node, resources: c.Group.Requested}
	p.resources.CPU += p.resources.Cores * coreMHzOf(state.node)
	p.resources.Ports, _ = s.assignPorts(c.Group.Ports, state)
	p.resources.Devices, _ = assignDevices(c.Group.Devices, state)
	s.change(state.node).add(resident{placement: p}, s.amountsOf(&p.resources))
	s.setPlaced(c.Job.Key(), append(s.placed[c.Job.Key()], p))
}

// unplace takes a simulated copy off its node.
func (s *Simulator) unplace(p *placement) {
	s.removeResident(p.node, func(r resident) bool { return r.placement == p })
	others := slices.DeleteFunc(slices.Clone(s.placed[p.Job.Key()]), func(other *placement) bool { return other == p })
	s.setPlaced(p.Job.Key(), others)
}

func (s *Simulator) setPlaced(job cluster.JobKey, placements []*placement) {
	before := s.placed[job]
	s.placed[job] = placements
	s.onUndo(func() { s.placed[job] = before })
}

// residentsOfJob lists a job's copies on all nodes.
func (s *Simulator) residentsOfJob(job cluster.JobKey) []resident {
	var residents []resident
	for _, a := range s.snap.JobAllocs(job) {
		if !a.IsTerminal() && !s.released[a] {
			residents = append(residents, resident{alloc: a})
		}
	}
	for _, p := range s.placed[job] {
		residents = append(residents, resident{placement: p})
	}
	return residents
}

// Check says whether one more allocation of a group fits on a node without evicting
// any. The job or the group may be nil, and then it cannot tell.
func (s *Simulator) Check(job *cluster.Job, group *cluster.Group, node *cluster.Node) Result {
	if job == nil || group == nil {
		return Result{Fits: cluster.CannotTell, Unchecked: uncheckedSpec}
	}
	return s.checkNode(anyCopy(job, group), node)
}

func (s *Simulator) checkNode(c *Copy, node *cluster.Node) Result {
	var result Result
	if !result.checkRequirements(c.Job, c.Group, node) {
		return result
	}
	state := s.stateOf(node)
	if !s.checkFeasible(&result, c, state) || !s.checkRoom(&result, c, state) {
		return result
	}
	if state.closed != "" {
		result.reject(NodeClosed, state.closed)
		return result
	}
	result.accept()
	return result
}

// checkFeasible checks what depends on other allocations, and no eviction would cure.
func (s *Simulator) checkFeasible(r *Result, c *Copy, state *nodeState) bool {
	if !s.scheduler.hasDatacenterWildcards && len(c.Job.Datacenters) > 0 && !slices.Contains(c.Job.Datacenters, state.node.Datacenter) {
		r.reject(WrongDatacenter, state.node.Datacenter)
		return false
	}
	for _, volume := range c.Group.Volumes {
		if !s.checkVolumeState(r, c, volume, state) {
			return false
		}
	}
	return r.checkDistinct(s.distinctLimitsOf(c.Job, c.Group), state)
}

func (s *Simulator) checkRoom(r *Result, c *Copy, state *nodeState) bool {
	switch {
	case state.node.Capacity.MemoryMB == 0:
		r.Unchecked = "the node's size"
	case state.isPartial:
		r.Unchecked = "allocations still loading"
	case !s.snap.Access.AllNamespaces:
		r.Unchecked = "namespaces that this token cannot read"
	case !state.node.HasDetails:
		r.Unchecked = "nodes still loading"
	case s.hasUnevenCollision(c.Group, state):
		r.Unchecked = "a port that only some of its holders share with ignore_collision"
	}
	s.forEachShortage(c.Group, state, func(shortage Result) bool {
		shortage.Unchecked = r.Unchecked
		*r = shortage
		return false
	})
	return r.Obstacle == NoObstacle
}

// BestNode finds the fullest node on which a group fits, as Nomad's bin packing
// would, or failing that one on which it may fit. With no such node it returns
// nil and a Result of No, or of CannotTell where nodes or the spec are unread.
func (s *Simulator) BestNode(job *cluster.Job, group *cluster.Group) (*cluster.Node, Result) {
	if job == nil || group == nil {
		return nil, s.Check(job, group, nil)
	}
	if !s.snap.Access.CanReadNodes {
		return nil, Result{Fits: cluster.CannotTell, Unchecked: uncheckedNodes}
	}
	state, result := s.pickNode(anyCopy(job, group), fullestFirst)
	if state == nil {
		return nil, result
	}
	return state.node, result
}
