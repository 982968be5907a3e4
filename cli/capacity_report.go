package cli

import (
	"cmp"
	"slices"

	"drover/cluster"
	"drover/fit"
	"drover/overview"
)

// capacityReport is all that capacity says, and what -json prints.
type capacityReport struct {
	Fits       cluster.Answer  `json:"fits"`
	Error      string          `json:"error,omitempty"`
	Matches    []string        `json:"matches,omitempty"` // of an ambiguous name
	Pools      []capacityPool  `json:"pools"`
	Losses     []capacityLoss  `json:"losses"`
	Groups     []capacityGroup `json:"groups"`
	Blocked    []string        `json:"blocked"` // the jobs that wait for room already
	Incomplete []string        `json:"incomplete"`

	isOfEachNode bool // Losses has one for each node, and not the one that was asked about
}

// capacityPool adds up the nodes of a pool that take work.
type capacityPool struct {
	Name          string `json:"name"`
	Nodes         int    `json:"nodes"`
	ClosedNodes   int    `json:"closed_nodes"`
	CPU           int    `json:"cpu_mhz"`
	FreeCPU       int    `json:"free_cpu_mhz"`
	Memory        int    `json:"memory_mb"`
	FreeMemory    int    `json:"free_memory_mb"`
	LargestMemory int    `json:"largest_free_memory_mb"`
}

// capacityLoss is what would follow if some nodes failed at once.
type capacityLoss struct {
	Name     string            `json:"name"`
	NodeIDs  []string          `json:"node_ids"`
	Fits     cluster.Answer    `json:"fits"`
	Services int               `json:"service_copies"`
	Stranded []capacityCopies  `json:"stranded"`
	Pinned   []capacityCopies  `json:"pinned"`
	Batch    []capacityCopies  `json:"batch"`
	System   []capacityCopies  `json:"system"`
	Evicted  []capacityEvicted `json:"evicted"`
	Doubts   []string          `json:"doubts"`

	downNodes int
}

// capacityCopies is some copies of one group.
type capacityCopies struct {
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	Group     string `json:"group"`
	Count     int    `json:"count"`
	Reason    string `json:"reason,omitempty"`
}

type capacityEvicted struct {
	AllocID string         `json:"alloc_id"`
	Name    string         `json:"name"`
	Node    string         `json:"node"`
	HasRoom cluster.Answer `json:"has_room"`

	shownName string
}

// capacityGroup is the room for more copies of a group. Its Count is the job's.
type capacityGroup struct {
	capacityCopies
	Placed    int            `json:"placed"`
	Fits      cluster.Answer `json:"fits"`
	More      int            `json:"more"`
	MaybeMore int            `json:"maybe_more"` // includes More
	Unchecked string         `json:"unchecked,omitempty"`
	Limit     []string       `json:"limit"`
}

// emptyCapacityReport has lists that are [] in JSON, and not null.
func emptyCapacityReport() *capacityReport {
	return &capacityReport{
		Fits:       cluster.CannotTell,
		Pools:      []capacityPool{},
		Losses:     []capacityLoss{},
		Groups:     []capacityGroup{},
		Blocked:    []string{},
		Incomplete: []string{},
	}
}

// newCapacityReport takes nil for no job, and for no place. With neither, it loses each node in turn.
func newCapacityReport(snap *cluster.Snapshot, job *cluster.Job, lost *place) *capacityReport {
	r := emptyCapacityReport()
	r.Fits = cluster.Yes
	r.Incomplete = cleanAll(snap.Incomplete())
	sim := fit.NewSimulator(snap)
	var lostNodes []*cluster.Node
	switch {
	case lost != nil:
		lostNodes = lost.nodes
		r.addLoss(sim, *lost)
	case job == nil:
		r.isOfEachNode = true
		for _, n := range snap.Nodes() {
			if isNodeReady(n) {
				r.addLoss(sim, place{name: cluster.Clean(n.Name), nodes: []*cluster.Node{n}})
			}
		}
	}
	if job != nil {
		for _, group := range job.Spec.Groups {
			r.addGroup(snap, job, group, sim.Headroom(job, group, lostNodes))
		}
	}
	r.Pools = poolsOf(snap, lostNodes)
	isBlocked := func(e *cluster.Eval) bool { return e.Status == cluster.EvalBlocked }
	for _, j := range snap.Jobs() {
		if !j.Stop && slices.ContainsFunc(snap.JobEvals(j.Key()), isBlocked) {
			r.Blocked = append(r.Blocked, cluster.Clean(cluster.Qualify(j.ID, j.Namespace)))
		}
	}
	return r
}

