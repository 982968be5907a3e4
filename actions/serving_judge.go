package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// consulSyncDelay allows for a Consul agent to tell its servers that a check has changed.
const consulSyncDelay = 2 * time.Second

// UnseenHealth says why parts of a group's health could not be seen when a plan
// was made. A run does not hold it against a copy that the same part is still unseen.
type UnseenHealth struct {
	Consul  string `json:"consul,omitempty"`  // why the checks in Consul cannot be read
	Nodes   string `json:"nodes,omitempty"`   // why none of the group's nodes can be asked
	Standby string `json:"standby,omitempty"` // a readiness check fails, which may be by design
}

// String gives all the reasons, and is empty if everything was seen.
func (u UnseenHealth) String() string {
	return strings.Join(filter([]string{u.Consul, u.Nodes, u.Standby}, func(why string) bool { return why != "" }), "; ")
}

// copyState is whether one copy serves.
type copyState struct {
	*cluster.Alloc
	cluster.Serving
	// unseen is the part of its health that the answer leaves out.
	unseen      UnseenHealth
	awaitsCheck bool // its tasks run and no check fails, but one has yet to pass
	isSilent    bool // its node does not answer, though others do
	isGone      bool // it has ended, or is meant to stop
}

func (c copyState) isServing() bool { return c.Answer == cluster.Yes }

// mayBeServing is true of a copy whose stop could cost requests.
func (c copyState) mayBeServing() bool { return c.Answer != cluster.No || c.awaitsCheck }

// describe reads "web.app[1]: check ready fails".
func (c copyState) describe() string { return allocName(c.Alloc) + ": " + c.problem() }

// problem is why the copy does not count as serving, with what a failing check said.
func (c copyState) problem() string {
	check := c.FailingCheck
	if check == nil {
		return cluster.Clean(c.Reason)
	}
	output := cluster.MaskCredentials(strings.TrimSpace(check.Output))
	return strings.TrimSuffix(cleanf("check %s reports %s: %.200s", check.ShownName(), check.Status, output), ": ")
}

// countNotMigrating leaves out the copies that are marked for migration, as Nomad's drainer does.
func countNotMigrating(copies []copyState) int {
	return len(filter(copies, func(c copyState) bool { return !c.ShouldMigrate }))
}

// findCopy gives No for an allocation that is not among the copies.
func findCopy(copies []copyState, a *cluster.Alloc) copyState {
	if i := slices.IndexFunc(copies, func(c copyState) bool { return c.ID == a.ID }); i >= 0 {
		return copies[i]
	}
	return copyState{Alloc: a, Serving: cluster.Serving{Answer: cluster.No, Reason: "it has ended, or is meant to stop"}, isGone: true}
}

func (r *servingReading) copiesOf(group groupKey) []*cluster.Alloc {
	return filter(filter(r.snap.JobAllocs(group.job), group.holds), isMeantToRun)
}

// unseenHealth finds the parts of a group's health that can be seen for none of its
// copies. Where one copy can be seen and another cannot, the other does not count.
func (r *servingReading) unseenHealth(group groupKey) UnseenHealth {
	var unseen UnseenHealth
	copies := r.copiesOf(group)
	asked := filter(copies, func(a *cluster.Alloc) bool {
		_, wasAsked := r.nodeAnswers[a.ID]
		return wasAsked
	})
	if len(asked) > 0 && !slices.ContainsFunc(asked, func(a *cluster.Alloc) bool { return r.whyNodeUnread(a) == "" }) {
		unseen.Nodes = cluster.Clean(r.whyNodeUnread(asked[0]))
	}
	isListed := func(a *cluster.Alloc) bool { return r.whyConsulUnread(a) == "" }
	started := filter(asked, func(a *cluster.Alloc) bool { return hasConsulChecks(a) && haveTasksStarted(a) })
	if r.consul == nil && slices.ContainsFunc(copies, hasConsulChecks) {
		unseen.Consul = cluster.Clean(r.whyNoConsul)
	} else if len(started) > 0 && !slices.ContainsFunc(started, isListed) {
		unseen.Consul = r.whyConsulUnread(started[0])
	}
	for _, a := range asked {
		results := slices.Concat(r.nodeAnswers[a.ID].results, r.consulResults(a))
		if i := slices.IndexFunc(results, isReadinessFailure); i >= 0 {
			unseen.Standby = cleanf("readiness check %s fails, which may be by design", results[i].ShownName())
		}
	}
	return unseen
}

func isReadinessFailure(result cluster.CheckResult) bool {
	return result.Mode == cluster.ReadinessMode && result.Status == cluster.CheckFailure
}

func (r *servingReading) whyNodeUnread(a *cluster.Alloc) string {
	if answer := r.nodeAnswers[a.ID]; answer.isSilent || hasNomadChecks(a) {
		return answer.whyUnread
	}
	return ""
}

func (r *servingReading) whyConsulUnread(a *cluster.Alloc) string {
	if !hasConsulChecks(a) {
		return ""
	}
	declared := filter(r.consulResults(a), func(result cluster.CheckResult) bool { return !result.IsImplicit })
	if len(declared) < a.Spec.ConsulCheckCount(a) {
		return cmp.Or(r.whyNoConsul, "Consul does not list its checks")
	}
	return ""
}

func (r *servingReading) consulResults(a *cluster.Alloc) []cluster.CheckResult {
	if r.consul == nil || !hasConsulChecks(a) {
		return nil
	}
	return r.consul.Results(a, a.Spec)
}

