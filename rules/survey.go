package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// maxNamed is how many things of a kind an explanation names before it counts.
const maxNamed = 3

// survey is one group's fit on every node, with the nodes sorted by obstacle.
type survey struct {
	classes []*fitClass // what an operator can change most easily comes first
	// suitable counts the open nodes that lack nothing, or nothing but room.
	suitable int
}

// fitClass is the nodes that share an obstacle.
type fitClass struct {
	Fit
	nodes   []*cluster.Node // all of them for NodeClosed; else the first few, or those with the most free
	free    []int
	count   int
	largest int // the greatest Total
}

func (r *Room) survey(job *cluster.Job, group *cluster.Group) *survey {
	s, others := &survey{}, r.spread(job, group)
	var shut survey // nodes that are closed and have another obstacle too
	for _, node := range r.snap.Nodes() {
		f := r.fit(job, group, others, node)
		into := s
		if f.Obstacle != NodeClosed && r.state(node) != "" {
			into = &shut
		}
		if f.Obstacle == NoObstacle || f.Obstacle.Shortage() {
			into.suitable++
		}
		if !f.Obstacle.Shortage() {
			into.add(f, node)
			continue
		}
		shortages(&group.Ask, &node.Capacity, &r.load(node).used, func(short Fit) bool {
			into.add(short, node)
			return true
		})
	}
	// A closed node's other obstacles matter only if nothing nearer the mark does.
	if s.suitable == 0 && s.class(NodeClosed, "") == nil && (len(s.classes) == 0 || shut.suitable > 0) {
		for _, c := range shut.classes {
			if c.Obstacle.Shortage() || shut.suitable == 0 {
				s.classes = append(s.classes, c)
			}
		}
	}
	slices.SortStableFunc(s.classes, func(a, b *fitClass) int { return cmp.Compare(a.order(), b.order()) })
	return s
}

func (c *fitClass) order() int {
	switch {
	case c.Obstacle == NoObstacle:
		return 0
	case c.Obstacle.Shortage():
		return int(c.Obstacle)
	case c.Obstacle == NodeClosed && c.What == stateIneligible:
		return int(NodeClosed)
	case c.Obstacle == NodeClosed:
		return int(NodeClosed) + 1
	}
	return 2*int(NodeClosed) - int(c.Obstacle)
}

func (s *survey) add(f Fit, node *cluster.Node) {
	if f.Obstacle == WrongDatacenter || f.Obstacle == WrongPool {
		f.What = ""
	}
	i := slices.IndexFunc(s.classes, func(c *fitClass) bool {
		return c.Obstacle == f.Obstacle && c.What == f.What && c.Constraint == f.Constraint
	})
	if i < 0 {
		i, s.classes = len(s.classes), append(s.classes, &fitClass{Fit: f})
	}
	c := s.classes[i]
	c.count++
	c.largest = max(c.largest, f.Total)
	at := len(c.nodes)
	for at > 0 && c.free[at-1] < f.Free {
		at--
	}
	if f.Obstacle == NodeClosed || at < maxNamed {
		c.nodes, c.free = slices.Insert(c.nodes, at, node), slices.Insert(c.free, at, f.Free)
	}
	if f.Obstacle != NodeClosed && len(c.nodes) > maxNamed {
		c.nodes, c.free = c.nodes[:maxNamed], c.free[:maxNamed]
	}
}

// class finds the nodes with an obstacle. An empty what matches any. The survey
// may be nil.
func (s *survey) class(obstacle Obstacle, what string) *fitClass {
	if s != nil {
		for _, c := range s.classes {
			if c.Obstacle == obstacle && (what == "" || c.What == what) {
				return c
			}
		}
	}
	return nil
}

// oversized finds a resource of which no suitable node has enough even when
// it is empty.
func (s *survey) oversized() *fitClass {
	for _, c := range s.classes {
		if c.Obstacle.Shortage() && c.Obstacle != PortTaken && c.count >= s.suitable && c.Need > c.largest && s.class(NodeClosed, "") == nil {
			return c
		}
	}
	return nil
}

