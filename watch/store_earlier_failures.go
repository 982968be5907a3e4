package watch

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// maxEarlierFailures bounds the reschedules of an allocation, and the launches of a job.
const maxEarlierFailures = 100

// keepReschedules keeps those that a snapshot knows of an allocation's chain, and that
// Nomad has dropped from the allocation.
func (s *store) keepReschedules(known *cluster.Snapshot, a *cluster.Alloc) {
	if len(a.Reschedules) == 0 {
		return
	}
	first := a.Reschedules[0]
	var earlier []time.Time
	for _, other := range known.JobAllocs(a.JobKey()) {
		if other.Name != a.Name {
			continue
		}
		times := known.AllReschedules(other)
		isOfChain := other.ID == a.PreviousID || other.NextID == a.ID || slices.ContainsFunc(times, first.Equal)
		times = slices.DeleteFunc(slices.Clone(times), func(t time.Time) bool { return !t.Before(first) || t.Before(s.keepFrom) })
		if isOfChain && len(times) > len(earlier) {
			earlier = times
		}
	}
	if len(earlier) > 0 {
		earlier = earlier[max(0, len(earlier)-maxEarlierFailures):]
		cluster.EarlierReschedulesTable.Put(s.Builder, &cluster.EarlierReschedules{AllocID: a.ID, Times: earlier})
	}
}

// keepLaunch keeps how a job ended, if it is a finished child of a periodic one. It takes
// a snapshot from before the job or any of its allocations was collected.
func (s *store) keepLaunch(known *cluster.Snapshot, key cluster.JobKey) {
	child := known.Job(key)
	if child == nil || child.Status != cluster.JobDead || child.Stop || len(known.JobAllocs(key)) == 0 {
		return
	}
	parent := s.Job(cluster.JobKey{Namespace: child.Namespace, ID: child.ParentID})
	if parent != nil && parent.Periodic {
		s.addLaunch(parent.Key(), launchOf(child, known.JobAllocs(key)))
	}
}

// launchOf goes by the last try of each of a job's allocations.
func launchOf(child *cluster.Job, allocs []*cluster.Alloc) cluster.CollectedLaunch {
	launch := cluster.CollectedLaunch{JobID: child.ID, CreateIndex: child.CreateIndex}
	hasNewerTry := map[string]bool{}
	for _, a := range allocs {
		name := a.Name
		if child.Type == cluster.SysbatchJob {
			name = a.NodeID + a.Name // its allocations have one name
		}
		isLastTry := !hasNewerTry[name] && a.NextID == "" && !a.IsMeantToStop()
		hasNewerTry[name] = true
		if a.Modified.After(launch.EndedAt) {
			launch.EndedAt = a.Modified
		}
		if !isLastTry || a.ClientStatus != cluster.ClientFailed && !a.HasTimedOut() {
			continue
		}
		launch.HasFailed = true
		if failure, ok := a.LastFailure(); ok {
			launch.Failure = failure.Summary()
		}
	}
	return launch
}

// addLaunch prefers what it first learnt of a launch, when none of its allocations was
// gone, unless the launch has run again since.
func (s *store) addLaunch(parent cluster.JobKey, launch cluster.CollectedLaunch) {
	var launches []cluster.CollectedLaunch
	if kept := cluster.CollectedLaunchesTable.Current(s.Builder, parent); kept != nil {
		launches = slices.Clone(kept.Launches)
	}
	i, isKept := slices.BinarySearchFunc(launches, launch, func(a, b cluster.CollectedLaunch) int {
		return cmp.Compare(a.CreateIndex, b.CreateIndex)
	})
	switch {
	case !isKept:
		launches = slices.Insert(launches, i, launch)
	case launch.EndedAt.After(launches[i].EndedAt):
		launches[i] = launch
	default:
		return
	}
	first := len(launches) - 1
	for first > 0 && launches[first].HasFailed && len(launches)-first < maxEarlierFailures {
		first--
	}
	cluster.CollectedLaunchesTable.Put(s.Builder, &cluster.CollectedLaunches{Job: parent, Launches: launches[first:]})
}

// recallLaunches leaves them out after a gap in which one may have succeeded and been
// collected unseen.
func (s *store) recallLaunches(recording cluster.Recording, now *cluster.Snapshot) {
	if !recording.GapFrom.IsZero() && s.now().Sub(recording.GapFrom) >= s.Settings.JobGC {
		return
	}
	past := recording.Snapshot
	for kept := range cluster.CollectedLaunchesTable.All(past) {
		for _, launch := range kept.Launches {
			if now.Job(kept.Job) != nil && !launch.EndedAt.Before(recording.KeepFrom) {
				s.addLaunch(kept.Job, launch)
			}
		}
	}
	for _, job := range past.Jobs() {
		if len(now.JobAllocs(job.Key())) == 0 {
			s.keepLaunch(past, job.Key())
		}
	}
}
