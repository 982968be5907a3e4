package watch

import (
	"context"
	"slices"

	"drover/cluster"
	"drover/nomad"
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

// OnceToPlan is Once, but waits only as ReadyToPlan does.
func OnceToPlan(ctx context.Context, client *nomad.Client, options Options) (*cluster.Snapshot, error) {
	options.readsOnce = true
	m := Start(ctx, client, options)
	defer m.Close()
	return m.ReadyToPlan(ctx)
}
