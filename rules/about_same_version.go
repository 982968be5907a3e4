package rules

import (
	"cmp"
	"maps"

	"drover/cluster"
)

// isSameJobAt reports whether two versions of a job differ in their number alone, as they
// do after a stop and a start, or a scaling to zero and back. It is false if that is unknown.
func (d *diagnosis) isSameJobAt(key cluster.JobKey, older, newer uint64) bool {
	if older == newer {
		return true
	}
	history := cluster.JobHistoryTable.Get(d.snap, key)
	if history == nil || older > newer {
		return false
	}
	var between uint64
	countsBefore := map[string]string{}
	countsAfter := map[string]string{}
	for _, v := range history.Versions {
		if v.Version <= older || v.Version > newer {
			continue
		}
		isStopOrStart := len(v.Changes) == 0 && (v.Stop || v.IsStart)
		if !isStopOrStart && !v.IsScaling() {
			return false
		}
		between++
		for _, change := range v.Changes {
			countsBefore[change.Field] = change.Old
			countsAfter[change.Field] = cmp.Or(countsAfter[change.Field], change.New)
		}
	}
	return between == newer-older && maps.Equal(countsBefore, countsAfter)
}

// earlierRunOf finds the allocation that ran the same job in a's place before, or nil.
// Nomad links none to a copy that was started after a stop of the job or a count of zero.
func (d *diagnosis) earlierRunOf(a *cluster.Alloc) *cluster.Alloc {
	previous := d.snap.Predecessor(a)
	if previous == nil && !a.Canary && a.JobType == cluster.ServiceJob {
		previous = d.lastStoppedNamesakeOf(a)
	}
	if previous == nil || !d.isSameJobAt(a.JobKey(), previous.JobVersion, a.JobVersion) {
		return nil
	}
	return previous
}

func (d *diagnosis) lastStoppedNamesakeOf(a *cluster.Alloc) *cluster.Alloc {
	// Only a job whose history has been read can have one that counts, and few have.
	if cluster.JobHistoryTable.Get(d.snap, a.JobKey()) == nil {
		return nil
	}
	var last *cluster.Alloc
	for _, other := range d.snap.JobAllocs(a.JobKey()) {
		isEarlier := other.Name == a.Name && other.IsMeantToStop() && other.JobVersion < a.JobVersion
		if isEarlier && (last == nil || other.CreateIndex > last.CreateIndex) {
			last = other
		}
	}
	return last
}
