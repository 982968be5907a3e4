package watch

import (
	"context"
	"time"

	"drover/cluster"
	"drover/poller"
)

// Options says how to watch.
type Options struct {
	// Scope is the one namespace that the operator asked about, or empty. See
	// cluster.Status.Scope.
	Scope string
	// Poll lists what changed instead of following the event stream.
	Poll bool
	// Poller reads health checks and usage. Without one they stay unread. It serves
	// one mirror only.
	Poller *poller.Poller
	// Prefixes gives cluster.Connection.Prefixes for the agent in use. It may be nil.
	Prefixes func() cluster.CommandPrefixes
	// ReadRecording gives Checked what history knows of the time before start. It may be
	// nil, and must be if Recall is called.
	ReadRecording func(ctx context.Context, live *cluster.Snapshot, start time.Time) cluster.Recording

	readsOnce bool
}
