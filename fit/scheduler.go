package fit

import (
	"github.com/hashicorp/go-version"

	"drover/cluster"
)

// schedulerTraits are the ways in which versions of Nomad's scheduler differ.
type schedulerTraits struct {
	hasDatacenterWildcards bool
	// triesEveryAddress is for a static port. Otherwise only a network's first address counts.
	triesEveryAddress bool
	countsPoststart   bool
	// sharesSidecars means that a poststop task may use what the sidecars did.
	sharesSidecars bool
	// acceptsNarrowerTopology lets a node have more segments than a volume's topology names.
	acceptsNarrowerTopology bool
}

// traitsOf goes by the servers' version. Where the token may not read that, it takes
// the newest node's, since servers are upgraded first.
func traitsOf(snap *cluster.Snapshot) schedulerTraits {
	known, _ := version.NewVersion(snap.Connection.Version)
	if known == nil {
		known = newestNodeVersion(snap.Nodes())
	}
	isAtLeast := func(release string) bool {
		return known == nil || known.Core().GreaterThanOrEqual(version.Must(version.NewVersion(release)))
	}
	return schedulerTraits{
		hasDatacenterWildcards:  isAtLeast("1.5.0"),
		triesEveryAddress:       isAtLeast("1.8.3"),
		countsPoststart:         isAtLeast("1.9.1"),
		sharesSidecars:          isAtLeast("1.9.4"),
		acceptsNarrowerTopology: isAtLeast("1.9.7"),
	}
}

func newestNodeVersion(nodes []*cluster.Node) *version.Version {
	var newest *version.Version
	seen := map[string]bool{}
	for _, node := range nodes {
		if seen[node.Version] {
			continue
		}
		seen[node.Version] = true
		parsed, err := version.NewVersion(node.Version)
		if err == nil && (newest == nil || parsed.GreaterThan(newest)) {
			newest = parsed
		}
	}
	return newest
}

// adjustment is what this version adds to an allocation's sum of tasks.
func (t schedulerTraits) adjustment(old int32) int {
	switch {
	case t.sharesSidecars:
		return 0
	case t.countsPoststart:
		return int(max(0, old))
	}
	return int(old)
}
