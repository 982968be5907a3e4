package watch

import "slices"

// updatePrefixes follows the agent in use, and applies its prefixes to the commands in the status.
func (m *Mirror) updatePrefixes() {
	if m.options.Prefixes == nil {
		return
	}
	prefixes := m.options.Prefixes()
	m.store.Connection.Prefixes = prefixes
	// Earlier snapshots share the slice.
	unchecked := slices.Clone(m.store.Unchecked)
	for i := range unchecked {
		unchecked[i].Cure = prefixes.Apply(unchecked[i].Cure)
	}
	m.store.Unchecked = unchecked
}
