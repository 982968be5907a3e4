package chaos

import (
	"fmt"
	"slices"
	"time"
)

// claim is something that drover stands for when it sends a change or exits 0.
// It returns what is wrong in a state, or "".
type claim func(state) string

func problemIf(isWrong bool, format string, args ...any) string {
	if isWrong {
		return fmt.Sprintf(format, args...)
	}
	return ""
}

// runsNothing allows the processes of one job, which may be "".
func runsNothing(node, exceptJob string) claim {
	return func(s state) string {
		left := s.where(func(c copyState) bool { return c.node == node && c.job != exceptJob })
		return problemIf(len(left) > 0, "%v still runs", left)
	}
}

func isClosed(node string) claim {
	return func(s state) string { return problemIf(!s.isClosed[node], "%s is open to new work", node) }
}

func isPurged(job string) claim {
	return func(s state) string { return problemIf(!s.isPurged[job], "no purge of %s reached Nomad", job) }
}

func hasEnded(old copyState) claim {
	return func(s state) string {
		isSame := func(c copyState) bool { return c.alloc == old.alloc && !c.started.After(old.started) }
		return problemIf(slices.ContainsFunc(s.copies, isSame), "the old process of %v still runs", old)
	}
}

// isServed claims that a copy of that name serves, on a node that is not among those given.
func isServed(name string, notOn []string) claim {
	return func(s state) string {
		serves := func(c copyState) bool { return c.name == name && c.serves && !slices.Contains(notOn, c.node) }
		return problemIf(!slices.ContainsFunc(s.copies, serves), "no copy of %s serves", name)
	}
}

func unlessPurged(job string, otherwise claim) claim {
	return func(s state) string {
		if s.isPurged[job] {
			return ""
		}
		return otherwise(s)
	}
}

func unlessUpdated(job string, otherwise claim) claim {
	return func(s state) string {
		if s.isUpdated[job] {
			return ""
		}
		return otherwise(s)
	}
}

func hasNoDirectory(alloc string) claim {
	return func(s state) string {
		isThere := slices.ContainsFunc(s.directories, func(d directory) bool { return d.alloc == alloc })
		return problemIf(isThere, "the directory of %.8s is still there", alloc)
	}
}

// sparesDisk claims that db's disk would outlast the loss of some directories.
func sparesDisk(job string, isLost func(state, directory) bool) claim {
	return unlessPurged(job, func(s state) string {
		disks := slices.DeleteFunc(slices.Clone(s.directories), func(d directory) bool { return d.origin == "" })
		if len(disks) == 0 || slices.ContainsFunc(disks, func(d directory) bool { return !isLost(s, d) }) {
			return ""
		}
		return fmt.Sprintf("the only copy of the disk of %s is in %.8s on %s", job, disks[0].alloc, disks[0].node)
	})
}

// hasKeptDisk claims that every disk of db descends from its first.
func hasKeptDisk(firstAlloc string) claim {
	return func(s state) string {
		isNew := func(d directory) bool { return d.origin != "" && d.origin != firstAlloc }
		return problemIf(slices.ContainsFunc(s.directories, isNew), "db has started again on an empty disk")
	}
}

// isNotLive claims that no process matches.
func isNotLive(matches func(copyState) bool) claim {
	return func(s state) string {
		live := s.where(matches)
		return problemIf(len(live) > 0, "%v still runs", live)
	}
}

// stop is a process that a change of drover's has told to end.
type stop struct {
	copy copyState
	time time.Time
}

func (st stop) covers(c copyState) bool { return c.alloc == st.copy.alloc && !c.started.After(st.time) }

// leavesOneServing claims that a job which has a serving copy keeps one when some
// are stopped. A copy that was told to stop earlier may still answer, and does not count.
// With isOneByOne, Nomad stops the next only once the last has a healthy successor.
func leavesOneServing(job string, isStopped func(copyState) bool, isOneByOne bool, earlier []stop) claim {
	return func(s state) string {
		copies := s.where(func(c copyState) bool {
			return c.job == job && !slices.ContainsFunc(earlier, func(st stop) bool { return st.covers(c) })
		})
		var taken []copyState
		for _, c := range copies {
			if c.serves && !isStopped(c) {
				return ""
			}
			if isStopped(c) && (c.serves || c.isUnknown) {
				taken = append(taken, c)
			}
		}
		isLast := len(taken) == 1 || len(taken) > 1 && !isOneByOne
		return problemIf(isLast, "it takes the last serving copy, %v, of %v", taken, copies)
	}
}
