package watch

import "drover/poller"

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

	readsOnce bool
}
