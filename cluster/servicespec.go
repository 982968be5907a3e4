package cluster

import (
	"slices"
	"time"
)

// ServiceSpec is a service block, of a group or of one of its tasks.
type ServiceSpec struct {
	Name      string // as written, so it may hold ${…}
	Task      string // empty for a group's own
	PortLabel string
	IsConsul  bool // otherwise its provider is Nomad
	Checks    []CheckSpec
}

// CheckSpec is a check block.
type CheckSpec struct {
	Name      string
	Type      string // http, tcp, grpc or script
	PortLabel string // its own, or else its service's
	Interval  time.Duration
	Timeout   time.Duration
	// FailuresBeforeCritical is how many runs in a row must fail before Consul says so.
	FailuresBeforeCritical int
	// StartsPassing means that its initial_status lets it pass before it has run.
	StartsPassing bool
	// OnUpdate is require_healthy, ignore_warnings or ignore.
	OnUpdate string
	// RestartLimit and RestartGrace are its check_restart block. The limit is 0 without one.
	RestartLimit int
	RestartGrace time.Duration
}

// HasChecks reports whether any service of the group or its tasks has a check.
func (g *Group) HasChecks() bool {
	return slices.ContainsFunc(g.Services, func(s ServiceSpec) bool { return len(s.Checks) > 0 })
}

// NomadCheckCount is the least number of results that a node has for the group.
// Nomad runs like checks of different services as one, so a name counts once.
func (g *Group) NomadCheckCount() int {
	names := make([]string, 0, 8)
	for i := range g.Services {
		service := &g.Services[i]
		for j := range service.Checks {
			if name := service.Checks[j].Name; !service.IsConsul && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return len(names)
}

// ConsulCheckCount is the number of checks that an allocation should have in Consul.
func (g *Group) ConsulCheckCount(a *Alloc) int {
	count := 0
	for i := range g.Services {
		if service := &g.Services[i]; service.IsConsul && a.RunsChecksOf(g, service.Task) {
			count += len(service.Checks)
		}
	}
	return count
}

// CheckIntervals gives the shortest and the longest interval of the group's checks.
func (g *Group) CheckIntervals() (shortest, longest time.Duration) {
	for _, service := range g.Services {
		for _, check := range service.Checks {
			if shortest == 0 || check.Interval < shortest {
				shortest = check.Interval
			}
			longest = max(longest, check.Interval)
		}
	}
	return shortest, longest
}
