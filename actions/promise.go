package actions

import (
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
)

// maxPromisesShown is the number of groups above which like promises share a sentence.
const maxPromisesShown = 4

// Promise is how many copies of a group a plan keeps serving. A run halts rather
// than stop a copy that would leave fewer.
type Promise struct {
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	Group     string `json:"group"`
	Copies    int    `json:"copies"`   // that are meant to run
	Serving   int    `json:"serving"`  // when the plan was made
	AtLeast   int    `json:"at_least"` // 0 is an announced outage
	// Unseen is what Serving and AtLeast leave out. With any, they promise no health.
	Unseen UnseenHealth `json:"unseen,omitzero"`
}

func (p Promise) group() groupKey {
	return groupKey{job: cluster.JobKey{Namespace: p.Namespace, ID: p.Job}, name: p.Group}
}

// String reads "at least 1 of 2 copies of web.app keeps serving".
func (p Promise) String() string { return "at least " + p.terms() }

func (p Promise) terms() string {
	state := "serving"
	if p.Unseen != (UnseenHealth{}) {
		state = "running"
	}
	verb := human.Plural(p.AtLeast, "keeps", "keep")
	return cleanf("%d of %s of %s %s %s", p.AtLeast, human.Count(p.Copies, "copy"), p.group(), verb, state)
}

// promiseFor finds the plan's promise for a group.
func (p *Plan) promiseFor(group groupKey) (Promise, bool) {
	for _, promise := range p.Promises {
		if promise.group() == group {
			return promise, true
		}
	}
	return Promise{}, false
}

// groupForecast follows who serves in a group through the batches of a plan.
type groupForecast struct {
	Promise
	copies    []copyState
	isServing map[string]bool // by allocation ID, after the batches so far
	moved     int             // off earlier nodes, and so perhaps onto a later one
}

// forecast says who serves in a group, and asks Prepare to read that. A draft has
// only the mirror, so it counts the copies whose checks are unread.
func (p *planner) forecast(group groupKey) *groupForecast {
	if f := p.forecasts[group]; f != nil {
		return f
	}
	p.toRead.groups = append(p.toRead.groups, group)
	f := &groupForecast{isServing: map[string]bool{}}
	f.Promise = Promise{Namespace: group.job.Namespace, Job: group.job.ID, Group: group.name}
	if reading := p.facts.serving; reading != nil {
		f.Unseen = reading.unseenHealth(group)
		f.copies = reading.judge(group, f.Unseen, noSince)
	} else {
		for _, a := range filter(filter(p.snap.JobAllocs(group.job), group.holds), isMeantToRun) {
			c := copyState{Alloc: a, Serving: p.snap.Serving(a)}
			if c.Answer == cluster.CannotTell {
				c.Answer = cluster.Yes
			}
			f.copies = append(f.copies, c)
		}
	}
	for _, c := range filter(f.copies, copyState.isServing) {
		f.isServing[c.ID] = true
	}
	f.Copies = len(f.copies)
	f.Serving = len(f.isServing)
	f.AtLeast = f.Serving
	p.forecasts[group] = f
	return f
}

// expectServing raises the count of serving copies to what an earlier step waits for,
// and takes one more copy to have moved onto a later node.
func (f *groupForecast) expectServing(wanted int) {
	for _, c := range f.copies {
		if len(f.isServing) < wanted {
			f.isServing[c.ID] = true
		}
	}
	for i := 0; len(f.isServing) < wanted; i++ {
		f.isServing["not placed yet "+strconv.Itoa(i)] = true
	}
	f.Copies = max(f.Copies, wanted)
	f.AtLeast = len(f.isServing)
	f.moved++
}

// serving says whether an allocation serves. Prepare reads that afresh.
func (p *planner) serving(a *cluster.Alloc) copyState {
	return findCopy(p.forecast(groupOf(a)).copies, a)
}

// warnOfGap announces, in an action's own words, that a group will have no copy serving.
func (p *planner) warnOfGap(a *cluster.Alloc, format string, args ...any) {
	p.announcedGaps = appendUnique(p.announcedGaps, groupOf(a))
	p.warn(format, args...)
}

