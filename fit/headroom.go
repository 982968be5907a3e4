package fit

import (
	"cmp"
	"slices"
	"sort"

	"drover/cluster"
)

// MaxHeadroom is where Headroom stops counting.
const MaxHeadroom = 10_000

// Headroom is how many more copies of a group fit without evicting anything.
type Headroom struct {
	Sure int
	// Possible includes those for which Unchecked could not be checked.
	Possible  int
	Unchecked string
	// Limit says what keeps one more off each node. It is empty at MaxHeadroom.
	Limit []string
}

// Headroom counts after the work of draining nodes, and of the lost ones, has moved. It
// leaves the simulator as it was.
func (s *Simulator) Headroom(job *cluster.Job, group *cluster.Group, lost []*cluster.Node) Headroom {
	if !s.snap.Access.CanReadNodes {
		return Headroom{Unchecked: uncheckedNodes}
	}
	var room Headroom
	s.Try(func() {
		lostIDs := s.markLost(lost)
		services, unread := s.takeWork(slices.Concat(lostIDs, s.snap.DrainingNodeIDs()), cluster.ServiceJob)
		batch, _ := s.takeWork(lostIDs, cluster.BatchJob)
		rivals := moversOf(slices.Concat(services, batch), true)
		var copies []Copy
		s.Try(func() {
			slices.SortStableFunc(rivals, largestFirst)
			s.placeAll(&Packing{}, rivals, fullestFirst, 0)
			copies = s.nextCopies(job, group, MaxHeadroom)
			room = s.fillWith(copies)
		})
		if len(unread) > 0 || !isAllVisible(s.snap) {
			room.lowerSure(0, uncheckedWork)
		}
		if unchecked := s.describeDisplaced(job); unchecked != "" {
			room.lowerSure(0, unchecked)
		}
		if len(rivals) > 0 {
			isTooMany := func(last int) bool {
				return len(s.findDoubts(slices.Concat(rivals, moversOf(copies[:last+1], false)))) > 0
			}
			room.lowerSure(sort.Search(room.Sure, isTooMany), "where Nomad puts the work that moves")
		}
	})
	return room
}

func (h *Headroom) lowerSure(sure int, unchecked string) {
	if sure < h.Sure {
		h.Sure = sure
		h.Unchecked = cmp.Or(h.Unchecked, unchecked)
	}
}

// fillWith places copies of one group until one finds no node.
func (s *Simulator) fillWith(copies []Copy) Headroom {
	var room Headroom
	if limits := s.distinctLimitsOf(copies[0].Job, copies[0].Group); limits != nil && len(limits.properties) > 1 {
		room.Unchecked = "the order in which Nomad meets several distinct_property constraints"
	}
	for i := range copies {
		state, result := s.pickNode(&copies[i], fullestFirst)
		if state == nil {
			room.Limit = s.explain(&copies[i])
			break
		}
		s.place(&copies[i], state)
		room.Unchecked = cmp.Or(room.Unchecked, result.Unchecked)
		room.Possible++
		if room.Unchecked == "" {
			room.Sure++
		}
	}
	return room
}
