package poller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/consul"
	"drover/human"
)

// The names under which the poller reports what is unchecked.
const (
	someChecks   = "some health checks"
	consulChecks = "Consul's checks"
	memoryUse    = "memory use"
)

// startAllowance is how long a copy that has just started may be unread, or missing
// in Consul, before a poller that keeps running says so.
const startAllowance = 10 * time.Second

// report says what is unchecked, if that has changed.
func (r *run) report() {
	unchecked := slices.Concat(r.failedChecks(), r.unreadChecks(), r.uncheckedInConsul(), r.uncheckedUsage())
	if !r.hasReported || !slices.Equal(unchecked, r.reported) {
		r.Report(unchecked...)
	}
	r.hasReported = true
	r.reported = unchecked
}

func entry(what, why, cure string) []cluster.Unchecked {
	return []cluster.Unchecked{{What: what, Why: cluster.Clean(why), Cure: cure}}
}

// copiesWhere lists the running copies that match, in the snapshot's order.
func (r *run) copiesWhere(matches func(*checkedCopy) bool) []*checkedCopy {
	var found []*checkedCopy
	for _, g := range r.checks.groups {
		for _, c := range g.copies {
			if c.isRunning && matches(c) {
				found = append(found, c)
			}
		}
	}
	return found
}

// listNames lists the first few different names of the copies, and counts the rest.
func listNames(copies []*checkedCopy, nameOf func(*cluster.Alloc) string) string {
	const maxNames = 3
	names := make([]string, len(copies))
	for i, c := range copies {
		names[i] = nameOf(c.alloc)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return human.List(names[:min(len(names), maxNames)], len(names))
}

func jobName(a *cluster.Alloc) string { return a.JobKey().String() }

// failedChecks names the nodes that were asked for checks, and gave none.
func (r *run) failedChecks() []cluster.Unchecked {
	failed := r.copiesWhere(func(c *checkedCopy) bool { return c.hasNomadChecks && c.whyUnknown != "" && !c.isUnread() })
	if len(failed) == 0 {
		return nil
	}
	why := "on " + listNames(failed, (*cluster.Alloc).NodeLabel) + ": " + failed[0].whyUnknown
	return entry(someChecks, why, "look at the Nomad client there")
}

// unreadChecks says what the budget has not covered.
func (r *run) unreadChecks() []cluster.Unchecked {
	unread := 0
	total := 0
	for _, c := range r.copies {
		if !c.hasNomadChecks || !c.isRunning {
			continue
		}
		total++
		wasThereAtFirst := c.runningSince.Sub(r.startedAt) < minReviewInterval
		if c.isUnread() && (r.ReadsOnce || wasThereAtFirst || r.now.Sub(c.runningSince) > startAllowance) {
			unread++
		}
	}
	switch {
	case unread == 0:
		return nil
	case r.options.NeverCallsNodes:
		return entry("Nomad's checks", "-node-calls is 0", "raise -node-calls")
	case r.ReadsOnce:
		why := fmt.Sprintf("read %d of %d copies, in %s", total-unread, total, r.coveredGroups())
		return entry(someChecks, why, "raise -node-calls, or use check -watch")
	}
	// A count would change with each call, and make a new snapshot each time.
	return entry(someChecks, "not every copy has been read lately", "raise -node-calls")
}

// coveredGroups counts the groups of which a copy was read: "40 of 90 groups".
func (r *run) coveredGroups() string {
	covered := 0
	total := 0
	for _, g := range r.checks.groups {
		if slices.ContainsFunc(g.copies, func(c *checkedCopy) bool { return c.hasNomadChecks && c.isRunning }) {
			total++
		}
		if slices.ContainsFunc(g.copies, func(c *checkedCopy) bool { return c.isRunning && len(c.results) > 0 }) {
			covered++
		}
	}
	return fmt.Sprintf("%d of %s", covered, human.Count(total, "group"))
}

func (r *run) uncheckedInConsul() []cluster.Unchecked {
	advice := r.options.ConsulSettings.Advice
	tokenCure := advice("set CONSUL_HTTP_TOKEN to one with service:read and node:read")
	if r.checks.consulCopies == 0 {
		return nil
	}
	why := r.whyConsulIsUnknown()
	switch {
	case why == whyNoConsul:
		return entry(consulChecks, why, advice("set CONSUL_HTTP_ADDR"))
	case errors.Is(r.consul.err, consul.ErrDenied):
		return entry(consulChecks, why, tokenCure)
	case errors.Is(r.consul.err, consul.ErrSettings):
		return entry(consulChecks, why, advice("correct CONSUL_HTTP_ADDR and Consul's other variables"))
	case why != "":
		return entry(consulChecks, why, advice("look at the Consul agent that CONSUL_HTTP_ADDR names"))
	}
	missing := r.copiesWhere(func(c *checkedCopy) bool {
		return c.isMissingInConsul && (r.ReadsOnce || r.serverNow().Sub(c.startedAt) > startAllowance)
	})
	if len(missing) == 0 {
		return nil
	}
	why = "Consul does not list those of " + listNames(missing, jobName)
	return entry(consulChecks, why, tokenCure+", and use their datacenter's Consul")
}

// uncheckedUsage gives one entry at most, since usage matters least.
func (r *run) uncheckedUsage() []cluster.Unchecked {
	var silent, failing, withCache int
	var whyFailing string
	for _, node := range r.usage.nodes {
		if why := cmp.Or(node.whyFailing, node.usage.whyRefused); why != "" {
			failing++
			whyFailing = why
		}
		if node.usage.publishesNothing {
			silent++
		}
		if node.usage.countsCache {
			withCache++
		}
	}
	switch {
	case r.options.NeverCallsNodes:
		return entry(memoryUse, "-node-calls is 0", "raise -node-calls")
	case failing > 0:
		return entry(memoryUse, "on "+human.Count(failing, "node")+": "+whyFailing, "look at the Nomad client there")
	case silent > 0:
		unpublished := entry(memoryUse, "nodes do not publish it", "set publish_allocation_metrics")
		unpublished[0].IsOffByDefault = true
		return unpublished
	case r.isUsageOnlySampled():
		return entry(memoryUse, "only sampled", "raise -node-calls")
	case withCache > 0:
		return entry(memoryUse, "some drivers count the page cache in it", "")
	}
	return nil
}

func (r *run) isUsageOnlySampled() bool {
	if r.ReadsOnce {
		return r.hasUnfinishedRound() || r.hasUnconfirmedUsage()
	}
	return float64(r.usage.measurableAllocs) > float64(r.usage.limiter.Limit())*maxReadingAge.Seconds()
}