// addAnswer keeps the worst.
func (r *capacityReport) addAnswer(fits cluster.Answer) {
	if r.Fits != cluster.No && fits != cluster.Yes {
		r.Fits = fits
	}
}

func poolsOf(snap *cluster.Snapshot, lost []*cluster.Node) []capacityPool {
	pools := []capacityPool{}
	for _, pool := range overview.Pools(snap, lost) {
		pools = append(pools, capacityPool{
			Name:          cluster.Clean(pool.Name),
			Nodes:         pool.Nodes,
			ClosedNodes:   pool.ClosedNodes,
			CPU:           pool.Capacity.CPU,
			FreeCPU:       pool.Free.CPU,
			Memory:        pool.Capacity.MemoryMB,
			FreeMemory:    pool.Free.MemoryMB,
			LargestMemory: pool.LargestFreeMemoryMB,
		})
	}
	return pools
}

func (r *capacityReport) addLoss(sim *fit.Simulator, lost place) {
	loss := sim.Lose(lost.nodes)
	entry := capacityLoss{
		Name:     lost.name,
		Fits:     loss.Fits,
		Services: loss.Services,
		Stranded: []capacityCopies{},
		Pinned:   []capacityCopies{},
		Batch:    countByGroup(loss.Batch),
		System:   countByGroup(loss.System),
		Evicted:  []capacityEvicted{},
		Doubts:   []string{},
	}
	for _, n := range lost.nodes {
		entry.NodeIDs = append(entry.NodeIDs, n.ID)
		if n.IsDown() {
			entry.downNodes++
		}
	}
	for _, stranded := range loss.Stranded {
		copies := copiesOf(stranded.Job.Key(), stranded.Group.Name, stranded.Count)
		copies.Reason = cluster.Clean(stranded.Reason)
		if stranded.IsPinned {
			entry.Pinned = append(entry.Pinned, copies)
		} else {
			entry.Stranded = append(entry.Stranded, copies)
		}
	}
	for _, eviction := range loss.Evictions {
		a := eviction.Alloc
		entry.Evicted = append(entry.Evicted, capacityEvicted{
			AllocID: a.ID, Name: cluster.Clean(cluster.Qualify(a.Name, a.Namespace)), shownName: cluster.Clean(a.QualifiedName()),
			Node: cluster.Clean(a.NodeLabel()), HasRoom: eviction.HasRoom,
		})
	}
	for _, doubt := range loss.Doubts {
		entry.Doubts = append(entry.Doubts, cluster.Clean(doubt.String()))
	}
	r.Losses = append(r.Losses, entry)
	r.addAnswer(loss.Fits)
}

func copiesOf(job cluster.JobKey, group string, count int) capacityCopies {
	return capacityCopies{Namespace: cluster.Clean(job.Namespace), Job: cluster.Clean(job.ID), Group: cluster.Clean(group), Count: count}
}

func countByGroup(allocs []*cluster.Alloc) []capacityCopies {
	counts := map[capacityCopies]int{}
	for _, a := range allocs {
		counts[copiesOf(a.JobKey(), a.Group, 0)]++
	}
	groups := []capacityCopies{}
	for group, count := range counts {
		group.Count = count
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(x, y capacityCopies) int { return cmp.Compare(x.name(), y.name()) })
	return groups
}

func (c capacityCopies) name() string {
	return cluster.JobKey{Namespace: c.Namespace, ID: c.Job}.GroupName(c.Group)
}

func (r *capacityReport) addGroup(snap *cluster.Snapshot, job *cluster.Job, group *cluster.Group, room fit.Headroom) {
	entry := capacityGroup{
		capacityCopies: copiesOf(job.Key(), group.Name, group.Count),
		Fits:           cluster.No,
		More:           room.Sure,
		MaybeMore:      room.Possible,
		Limit:          cleanAll(room.Limit),
	}
	if room.Possible > room.Sure {
		entry.Unchecked = cluster.Clean(room.Unchecked)
	}
	for _, a := range snap.JobAllocs(job.Key()) {
		if a.Group == group.Name && !a.IsTerminal() && !a.IsMeantToStop() {
			entry.Placed++
		}
	}
	// A service that is short of its count needs room for all that is missing.
	wanted := 1
	if job.Type == cluster.ServiceJob {
		wanted = max(1, group.Count-entry.Placed)
	}
	if room.Sure >= wanted {
		entry.Fits = cluster.Yes
	} else if room.Possible >= wanted {
		entry.Fits = cluster.CannotTell
	}
	r.Groups = append(r.Groups, entry)
	r.addAnswer(entry.Fits)
}
