package cluster

import (
	"slices"
	"time"
)

// ServiceSpec is a service block, of a group or of one of its tasks.
type ServiceSpec struct {
	Name     string // as written, so it may hold ${…}
	Task     string // empty for a group's own
	IsConsul bool   // otherwise its provider is Nomad
	Checks   []CheckSpec
}

// CheckSpec is a check block.
type CheckSpec struct {
	Name      string
	Type      string // http, tcp, grpc or script
	PortLabel string // its own, or else its service's
	Interval  time.Duration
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
