package monitor

import "drover/cluster"

// WithScope returns the same records as seen from another namespace, or from all
// if it is empty.
func WithScope(snap *cluster.Snapshot, namespace string) *cluster.Snapshot {
	if snap.Scope == namespace {
		return snap
	}
	narrowed := *snap
	narrowed.Scope = namespace
	return &narrowed
}
