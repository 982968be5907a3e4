package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
)

// maxNamedNodes is how many nodes an explanation names before it counts the rest.
const maxNamedNodes = 3

// Survey is the result of checking one group on every node.
type Survey struct {
	// Sets has the nodes by obstacle. What an operator can change most easily comes first.
	Sets []*NodeSet
	// SuitableNodes counts the open nodes that have no obstacle, or only a shortage.
	SuitableNodes int

	sim   *Simulator
	copy  *Copy
	job   *cluster.Job
	group *cluster.Group
}

// NodeSet is the nodes that share an obstacle. A node that is short of several
// resources is in the set of each.
type NodeSet struct {
	Result // of the first node that was added
	Count  int
	// Nodes has all of them for NodeClosed; else the first few, or for a shortage
	// those with the most free.
	Nodes        []*cluster.Node
	FreeOnNodes  []int // Result.Free for each of Nodes
	LargestTotal int   // the greatest Result.Total

	// Closest is the node with the fewest other obstacles, or for a shortage the one
	// with the most free. Further lists those obstacles.
	Closest *cluster.Node
	Further []Result
	// Unknown is set for an UnmetConstraint on an attribute that no node has.
	Unknown UnknownAttribute
}

// Survey checks a group on every node.
func (s *Simulator) Survey(job *cluster.Job, group *cluster.Group) *Survey {
	return s.survey(anyCopy(job, group))
}