// addPromises works out what the steps stop, and how many copies that leaves serving.
func (p *planner) addPromises() {
	var groups []groupKey
	isAffected := map[string]bool{}
	for _, batch := range batchesOf(p.Steps) {
		var stopped []*cluster.Alloc
		stepOf := map[groupKey]*Step{}
		for _, i := range slices.Concat(batch...) {
			step := &p.Steps[i]
			for _, a := range step.stoppedCopies(p.snap) {
				if !isAffected[a.ID] {
					isAffected[a.ID] = true
					p.Affected = append(p.Affected, Target(a.Subject()))
				}
				if isPromised(step, a) {
					stopped = appendUnique(stopped, a)
					stepOf[groupOf(a)] = step
				}
			}
		}
		for _, group := range groupsOf(stopped) {
			groups = appendUnique(groups, group)
			p.forecastStop(stepOf[group], filter(stopped, group.holds))
		}
	}
	for _, group := range groups {
		p.Promises = append(p.Promises, p.forecast(group).Promise)
	}
	p.describePromises()
}

func (s *Step) stoppedCopies(snap *cluster.Snapshot) []*cluster.Alloc {
	if stops := operations[s.Op].stops; stops != nil {
		return stops.copies(s, snap)
	}
	return nil
}

// forecastStop lowers a group's promise to what one batch leaves serving.
func (p *planner) forecastStop(step *Step, stopped []*cluster.Alloc) {
	stops := operations[step.Op].stops
	group := groupOf(stopped[0])
	f := p.forecast(group)
	serving := len(filter(stopped, func(a *cluster.Alloc) bool { return f.isServing[a.ID] }))
	lost := stops.downAtOnce(step, p.snap.Job(group.job).Group(group.name), serving+f.moved, countNotMigrating(f.copies))
	left := max(len(f.isServing)-lost, 0)
	f.AtLeast = min(f.AtLeast, left)
	if lost > 0 && left == 0 {
		p.refuseIfOthersOnlySeemToServe(f, stopped)
	}
	if step.Target.Kind == cluster.KindNode && lost < serving {
		p.warn("Nomad moves the copies of %s off %s in turn, and takes the next even if the replacement before it "+
			"does not serve. drover reports that, and leaves the drain running.", group, step.Target.Name)
		if step.Args.Deadline > 0 {
			p.warn("At the deadline, Nomad stops every copy that is still on %s, even if none then serves.", step.Target.Name)
		}
	}
	for _, a := range stopped {
		if stops.comesBack {
			f.isServing[a.ID] = true
		} else {
			delete(f.isServing, a.ID)
		}
	}
	if step.Target.Kind == cluster.KindNode {
		f.moved += len(stopped)
	}
}

// refuseIfOthersOnlySeemToServe refuses an outage that Nomad's own status would not lead anyone to expect.
func (p *planner) refuseIfOthersOnlySeemToServe(f *groupForecast, stopped []*cluster.Alloc) {
	others := filter(f.copies, func(c copyState) bool {
		isStopped := slices.ContainsFunc(stopped, func(a *cluster.Alloc) bool { return a.ID == c.ID })
		return !isStopped && !f.isServing[c.ID] && c.ClientStatus == cluster.ClientRunning && !c.ShouldMigrate
	})
	if len(others) > 0 {
		p.refuseUnlessAnyway("it stops the last serving copy of %s (%s)", f.group(), shortList(mapSlice(others, copyState.describe)))
	}
}

func (p *planner) describePromises() {
	var kept []Promise
	var reasons []string
	unseenGroups := map[string][]string{}
	for _, promise := range p.Promises {
		group := promise.group()
		if why := promise.Unseen.String(); why != "" {
			reasons = appendUnique(reasons, why)
			unseenGroups[why] = append(unseenGroups[why], group.String())
		}
		p.warnOfIdleCopies(promise)
		switch {
		case promise.AtLeast > 0:
			kept = append(kept, promise)
		case !slices.Contains(p.announcedGaps, group):
			p.warn("There may be a gap: no copy of %s is sure to keep serving.", group)
		}
	}
	for _, why := range reasons {
		p.warn("drover cannot see the health of %s, and does not promise it: %s.", shortList(unseenGroups[why]), why)
	}
	if len(kept) > maxPromisesShown {
		p.addConsequence("At least %s.", shortList(mapSlice(kept, Promise.terms)))
		return
	}
	for _, promise := range kept {
		p.addConsequence("At least %s.", promise.terms())
	}
}

func (p *planner) warnOfIdleCopies(promise Promise) {
	idle := filter(p.forecast(promise.group()).copies, func(c copyState) bool { return !c.isServing() })
	why := shortList(mapSlice(idle, copyState.describe))
	switch {
	case len(idle) == 0:
	case promise.Serving == 0:
		p.warn("No copy of %s can be counted as serving (%s).", promise.group(), why)
	default:
		p.warn("Only %d of %d copies of %s can be counted as serving (%s).", promise.Serving, promise.Copies, promise.group(), why)
	}
}
