package cluster

import "slices"

// Unchecked is something that drover would look at and could not, or only in
// part. Unlike what Incomplete names, it leaves the status and the exit code alone.
// It appears in JSON output.
type Unchecked struct {
	What string `json:"what"` // such as "Consul's checks"
	Why  string `json:"why"`  // such as "no Consul address is set"
	Cure string `json:"cure"` // such as "set CONSUL_HTTP_ADDR"; it may be empty
	// IsPending means that the first attempt to read it is still under way.
	IsPending bool `json:"-"`
	// IsOffByDefault means that Nomad's default settings keep it out of reach, so that
	// most clusters have this entry all the time.
	IsOffByDefault bool `json:"-"`
}

// String is "what (why): cure". It is not yet safe for a terminal.
func (u Unchecked) String() string {
	text := u.What + " (" + u.Why + ")"
	if u.Cure == "" {
		return text
	}
	return text + ": " + u.Cure
}

// HasPendingReads reports whether something is unchecked only because the first
// attempt to read it has not ended.
func (s *Status) HasPendingReads() bool {
	return slices.ContainsFunc(s.Unchecked, func(u Unchecked) bool { return u.IsPending })
}