func (s *Simulator) survey(c *Copy) *Survey {
	survey := &Survey{sim: s, copy: c, job: c.Job, group: c.Group}
	var closed Survey // nodes that are closed and have another obstacle too
	for _, node := range s.snap.Nodes() {
		result := s.checkNode(c, node)
		into := survey
		if result.Obstacle != NodeClosed && s.closedState(node) != "" {
			into = &closed
		}
		if result.Obstacle == NoObstacle || result.Obstacle.IsShortage() {
			into.SuitableNodes++
		}
		if result.Obstacle == NoObstacle || result.Obstacle == NodeClosed {
			into.add(result, node)
			continue
		}
		if !result.Obstacle.IsShortage() {
			survey.noteFurtherObstacles(into.add(result, node), node)
			continue
		}
		s.forEachShortage(c.Group, s.stateOf(node), func(shortage Result) bool {
			into.add(shortage, node)
			return true
		})
	}
	survey.addClosedIfRelevant(&closed)
	slices.SortStableFunc(survey.Sets, func(a, b *NodeSet) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	for _, set := range survey.Sets {
		if set.Obstacle.IsShortage() {
			survey.noteFurtherObstacles(set, set.Nodes[0])
		} else if set.Obstacle == UnmetConstraint {
			set.Unknown = findUnknownAttribute(set.Constraint, s.snap.Nodes())
		}
	}
	return survey
}

// SurveyKey is equal for groups whose Survey is the same, such as the children of
// one job. It must cover all that checkNode and ImpliedBy read of a job and a group.
func (s *Simulator) SurveyKey(job *cluster.Job, group *cluster.Group) string {
	var key strings.Builder
	fmt.Fprint(&key, requirementsKey(job, group), group.Requested, group.Ports)
	for _, task := range group.Tasks {
		if task.UsesVault {
			key.WriteString(task.Name)
		}
	}
	for _, service := range group.Services {
		fmt.Fprint(&key, service.Name, service.IsConsul)
	}
	if len(group.Volumes) > 0 {
		key.WriteString(job.Namespace)
	}
	if s.distinctLimitsOf(job, group) != nil {
		key.WriteString(job.Key().Path() + "/" + group.Name)
	}
	return key.String()
}

// addClosedIfRelevant adds the closed nodes that have another obstacle too, but
// only if no other node comes closer to fitting.
func (s *Survey) addClosedIfRelevant(closed *Survey) {
	if s.SuitableNodes > 0 || s.SetWithObstacle(NodeClosed) != nil {
		return
	}
	if len(s.Sets) > 0 && closed.SuitableNodes == 0 {
		return
	}
	for _, set := range closed.Sets {
		if set.Obstacle.IsShortage() || closed.SuitableNodes == 0 {
			s.Sets = append(s.Sets, set)
		}
	}
}

// sortKey puts nodes with room first, then shortages, ineligible nodes, other
// closed nodes, and last the unmet requirements, the one checked last first.
func (set *NodeSet) sortKey() int {
	const (
		ineligible  = int(NodeClosed)
		otherClosed = ineligible + 1
	)
	switch {
	case set.Obstacle == NoObstacle || set.Obstacle.IsShortage():
		return int(set.Obstacle)
	case set.Obstacle == NodeClosed && set.Detail == StateIneligible:
		return ineligible
	case set.Obstacle == NodeClosed:
		return otherClosed
	}
	return otherClosed + int(NodeClosed-set.Obstacle)
}

// add returns the set that the node has joined.
func (s *Survey) add(result Result, node *cluster.Node) *NodeSet {
	for _, set := range s.Sets {
		if set.isFor(result) {
			set.add(&result, node)
			return set
		}
	}
	set := &NodeSet{Result: result}
	set.add(&result, node)
	s.Sets = append(s.Sets, set)
	return set
}

// isFor reports whether a result has the set's obstacle. All other datacenters are
// one set, and so are all other pools.
func (set *NodeSet) isFor(r Result) bool {
	if set.Obstacle != r.Obstacle {
		return false
	}
	return set.IsOutOfScope() || (set.Detail == r.Detail && set.Why == r.Why && set.Constraint == r.Constraint)
}

// IsOutOfScope reports whether the nodes are outside the job's datacenters or node pool.
func (set *NodeSet) IsOutOfScope() bool {
	return set.Obstacle == WrongDatacenter || set.Obstacle == WrongPool
}

func (set *NodeSet) add(result *Result, node *cluster.Node) {
	set.Count++
	set.LargestTotal = max(set.LargestTotal, result.Total)
	at := len(set.Nodes)
	for at > 0 && set.FreeOnNodes[at-1] < result.Free {
		at--
	}
	keepsAll := set.Obstacle == NodeClosed
	if !keepsAll && at >= maxNamedNodes {
		return
	}
	set.Nodes = slices.Insert(set.Nodes, at, node)
	set.FreeOnNodes = slices.Insert(set.FreeOnNodes, at, result.Free)
	if !keepsAll && len(set.Nodes) > maxNamedNodes {
		set.Nodes = set.Nodes[:maxNamedNodes]
		set.FreeOnNodes = set.FreeOnNodes[:maxNamedNodes]
	}
}

// SetWithObstacle returns the first set with an obstacle, or nil. The survey may be nil.
func (s *Survey) SetWithObstacle(obstacle Obstacle) *NodeSet {
	if s == nil {
		return nil
	}
	for _, set := range s.Sets {
		if set.Obstacle == obstacle {
			return set
		}
	}
	return nil
}

// FindClosed returns the nodes that have room but are in a state such as
// StateIneligible, or nil. The survey may be nil.
func (s *Survey) FindClosed(state string) *NodeSet {
	if s == nil {
		return nil
	}
	for _, set := range s.Sets {
		if set.Obstacle == NodeClosed && set.Detail == state {
			return set
		}
	}
	return nil
}

// FindTooSmall returns the set for a resource of which no suitable node has
// enough even when it is empty, or nil.
func (s *Survey) FindTooSmall() *NodeSet {
	if s.SetWithObstacle(NodeClosed) != nil {
		return nil
	}
	for _, set := range s.Sets {
		isAmount := set.Obstacle.IsShortage() && set.Obstacle != PortTaken
		if isAmount && set.Count >= s.SuitableNodes && set.Need > set.LargestTotal {
			return set
		}
	}
	return nil
}

// HasRoom reports whether the group fits, or may fit, on some open node. It is
// false for a nil survey.
func (s *Survey) HasRoom() bool { return s.SetWithObstacle(NoObstacle) != nil }
