package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// Packing is the outcome of placing several copies. Its texts are not yet safe for a terminal.
type Packing struct {
	// Fits is Yes only if Nomad places every copy, in whatever order it takes them and
	// whichever nodes it picks. It is No if the simulator finds no way to place them.
	Fits      cluster.Answer
	Placed    int // the copies that the simulator found a node for
	Stranded  []Stranded
	Evictions []Eviction
	Doubts    []Doubt
}

// Stranded is the copies of one group that have nowhere to go.
type Stranded struct {
	Copy  // the first of them
	Count int
	// IsPinned means that more room would not help: no other node meets its requirements.
	IsPinned bool
	// MayPreempt means that it would fit if preemption were on, and that the setting is unread.
	MayPreempt bool
	Reason     string // in a few words
	// Explanation and After are set up to Simulator.MaxExplained. After names the groups
	// that were placed before it.
	Explanation, After []string
}

// Eviction is an allocation that Nomad would probably preempt. Where several nodes
// would do, it may pick another.
type Eviction struct {
	Alloc *cluster.Alloc
	For   Copy
	// HasRoom says whether a replacement fits anywhere. It is No for a system job.
	HasRoom cluster.Answer
}

// StrandsService reports whether the victim is a copy of a service that finds no other node.
func (e Eviction) StrandsService() bool {
	return e.Alloc.JobType == cluster.ServiceJob && e.HasRoom == cluster.No
}

// Doubt is why a group that may fit is not sure to.
type Doubt struct {
	Job   cluster.JobKey
	Group string // as Copy.GroupName writes it
	// Unchecked names what the simulator could not check. Where it is empty, the group fits
	// in some orders of placing, and is not known to fit in all.
	Unchecked string
}

func (d Doubt) isAboutOrder() bool { return d.Unchecked == "" }

// String names the group, and says why it is not sure of a place.
func (d Doubt) String() string {
	switch {
	case d.isAboutOrder():
		return "room for " + d.Group + " depends on where Nomad puts the rest"
	case d.Group == "":
		return "drover has not checked " + d.Unchecked
	}
	return "for " + d.Group + ", drover has not checked " + d.Unchecked
}

// mover is copies that are alike to the scheduler.
type mover struct {
	copies []Copy
	// isRival is for work that wants the same room, and whose own fate is not in question.
	isRival bool
}

func (m *mover) first() *Copy { return &m.copies[0] }

// moversOf puts the copies of each group together, but for those with volumes of their own.
func moversOf(copies []Copy, isRival bool) []*mover {
	var movers []*mover
	byGroup := map[*cluster.Group]*mover{}
	hasOwnVolume := func(v cluster.Volume) bool { return v.PerAlloc || v.Sticky }
	for _, c := range copies {
		m := byGroup[c.Group]
		if m == nil || slices.ContainsFunc(c.Group.Volumes, hasOwnVolume) {
			m = &mover{isRival: isRival}
			byGroup[c.Group] = m
			movers = append(movers, m)
		}
		m.copies = append(m.copies, c)
	}
	return movers
}

// pack places copies after the earlier ones. The later ones are not placed, but Nomad
// may take them first.
func (s *Simulator) pack(copies, earlier, later []Copy) Packing {
	if len(copies) > 0 && !s.snap.Access.CanReadNodes {
		return Packing{Fits: cluster.CannotTell, Doubts: []Doubt{doubtOf(&copies[0], uncheckedNodes)}}
	}
	own := moversOf(copies, false)
	ahead := moversOf(earlier, true)
	doubts := s.findDoubts(slices.Concat(ahead, own, moversOf(later, true)))
	order := s.chooseOrder(ahead, own, len(doubts) == 0)
	var packing Packing
	s.placeAll(&packing, slices.Concat(ahead, own), order, s.MaxExplained)
	if len(own) == 1 && len(earlier)+len(later) == 0 && s.isOrderIrrelevant(own[0], &packing) {
		doubts = slices.DeleteFunc(doubts, Doubt.isAboutOrder)
	}
	for _, doubt := range doubts {
		packing.addDoubt(doubt)
	}
	s.replaceEvicted(&packing)
	packing.setFits()
	return packing
}

func doubtOf(c *Copy, unchecked string) Doubt {
	return Doubt{Job: c.Job.Key(), Group: c.GroupName(), Unchecked: unchecked}
}

// addDoubt leaves out a doubt about the order for a group that has another.
func (p *Packing) addDoubt(doubt Doubt) {
	isKnown := slices.ContainsFunc(p.Doubts, func(d Doubt) bool {
		return d.Group == doubt.Group && (d.Unchecked == doubt.Unchecked || doubt.isAboutOrder())
	})
	if !isKnown {
		p.Doubts = append(p.Doubts, doubt)
	}
}

func (p *Packing) setFits() {
	isStranded := map[string]bool{}
	for _, stranded := range p.Stranded {
		isStranded[stranded.GroupName()] = true
	}
	p.Doubts = slices.DeleteFunc(p.Doubts, func(d Doubt) bool { return isStranded[d.Group] })
	for _, stranded := range p.Stranded {
		if stranded.MayPreempt {
			p.Doubts = append(p.Doubts, doubtOf(&stranded.Copy, "whether preemption is on, which takes operator:read"))
		}
	}
	switch {
	case slices.ContainsFunc(p.Stranded, func(s Stranded) bool { return !s.MayPreempt }):
		p.Fits = cluster.No
	case len(p.Doubts) > 0:
		p.Fits = cluster.CannotTell
	default:
		p.Fits = cluster.Yes
	}
}

