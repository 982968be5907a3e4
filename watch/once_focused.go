package watch

import (
	"context"

	"drover/cluster"
	"drover/nomad"
)

// OnceFocused is Once for a question about a few allocations, whose health checks and
// usage are read first. Focus picks them from the first listing.
func OnceFocused(ctx context.Context, client *nomad.Client, options Options, focus func(*cluster.Snapshot) cluster.Focus) (*cluster.Snapshot, error) {
	options.readsOnce = true
	m := Start(ctx, client, options)
	defer m.Close()
	first, err := m.First(ctx)
	if err != nil {
		return nil, err
	}
	m.SetFocus(focus(first))
	return m.Checked(ctx)
}
