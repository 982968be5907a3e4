package nomad

import (
	"slices"
	"strings"
)

// ClusterNames gives a name for each address, such as "nomad.example:4646/eu@west". Nomad's
// API has no ID for a cluster, so its address and the region stand for it.
func (c Config) ClusterNames() ([]string, error) {
	addresses, err := parseAddresses(c.Address, c.wantsTLS())
	var names []string
	for _, a := range addresses {
		name := strings.ToLower(a.String()) + a.base.Path
		if region := strings.TrimSpace(c.Region); region != "" {
			name += "@" + region
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names, err
}
