package nomad

import (
	"slices"
	"strings"
)

// ClusterNames gives a name for each address, such as "nomad.example:4646/eu@west". Nomad's
// API has no ID for a cluster, so its address and the region stand for it. A named cluster
// has one name, such as "cluster:prod@west": tunnels give several clusters one address.
func (c Config) ClusterNames() ([]string, error) {
	addresses, err := parseAddresses(c.Address, c.wantsTLS())
	var names []string
	for _, a := range addresses {
		names = append(names, strings.ToLower(a.String())+a.base.Path)
	}
	if c.Name != "" {
		names = []string{"cluster:" + c.Name}
	}
	if region := strings.TrimSpace(c.Region); region != "" {
		for i := range names {
			names[i] += "@" + region
		}
	}
	slices.Sort(names)
	return names, err
}

// URLs gives each address in full, without any user or password.
func (c Config) URLs() ([]string, error) {
	addresses, err := parseAddresses(c.Address, c.wantsTLS())
	var urls []string
	for _, a := range addresses {
		urls = append(urls, a.url())
	}
	return urls, err
}