// isOrderIrrelevant is for copies of one group, which fill the same slots in any order.
func (s *Simulator) isOrderIrrelevant(m *mover, packing *Packing) bool {
	if len(m.copies) == 1 {
		return true
	}
	for _, eviction := range packing.Evictions {
		if eviction.For.Index != packing.Evictions[0].For.Index {
			return false
		}
	}
	limits := s.distinctLimitsOf(m.first().Job, m.first().Group)
	return limits == nil || len(limits.properties) <= 1
}

// chooseOrder sorts the movers largest first, for the fullest nodes. If that strands
// some, it tries those with the fewest nodes first, for the emptiest.
func (s *Simulator) chooseOrder(ahead, own []*mover, isSure bool) nodeOrder {
	slices.SortStableFunc(ahead, largestFirst)
	slices.SortStableFunc(own, largestFirst)
	if isSure || len(own) == 1 {
		return fullestFirst
	}
	countPlaced := func(movers []*mover, order nodeOrder) (placed int, isAll bool) {
		var stranded int
		s.Try(func() {
			s.placeWithoutEvicting(ahead, order)
			placed, stranded = s.placeWithoutEvicting(movers, order)
		})
		return placed, stranded == 0
	}
	placed, isAll := countPlaced(own, fullestFirst)
	if isAll {
		return fullestFirst
	}
	choosiestFirst := slices.Clone(own)
	slices.SortStableFunc(choosiestFirst, func(x, y *mover) int {
		return cmp.Compare(len(s.candidatesOf(x.first()).nodes), len(s.candidatesOf(y.first()).nodes))
	})
	if placedOtherwise, _ := countPlaced(choosiestFirst, emptiestFirst); placedOtherwise <= placed {
		return fullestFirst
	}
	copy(own, choosiestFirst)
	return emptiestFirst
}

func (s *Simulator) placeWithoutEvicting(movers []*mover, order nodeOrder) (placed, stranded int) {
	for _, m := range movers {
		for i := range m.copies {
			state, _ := s.pickNode(&m.copies[i], order)
			if state == nil {
				stranded += len(m.copies) - i
				break
			}
			s.place(&m.copies[i], state)
			placed++
		}
	}
	return placed, stranded
}

func largestFirst(x, y *mover) int {
	a := &x.first().Group.Requested
	b := &y.first().Group.Requested
	return cmp.Or(cmp.Compare(b.MemoryMB, a.MemoryMB), cmp.Compare(b.CPU, a.CPU))
}

func (s *Simulator) placeAll(packing *Packing, movers []*mover, order nodeOrder, maxExplained int) {
	var placedGroups []string
	for _, m := range movers {
		into := packing
		if m.isRival {
			into = &Packing{}
		}
		placed := 0
		for placed < len(m.copies) && s.placeOne(into, &m.copies[placed], order) {
			placed++
		}
		into.Placed += placed
		if placed > 0 && maxExplained > 0 {
			placedGroups = append(placedGroups, m.first().GroupName())
		}
		if placed == len(m.copies) || m.isRival {
			continue
		}
		c := &m.copies[placed]
		if i := slices.IndexFunc(packing.Stranded, func(other Stranded) bool { return other.Group == c.Group }); i >= 0 {
			packing.Stranded[i].Count += len(m.copies) - placed
			continue
		}
		stranded := s.describeStranded(c, len(m.copies)-placed)
		if len(packing.Stranded) < maxExplained {
			stranded.Explanation = s.explain(c)
			stranded.After = slices.Compact(slices.Sorted(slices.Values(placedGroups)))
		}
		packing.Stranded = append(packing.Stranded, stranded)
	}
}

// placeOne evicts, as Nomad does, only for a copy that fits nowhere else.
func (s *Simulator) placeOne(packing *Packing, c *Copy, order nodeOrder) bool {
	state, result := s.pickNode(c, order)
	unchecked := result.Unchecked
	if state == nil {
		if !s.snap.Settings.Preemption.IsEnabledFor(c.Job.Type) {
			return false
		}
		option := s.findPreemption(c)
		if option == nil {
			return false
		}
		for _, victim := range option.victims {
			s.Release(victim)
			packing.Evictions = append(packing.Evictions, Eviction{Alloc: victim, For: *c, HasRoom: cluster.No})
		}
		state = option.state
		unchecked = option.unchecked
	}
	if unchecked != "" {
		packing.addDoubt(doubtOf(c, unchecked))
	}
	s.place(c, state)
	return true
}

// replaceEvicted finds room for the victims, without evicting more.
func (s *Simulator) replaceEvicted(packing *Packing) {
	packing.Evictions = slices.DeleteFunc(packing.Evictions, func(e Eviction) bool { return e.Alloc.IsMeantToStop() })
	for i, eviction := range packing.Evictions {
		c, isRead := s.replacementOf(eviction.Alloc)
		if !isRead {
			packing.Evictions[i].HasRoom = cluster.CannotTell
			continue
		}
		if c.Job.Type.RunsOnEveryNode() {
			continue
		}
		if state, result := s.pickNode(&c, fullestFirst); state != nil {
			s.place(&c, state)
			packing.Evictions[i].HasRoom = result.Fits
		}
	}
}
