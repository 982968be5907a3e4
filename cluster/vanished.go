package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/human"
)

// A job purge, or garbage collection, can take an allocation from the servers while its
// processes run. Its node then stops them in the usual way, and answers no question
// about them. So all that can be known is what ran there before, and how long its stop may take.

// DrainAllocsKey is the key in a drain's metadata under which drover lists what ran on
// the node, as "5f2c81d0:30s,…": a short ID, and the longest that its stop may take.
const DrainAllocsKey = "drover_allocs"

const (
	// maxListedAllocs bounds that list, which is part of the node's record.
	maxListedAllocs = 256
	// unknownStopLimit stands in where a stop has no limit, as with a poststop task.
	unknownStopLimit = 10 * time.Minute
	// vanishedMargin is for the node to hear of it, and to send the signals.
	vanishedMargin = 10 * time.Second
)

// VanishedAlloc is an allocation that left the servers without being seen to end.
type VanishedAlloc struct {
	ShortID string    `json:"id"`
	Name    string    `json:"name,omitempty"` // with its namespace; empty if unknown
	EndsBy  time.Time `json:"ends_by"`        // when its node must have killed it
}

// Describe says what is known of it, and what to do.
func (v VanishedAlloc) Describe(now time.Time) string {
	return cmp.Or(v.Name, "an allocation") + " (" + v.ShortID + ") vanished from Nomad without being seen to end; " +
		"its processes may run for " + human.Duration(max(v.EndsBy.Sub(now), time.Second)) +
		" more, so keep the node on until then, or look for them there"
}

// NodeNotes is what has been seen on a node that the servers may since have forgotten.
type NodeNotes struct {
	Vanished []VanishedAlloc `json:"vanished"`
	// Ended are the short IDs of those in the drain's list that are known to have ended.
	Ended []string `json:"ended"`
}

// Has reports whether the notes say what became of an allocation.
func (n NodeNotes) Has(shortID string) bool {
	return slices.Contains(n.Ended, shortID) ||
		slices.ContainsFunc(n.Vanished, func(v VanishedAlloc) bool { return v.ShortID == shortID })
}

// SumOfStopLimits is a bound on how long a node takes to stop the group, without its
// poststop tasks' own work. It is 0 for nil.
func (g *Group) SumOfStopLimits() time.Duration {
	if g == nil {
		return 0
	}
	total := g.ShutdownDelay
	for _, t := range g.Tasks {
		total += t.ShutdownDelay + t.KillTimeout
	}
	return total
}

func stopLimit(spec *Group) time.Duration {
	if spec == nil || slices.ContainsFunc(spec.Tasks, func(t TaskSpec) bool { return t.Role == RolePoststop }) {
		return spec.SumOfStopLimits() + unknownStopLimit
	}
	return spec.SumOfStopLimits()
}

// Vanished gives the time by which the ghost's processes must have ended.
func (g GhostAlloc) Vanished() VanishedAlloc {
	return VanishedAlloc{
		ShortID: ShortID(g.Alloc.ID),
		Name:    g.Alloc.QualifiedName(),
		EndsBy:  g.VanishedAt.Add(stopLimit(g.Alloc.Spec) + vanishedMargin),
	}
}

// VanishedAllocs lists what vanished from a node and may still run there, the last to end first.
func (s *Snapshot) VanishedAllocs(node *Node, now time.Time, notes NodeNotes) []VanishedAlloc {
	known := NodeNotes{Vanished: slices.Clone(notes.Vanished), Ended: notes.Ended}
	for _, ghost := range s.ghostAllocs {
		if ghost.Alloc.NodeID == node.ID && !known.Has(ShortID(ghost.Alloc.ID)) {
			known.Vanished = append(known.Vanished, ghost.Vanished())
		}
	}
	// By the end of a drain, all that it covers has ended, vanished or been told to stop.
	stopBegan := node.LastDrain.UpdatedAt
	if node.Draining {
		stopBegan = now
	}
	for id, limit := range node.DrainAllocs() {
		if !known.Has(id) {
			known.Vanished = append(known.Vanished, VanishedAlloc{ShortID: id, EndsBy: stopBegan.Add(limit + vanishedMargin)})
		}
	}
	vanished := slices.DeleteFunc(known.Vanished, func(v VanishedAlloc) bool {
		return !now.Before(v.EndsBy) ||
			slices.ContainsFunc(s.NodeAllocs(node.ID), func(a *Alloc) bool { return ShortID(a.ID) == v.ShortID })
	})
	slices.SortFunc(vanished, func(x, y VanishedAlloc) int {
		return cmp.Or(y.EndsBy.Compare(x.EndsBy), cmp.Compare(x.ShortID, y.ShortID))
	})
	return vanished
}

// DrainAllocs reads the list under DrainAllocsKey, and passes over what is not of its form.
func (n *Node) DrainAllocs() map[string]time.Duration {
	limits := map[string]time.Duration{}
	for entry := range strings.SplitSeq(n.LastDrain.Meta[DrainAllocsKey], ",") {
		id, text, _ := strings.Cut(entry, ":")
		limit, err := time.ParseDuration(text)
		if err == nil && id != "" && id == ShortID(id) && len(limits) < maxListedAllocs {
			limits[id] = limit
		}
	}
	return limits
}

// ListDrainAllocs writes the list for DrainAllocsKey: what may have a process on a node,
// the slowest to stop first. That includes what has vanished from it.
func (s *Snapshot) ListDrainAllocs(nodeID string, vanished []VanishedAlloc, now time.Time) string {
	type entry struct {
		id    string
		limit time.Duration
	}
	var entries []entry
	for _, a := range s.NodeAllocs(nodeID) {
		if !a.HasNoProcesses() {
			spec, _ := s.SpecOf(a)
			entries = append(entries, entry{id: ShortID(a.ID), limit: stopLimit(spec)})
		}
	}
	for _, v := range vanished {
		entries = append(entries, entry{id: v.ShortID, limit: max(v.EndsBy.Sub(now)-vanishedMargin, 0).Round(time.Second)})
	}
	slices.SortStableFunc(entries, func(x, y entry) int { return cmp.Compare(y.limit, x.limit) })
	var texts []string
	for _, e := range entries[:min(len(entries), maxListedAllocs)] {
		texts = append(texts, e.id+":"+e.limit.String())
	}
	return strings.Join(texts, ",")
}
