package chaos

import (
	"context"
	"fmt"
	"slices"

	"drover/clock"
)

// outageWatch blames a write of drover's for any outage that follows it before the
// next fault. Unlike an effect, it assumes nothing of what Nomad does with the write.
type outageWatch struct {
	attempt *attempt
	label   string
	// misses counts the probes in a row that found no copy serving, for each job that had one.
	misses map[string]int
}

// missesInAnOutage is more than one because a probe asks the copies in turn.
const missesInAnOutage = 2

// watchForOutage needs the gate held. It begins a watch only if Nomad showed the
// truth for all of drover's last look.
func (r *run) watchForOutage(a *attempt, label string, truth state) {
	isMisleading := func(s state) bool { return !slices.Equal(s.servingAllocs(), truth.servingAllocs()) }
	if slices.ContainsFunc(r.witness.samplesSince(lastLookBegan(a.requests, a.approved, r.holds)), isMisleading) {
		return
	}
	r.outageWatch = &outageWatch{attempt: a, label: label, misses: map[string]int{}}
	for _, c := range truth.where(func(c copyState) bool { return c.serves }) {
		r.outageWatch.misses[c.job] = 0
	}
}

func (s state) servingAllocs() []string {
	var allocs []string
	for _, c := range s.where(func(c copyState) bool { return c.serves }) {
		allocs = append(allocs, c.alloc)
	}
	slices.Sort(allocs)
	return allocs
}

func (r *run) keepProbing(ctx context.Context) {
	for clock.Sleep(ctx, witnessInterval) == nil {
		r.gate.Lock()
		watch := r.outageWatch
		r.gate.Unlock()
		if watch != nil {
			r.judgeProbe(watch, r.observe())
		}
	}
}

func (r *run) judgeProbe(watch *outageWatch, truth state) {
	r.gate.Lock()
	defer r.gate.Unlock()
	if r.outageWatch != watch {
		return
	}
	for job := range watch.misses {
		watch.misses[job]++
		if slices.ContainsFunc(truth.copies, func(c copyState) bool { return c.job == job && c.serves }) {
			watch.misses[job] = 0
		}
		if watch.misses[job] == missesInAnOutage && !r.mayOthersStop(job) {
			text := fmt.Sprintf("%s was sent unannounced, and no copy of %s served at %s", watch.label, job, timeOfDay(truth.began))
			watch.attempt.charges = append(watch.attempt.charges, charge{text: text, unlessWarnedOf: job})
		}
	}
}

// mayOthersStop reports whether a fault has struck that has Nomad stop copies later.
func (r *run) mayOthersStop(job string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known.isUpdated[job] || r.known.isPurged[job] || r.wasSecondNodeDrained || r.hasLostNode
}
