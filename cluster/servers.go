package cluster

import "time"

// Servers is the state of the region's voting servers.
type Servers struct {
	// Expected is how many there should be, or 0 if that is not known. It is the
	// greater of bootstrap_expect and Peers.
	Expected int
	// Alive is how many are alive in the gossip pool and are Raft peers too.
	Alive int
	// Peers is the size of the Raft configuration, of which a quorum is the majority.
	// Autopilot soon removes a dead server from it.
	Peers int
	// Names are those of the servers that count as alive, in order and without the region.
	Names []string
	// Leader is one of Names, or else the leader's address. It is empty if none is known.
	Leader string
	// Absent lists the servers that do not count as alive, the likeliest to be missed
	// first. Gossip remembers a retired server for a day or more.
	Absent []AbsentServer

	// HasNoLeader means that a read failed for want of a leader, and the servers confirmed it.
	HasNoLeader bool
	// DegradedSince is when drover saw a server or the leader go, on the servers' clock.
	// Nomad has no record of that, so it is zero if they were gone at the first read.
	DegradedSince time.Time
}

// AbsentServer is a server that takes no part in the quorum.
type AbsentServer struct {
	Name    string // without the region; its address if gossip has forgotten it
	Address string // for RPC
	Status  ServerStatus
	IsPeer  bool // it still counts towards the size of the quorum
}

// ServerStatus is a server's status in the gossip pool.
type ServerStatus string

// The server statuses. Autopilot turns failed into left, so left does not mean on purpose.
const (
	ServerAlive    ServerStatus = "alive"
	ServerLeaving  ServerStatus = "leaving"
	ServerLeft     ServerStatus = "left"
	ServerFailed   ServerStatus = "failed"
	ServerUnlisted ServerStatus = "unlisted" // drover's own: only Raft knows of it
)

// IsDegraded reports whether a server or the leader is missing.
func (s Servers) IsDegraded() bool { return s.HasNoLeader || s.Alive < s.Expected }

// Quorum is how many servers it takes to elect a leader.
func (s Servers) Quorum() int { return s.Peers/2 + 1 }

// FailureTolerance is how many more servers can fail before the leader is lost.
func (s Servers) FailureTolerance() int { return max(0, s.Alive-s.Quorum()) }