// lines explains the survey. It passes over a closed node that is obvious, such
// as the one being drained.
func (s *survey) lines(r *Room, job *cluster.Job, obvious func(*cluster.Node) bool) []string {
	const maxLines = 5
	if len(r.snap.Nodes()) == 0 {
		return []string{"the cluster has no nodes"}
	}
	var lines []string
	rest := 0
	for _, c := range s.classes {
		switch {
		case c.Obstacle == NodeClosed && c.count == 1 && len(s.classes) > 1 && obvious != nil && obvious(c.nodes[0]):
		case len(lines) == maxLines:
			rest += c.count
		case c == s.oversized():
			lines = append(lines, fmt.Sprintf("it needs %s; the largest node it may use has %s in all", c.asked(), c.amount(c.largest)))
		default:
			lines = append(lines, c.line(r, job, len(s.classes) == 1))
		}
	}
	if rest > 0 {
		lines = append(lines, "other limits of the job exclude "+human.Count(rest, "more node"))
	}
	return lines
}

func (c *fitClass) line(r *Room, job *cluster.Job, only bool) string {
	names := c.names()
	switch c.Obstacle {
	case NoObstacle:
		if c.Unsure != "" {
			return fmt.Sprintf("%s may have room; not checked: %s", names, c.Unsure)
		}
		return names + " " + human.Plural(c.count, "has", "have") + " room now"
	case WrongDatacenter:
		if only {
			return fmt.Sprintf("no node is in datacenter %s; %s is in %s", strings.Join(job.Datacenters, " or "), c.nodes[0].Name, c.nodes[0].Datacenter)
		}
		return fmt.Sprintf("%s %s outside datacenter %s", names, human.Plural(c.count, "is", "are"), strings.Join(job.Datacenters, " or "))
	case WrongPool:
		if only {
			return "node pool " + job.NodePool + " has no open node"
		}
		return fmt.Sprintf("%s %s outside node pool %s", names, human.Plural(c.count, "is", "are"), job.NodePool)
	case UnmetConstraint:
		return fmt.Sprintf("the constraint %s excludes %s%s", constraintText(c.Constraint), names, c.actualValue())
	case MissingDriver:
		return fmt.Sprintf("the driver %s is missing on %s", c.What, names)
	case UnhealthyDriver:
		return fmt.Sprintf("the driver %s is unhealthy on %s", c.What, names)
	case MissingVolume:
		return fmt.Sprintf("the host volume %s is missing or read-only on %s", c.What, names)
	case MissingDevice:
		return fmt.Sprintf("the device %s is missing on %s", c.What, names)
	case SameHost:
		return fmt.Sprintf("the constraint distinct_hosts excludes %s, which already %s a copy", names, human.Plural(c.count, "runs", "run"))
	case SameProperty:
		return fmt.Sprintf("the constraint distinct_property on %s excludes %s", c.What, names)
	case PortTaken:
		return fmt.Sprintf("it needs port %d, which is taken on %s%s", c.Need, names, r.portHolder(c.nodes[0], c.Need))
	case NodeClosed:
		has := human.Plural(c.count, "has", "have")
		if c.Unsure != "" {
			has = "may have"
		}
		return fmt.Sprintf("%s %s room but %s %s", names, has, human.Plural(c.count, "is", "are"), c.What)
	default:
		return c.shortageLine(r)
	}
}

func (c *fitClass) shortageLine(r *Room) string {
	if c.count > maxNamed {
		return fmt.Sprintf("it needs %s; the most free on any of %d nodes is %s, on %s", c.asked(), c.count, c.amount(c.free[0]), c.nodes[0].Name)
	}
	line := "it needs " + c.asked()
	for i, node := range c.nodes {
		line += fmt.Sprintf("; %s has %s free", node.Name, c.amount(c.free[i]))
		if state := r.state(node); state != "" {
			line += " and is " + state
		}
	}
	return line
}

func (c *fitClass) names() string {
	return listOf(c.count, func(i int) string { return c.nodes[i].Name })
}

// actualValue shows what a node has in place of what a constraint wants.
func (c *fitClass) actualValue() string {
	node := c.nodes[0]
	switch value, set, _ := resolve(c.Constraint.Left, node); {
	case !set:
		return " (not set on " + node.Name + ")"
	case value != node.Name && value != node.ID && value != c.Constraint.Left:
		return fmt.Sprintf(" (%s has %q)", node.Name, human.Truncate(value, 40))
	}
	return ""
}

func (r *Room) portHolder(node *cluster.Node, port int) string {
	for _, a := range r.snap.NodeAllocs(node.ID) {
		if !a.Terminal() && slices.Contains(a.Resources.Ports, port) {
			return " (" + a.QualifiedName() + " holds it on " + node.Name + ")"
		}
	}
	if slices.Contains(node.Capacity.Ports, port) {
		return " (" + node.Name + " reserves it)"
	}
	return ""
}
