package nomad

import "time"

// An agent allows 100 connections from one address, and everyone behind a bastion shares them.
const (
	// MinParallelReads is enough for an agent that is near.
	MinParallelReads = 4
	maxParallelReads = 40
)

const (
	// readSpacing is the time between two reads that ParallelReads aims at, near or far.
	readSpacing = 2500 * time.Microsecond
	// cautionAfterBusy is how long a 429 keeps the reads few.
	cautionAfterBusy = time.Minute
)

// ParallelReads is how many small reads should be under way at once. Nomad has no list
// of job specs or of node details, and across a slow link each read mostly waits.
func (c *Client) ParallelReads() int {
	if busyAt := c.lastBusyAt.Load(); busyAt != nil && time.Since(*busyAt) < cautionAfterBusy {
		return MinParallelReads
	}
	roundTrip := time.Duration(c.agents[c.currentAgent.Load()].quickestReply.Load())
	return min(max(int(roundTrip/readSpacing), MinParallelReads), maxParallelReads)
}

// isOnLocalNetwork reports whether an agent is so near that bytes cost less than its CPU.
func (a agent) isOnLocalNetwork() bool {
	const maxRoundTrip = 3 * time.Millisecond
	return time.Duration(a.quickestReply.Load()) < maxRoundTrip
}

// noteReplyTime may lose to another goroutine's note, which the next answer mends.
func (a agent) noteReplyTime(took time.Duration) {
	if quickest := a.quickestReply.Load(); quickest == 0 || int64(took) < quickest {
		a.quickestReply.Store(int64(took))
	}
}
