package views

import (
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/theme"
)

func (f Frame) serversPanel() panel {
	p := panel{title: "Servers", draw: Frame.serverLines}
	servers := f.Snap.Servers
	tone := theme.Dim
	if servers.IsDegraded() {
		tone = theme.Warning
	}
	if servers.Expected > 0 && !f.areServersUnknown() {
		p.caption = []Line{Text(tone, fmt.Sprintf("%d of %d", servers.Alive, servers.Expected))}
	}
	return p
}

// areServersUnknown holds while the data is stale, since the loss of servers is a likely
// reason for that. Only a cluster without a leader has its servers read meanwhile.
func (f Frame) areServersUnknown() bool {
	return f.Snap.Connection.State == cluster.Stale && !f.Snap.Servers.HasNoLeader
}

func (f Frame) serverLines() []Line {
	if f.areServersUnknown() {
		return f.sentence(dimmed("Unknown: the data is stale."))
	}
	servers := f.Snap.Servers
	isAboutServers := func(u cluster.Unchecked) bool { return u.What == "servers" }
	if i := slices.IndexFunc(f.Snap.Unchecked, isAboutServers); i >= 0 && !servers.HasNoLeader {
		return f.sentence(dimmed("Not checked: " + f.Snap.Unchecked[i].Why + "."))
	}
	if servers.Expected == 0 && !servers.HasNoLeader {
		return f.sentence(dimmed("Not known."))
	}
	above := f.WithSize(f.Width, f.Height-1)
	return append(above.sentence(JoinNonEmpty(Spaces(2), f.serverEntries()...)), f.quorumLine())
}

// serverEntries names the missing servers first, and then the leader.
func (f Frame) serverEntries() []Line {
	servers := f.Snap.Servers
	var entries []Line
	// Gossip remembers retired servers too, so only as many are shown as are missed.
	for _, s := range firstN(servers.Absent, max(servers.Expected-servers.Alive, 0)) {
		entries = append(entries, Join(Text(theme.Critical, f.Theme.Critical+" "), shortNodeName(s.Name), Text(theme.Critical, " "+string(s.Status))))
	}
	alive := Text(theme.Good, f.Theme.Live+" ")
	hasLeader := servers.Leader != "" && !servers.HasNoLeader
	if hasLeader {
		entries = append(entries, Join(alive, shortNodeName(servers.Leader), Text(theme.Accent, " leader")))
	}
	for _, name := range servers.Names {
		if !hasLeader || name != servers.Leader {
			entries = append(entries, Join(alive, shortNodeName(name)))
		}
	}
	return entries
}

func (f Frame) quorumLine() Line {
	servers := f.Snap.Servers
	tolerance := servers.FailureTolerance()
	switch {
	case servers.HasNoLeader:
		return Text(theme.Critical|theme.Bold, f.Theme.Critical+" No leader")
	case servers.Expected == 1:
		return dimmed("One server, and none to spare")
	case tolerance == 0:
		return Text(theme.Warning, f.Theme.Warning+" No server to spare")
	}
	return dimmed(strconv.Itoa(tolerance) + " can fail, and the quorum holds")
}
