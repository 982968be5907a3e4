package cluster

import (
	"slices"
	"strings"
	"time"
)

// LinkState is how far a snapshot can be trusted to be current.
type LinkState uint8

// The link states.
const (
	Connecting LinkState = iota // nothing has been read yet
	Live                        // following the event stream
	Polling                     // current to within a few seconds, without the stream
	Stale                       // the last known state; see Link.Reason
)

// Link describes the connection that a snapshot came through.
type Link struct {
	State     LinkState
	Reason    string    // why it is stale or polling
	LastHeard time.Time // on the local clock: when stale data was last known to be right
	Address   string    // host and port of the agent in use
	Region    string
	Version   string // Nomad's; empty if the token may not read it
	// Skew is the servers' clock less the local one. It is zero unless the two
	// clearly differ.
	Skew time.Duration
}

// Current reports whether the data is fit to judge and to act on.
func (l Link) Current() bool { return l.State == Live || l.State == Polling }

// Access is what the token can see.
type Access struct {
	ACLs       bool // whether the cluster has them on
	Management bool
	TokenName  string
	Namespaces []string // those whose jobs it can read, sorted
	Denied     []string // those known to exist whose jobs it cannot
	// AllNamespaces means that no namespace can be hidden from it. Without
	// that, a node may hold allocations that the snapshot lacks.
	AllNamespaces bool
	Nodes         bool
}

// Settings are the servers' own, as far as the token may read them.
type Settings struct {
	BrokerPaused bool
	// How long finished objects are kept; Nomad's defaults where unreadable.
	EvalGC, BatchEvalGC, JobGC time.Duration
}

// Status is everything in a snapshot that is not an object in the cluster.
type Status struct {
	Link     Link
	Access   Access
	Settings Settings
	// Scope is the one namespace that the operator asked about, or empty. The
	// snapshot holds every readable namespace regardless, because a node's free
	// room and its drain depend on all of them.
	Scope string
	// Loading names what is still being read, such as "task states".
	Loading []string
	// Unread names what could not be read for a reason other than access.
	Unread []string
}

// Now turns a local time into the servers' time, which every age is counted in.
func (s *Status) Now(local time.Time) time.Time { return local.Add(s.Link.Skew) }

// InScope reports whether the operator asked about a namespace. Nodes, which
// have none, are always in scope.
func (s *Status) InScope(namespace string) bool {
	return s.Scope == "" || namespace == "" || namespace == s.Scope
}

// Hidden names what the token cannot see of what the operator asked about.
func (s *Status) Hidden() []string {
	var hidden []string
	if !s.Access.Nodes {
		hidden = append(hidden, "nodes (the token lacks node:read)")
	}
	switch {
	case s.Access.AllNamespaces && s.Scope == "" || slices.Contains(s.Access.Namespaces, s.Scope):
	case s.Scope != "":
		hidden = append(hidden, "namespace "+s.Scope+" (it is gone, or the token lacks read-job there)")
	case len(s.Access.Namespaces) == 0:
		hidden = append(hidden, "jobs and allocations (the token lacks read-job in every namespace)")
	case len(s.Access.Denied) > 0:
		hidden = append(hidden, "namespace "+strings.Join(s.Access.Denied, ", ")+" (the token lacks read-job there)")
	default:
		hidden = append(hidden, "any namespace other than "+strings.Join(s.Access.Namespaces, ", ")+" (the token lacks read-job there)")
	}
	return hidden
}

// Incomplete names every reason why the snapshot may not show all there is.
// Nothing may say "all clear" unless it is empty.
func (s *Status) Incomplete() []string {
	var gaps []string
	switch s.Link.State {
	case Connecting:
		return []string{"everything (not connected yet)"}
	case Stale:
		gaps = append(gaps, "the current state ("+s.Link.Reason+")")
	case Live, Polling:
	}
	for _, what := range s.Loading {
		gaps = append(gaps, what+" (still loading)")
	}
	return slices.Concat(gaps, s.Unread, s.Hidden())
}
