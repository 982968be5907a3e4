package cluster

import (
	"slices"
	"strings"
	"time"
)

// ConnectionState is how far a snapshot can be trusted to be current.
type ConnectionState uint8

// The connection states.
const (
	Connecting ConnectionState = iota // nothing has been read yet
	Live                              // following the event stream
	Polling                           // current to within a few seconds, without the stream
	Stale                             // the last known state; see Connection.Reason
)

// Connection describes the connection that a snapshot came through.
type Connection struct {
	State     ConnectionState
	Reason    string    // why it is stale or polling
	LastHeard time.Time // on the local clock: when stale data was last known to be right
	Address   string    // host and port of the agent in use
	Region    string
	Version   string // Nomad's; empty if the token may not read it
	// ClockSkew is the servers' clock less the local one. It is zero unless the two
	// clearly differ.
	ClockSkew time.Duration
	// Prefixes make a printed command go where this connection does.
	Prefixes CommandPrefixes
}

// IsCurrent reports whether the data is fit to judge and to act on.
func (l Connection) IsCurrent() bool { return l.State == Live || l.State == Polling }

// Access is what the token can see.
type Access struct {
	ACLsEnabled      bool // whether the cluster has them on
	IsManagement     bool
	TokenName        string
	Namespaces       []string // those whose jobs it can read, sorted
	DeniedNamespaces []string // those known to exist whose jobs it cannot
	// AllNamespaces means that no namespace can be hidden from it. Without
	// that, a node may hold allocations that the snapshot lacks.
	AllNamespaces bool
	CanReadNodes  bool
	// UnreadableKinds covers the kinds that take a permission other than
	// read-job and node:read, which the fields above stand for.
	UnreadableKinds []UnreadableKind
}

// UnreadableKind is a kind of object of which a snapshot holds nothing, because
// Nomad would not list it.
type UnreadableKind struct {
	Kind   Kind
	Plural string // such as "CSI plugins"
	Reason string // such as "the token lacks plugin:read"
}

// Settings are the servers' own, as far as the token may read them.
type Settings struct {
	BrokerPaused bool
	Preemption   Preemption
	// How long finished objects are kept; Nomad's defaults where unreadable.
	EvalGC, BatchEvalGC, JobGC time.Duration
}

// Preemption says which types of job may evict work of lower priority. It is zero
// where the token may not read the scheduler's configuration.
type Preemption struct {
	IsKnown                          bool
	Service, Batch, System, Sysbatch bool
}

// IsEnabledFor reports whether jobs of a type are known to preempt.
func (p Preemption) IsEnabledFor(jobType JobType) bool {
	switch jobType {
	case BatchJob:
		return p.Batch
	case SystemJob:
		return p.System
	case SysbatchJob:
		return p.Sysbatch
	default:
		return p.Service
	}
}

// DefaultSettings are those of a server that configures nothing.
func DefaultSettings() Settings {
	return Settings{EvalGC: time.Hour, BatchEvalGC: 24 * time.Hour, JobGC: 4 * time.Hour}
}

// Status is everything in a snapshot that is not an object in the cluster.
type Status struct {
	Connection Connection
	Access     Access
	Settings   Settings
	Servers    Servers
	// Scope is the one namespace that the operator asked about, or empty. The
	// snapshot holds every readable namespace regardless, because a node's free
	// room and its drain depend on all of them.
	Scope string
	// Loading names what is still being read, such as "task states".
	Loading []string
	// FailedReads names what could not be read for a reason other than access.
	FailedReads []string
	// HasServices means that Nomad's service catalogue has been read and is up to date,
	// so that a registration that the snapshot lacks does not exist.
	HasServices bool
	// Unchecked names what is out of reach beyond the core data. It is no part of Incomplete.
	Unchecked []Unchecked
}

// ServerTime turns a local time into the servers' time, which every age is counted in.
func (s *Status) ServerTime(local time.Time) time.Time { return local.Add(s.Connection.ClockSkew) }

// InScope reports whether the operator asked about a namespace. Nodes, which
// have none, are always in scope.
func (s *Status) InScope(namespace string) bool {
	return s.Scope == "" || namespace == "" || namespace == s.Scope
}

// HiddenByACL names what the token cannot see of what the operator asked about.
func (s *Status) HiddenByACL() []string {
	var hidden []string
	if !s.Access.CanReadNodes {
		hidden = append(hidden, "nodes (the token lacks node:read)")
	}
	if namespaces := s.hiddenNamespaces(); namespaces != "" {
		hidden = append(hidden, namespaces)
	}
	for _, kind := range s.Access.UnreadableKinds {
		hidden = append(hidden, kind.Plural+" ("+kind.Reason+")")
	}
	return hidden
}

// hiddenNamespaces describes the namespaces in scope that the token cannot read, if any.
func (s *Status) hiddenNamespaces() string {
	const lacksReadJob = " (the token lacks read-job there)"
	access := &s.Access
	switch {
	case access.AllNamespaces && s.Scope == "", slices.Contains(access.Namespaces, s.Scope):
		return ""
	case s.Scope != "":
		return "namespace " + s.Scope + " (it is gone, or the token lacks read-job there)"
	case len(access.Namespaces) == 0:
		return "jobs and allocations (the token lacks read-job in every namespace)"
	case len(access.DeniedNamespaces) > 0:
		return "namespace " + strings.Join(access.DeniedNamespaces, ", ") + lacksReadJob
	}
	return "any namespace other than " + strings.Join(access.Namespaces, ", ") + lacksReadJob
}

// Incomplete names every reason why the snapshot may not show all there is.
// Nothing may say "all clear" unless it is empty.
func (s *Status) Incomplete() []string {
	var gaps []string
	switch s.Connection.State {
	case Connecting:
		return []string{"everything (not connected yet)"}
	case Stale:
		gaps = append(gaps, "the current state ("+s.Connection.Reason+")")
	case Live, Polling:
	}
	for _, what := range s.Loading {
		gaps = append(gaps, what+" (still loading)")
	}
	return slices.Concat(gaps, s.FailedReads, s.HiddenByACL())
}