// judge says of each copy of a group whether it serves. A check's pass counts only if
// it is newer than its task's start, and than since, which is on drover's clock and may be zero.
func (r *servingReading) judge(group groupKey, excused UnseenHealth, since time.Time) []copyState {
	judged := cluster.NewBuilder()
	var copies []copyState
	for _, a := range r.copiesOf(group) {
		c, reading := r.checksOf(a, excused, since)
		copies = append(copies, c)
		cluster.CheckReadingTable.Put(judged, reading)
		if node := r.snap.Node(a.NodeID); node != nil {
			judged.PutNode(node)
		}
	}
	snap := judged.Snapshot()
	for i := range copies {
		c := &copies[i]
		c.Serving = snap.Serving(c.Alloc)
		c.awaitsCheck = c.Answer == cluster.No && c.FailingCheck == nil && snap.Serving(withoutChecks(c.Alloc)).Answer == cluster.Yes
		answer := r.nodeAnswers[c.ID]
		c.isSilent = answer.isSilent && c.unseen.Nodes == ""
		switch {
		case c.Answer == cluster.No:
		case c.ShouldMigrate:
			c.Serving = cluster.Serving{Answer: cluster.CannotTell, Reason: "it is about to be stopped"}
		case c.isSilent:
			c.Serving = cluster.Serving{Answer: cluster.CannotTell, Reason: answer.whyUnread}
		}
	}
	return copies
}

func withoutChecks(a *cluster.Alloc) *cluster.Alloc {
	if a.Spec == nil {
		return a
	}
	spec := *a.Spec
	spec.Services = nil
	bare := *a
	bare.Spec = &spec
	return &bare
}

// checksOf gathers a copy's results. The copy that it returns lacks the checks that are excused.
func (r *servingReading) checksOf(a *cluster.Alloc, excused UnseenHealth, since time.Time) (copyState, *cluster.CheckReading) {
	c := copyState{Alloc: a}
	reading := &cluster.CheckReading{AllocID: a.ID, Job: a.JobKey()}
	if a.Spec == nil {
		return c, reading
	}
	if why := r.whyNodeUnread(a); excused.Nodes != "" {
		c.unseen.Nodes = cluster.Clean(why)
	} else {
		reading.WhyUnknown = why
	}
	if why := r.whyConsulUnread(a); excused.Consul != "" {
		c.unseen.Consul = cluster.Clean(why)
	} else {
		reading.WhyUnknown = cmp.Or(reading.WhyUnknown, why)
	}
	reading.Results = slices.Concat(r.nodeAnswers[a.ID].results, r.consulResults(a))
	for i := range reading.Results {
		result := &reading.Results[i]
		switch {
		case excused.Standby != "" && isReadinessFailure(*result):
			c.unseen.Standby = excused.Standby
			result.Status = cluster.CheckSuccess
			result.RanAt = time.Time{}
		case !r.isNewEnough(a, result, since):
			// Snapshot.Serving does not count a result from before the task's start.
			result.RanAt = a.CheckedTaskStart(a.Spec, result.Task).Add(-time.Second)
		}
	}
	spec := *a.Spec
	spec.Services = filter(spec.Services, func(s cluster.ServiceSpec) bool {
		return s.IsConsul && c.unseen.Consul == "" || !s.IsConsul && c.unseen.Nodes == ""
	})
	visible := *a
	visible.Spec = &spec
	c.Alloc = &visible
	return c, reading
}

// isNewEnough reports whether a result is from after since. Of Consul's, which have
// no time, it also judges whether they are from after the start of their task.
func (r *servingReading) isNewEnough(a *cluster.Alloc, result *cluster.CheckResult, since time.Time) bool {
	lag := longestCheckLag(a.Spec, result.IsConsul)
	mustHaveRun := since.IsZero() || r.checksReadAt.Sub(since) >= lag
	if !result.IsConsul {
		// The node's clock may be ahead, so the start of a sidecar is the safer bound.
		return mustHaveRun || !result.RanAt.Before(since.Add(r.clockSkew)) && !result.RanAt.Before(latestStart(a))
	}
	hasRestarted := slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 })
	beganAsCritical := !hasRestarted && !slices.ContainsFunc(a.Spec.Services, func(s cluster.ServiceSpec) bool {
		return slices.ContainsFunc(s.Checks, func(check cluster.CheckSpec) bool { return check.StartsPassing })
	})
	return mustHaveRun && (beganAsCritical || r.sinceStart[a.ID] >= lag)
}

// longestCheckLag is how long a check of Consul's, or else of Nomad's, may go on
// passing after its service has stopped answering.
func longestCheckLag(spec *cluster.Group, ofConsul bool) time.Duration {
	var longest time.Duration
	for _, service := range spec.Services {
		for _, check := range service.Checks {
			lag := time.Duration(max(check.FailuresBeforeCritical, 1)) * (check.Interval + check.Timeout)
			if ofConsul {
				lag += consulSyncDelay
			}
			if service.IsConsul == ofConsul {
				longest = max(longest, lag)
			}
		}
	}
	return longest
}

// checkLag is how long any check of a group, which may be nil, takes to show a change.
func checkLag(spec *cluster.Group) time.Duration {
	if spec == nil {
		return 0
	}
	return max(longestCheckLag(spec, true), longestCheckLag(spec, false))
}
