package watch

import (
	"context"
	"slices"

	"drover/cluster"
)

const storageReaderName = "storage"

// ReadyToPlan is Ready, but also waits for the first attempt to read the volumes that
// jobs use, without which nothing can say where those jobs fit.
func (m *Mirror) ReadyToPlan(ctx context.Context) (*cluster.Snapshot, error) {
	isStoragePending := func(u cluster.Unchecked) bool { return u.IsPending && u.What == storageReaderName }
	return m.awaitOrFail(ctx, func(s *cluster.Snapshot) bool {
		return isReady(s) && !slices.ContainsFunc(s.Unchecked, isStoragePending)
	})
}
