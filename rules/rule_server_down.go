package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// ServerDown reports a region that has fewer servers than it should, or no leader.
// Autopilot's health does not show it: it drops a dead server and calls the rest healthy.
const ServerDown Rule = "server-down"

var serverDownRule = Definition{
	Rule:       ServerDown,
	Title:      "server down",
	Wait:       2 * time.Minute,
	needsNodes: true,
	hasData:    unlessUnchecked("servers"),
	newChecks:  func(d *diagnosis) checks { return checks{cluster: d.checkServers} },
}

func (d *diagnosis) checkServers() {
	servers := d.snap.Servers
	switch {
	case servers.HasNoLeader:
		d.reportNoLeader(servers)
	case servers.IsDegraded():
		d.reportMissingServers(servers)
	case servers.Alive > 0 && servers.Alive%2 == 0 && len(servers.Absent) > 0:
		d.reportEvenServers(servers)
	}
}

func (d *diagnosis) reportNoLeader(servers cluster.Servers) {
	f := d.reportCluster(ServerDown, servers.DegradedSince)
	f.Severity = Critical
	f.harm = harmOutage
	f.Summary = "no leader"
	f.addCause(0, "until the servers elect one, tasks that run go on, but nothing is placed, replaced or changed")
	f.Fix = serverMembersFix("start the servers that are down, and check the network between them")
	switch {
	case servers.Expected == 0:
		f.addCause(1, "the list of servers could not be read; that takes node:read")
	case servers.Peers == 0 && servers.Alive == 0:
		f.addCause(1, "no quorum of the region's %s can be reached, or they have yet to form one",
			human.Count(servers.Expected, "server"))
		explainAbsentServers(f, servers)
	case servers.Alive < servers.Quorum():
		f.Summary = fmt.Sprintf("no leader: %d of %d servers alive", servers.Alive, servers.Expected)
		f.addCause(1, "%d of %d servers %s alive, and a quorum takes %d",
			servers.Alive, servers.Expected, human.Plural(servers.Alive, "is", "are"), servers.Quorum())
		explainAbsentServers(f, servers)
		f.Fix.Summary = "start " + missingServersText(servers) + " again; only if that cannot be done, recover with peers.json"
	default:
		f.addCause(1, "gossip still lists %d of %d servers as alive, but takes up to a minute to miss one; "+
			"if they do run, they cannot reach each other's RPC port or write their logs", servers.Alive, servers.Expected)
		explainAbsentServers(f, servers)
	}
}

func (d *diagnosis) reportMissingServers(servers cluster.Servers) {
	f := d.reportCluster(ServerDown, servers.DegradedSince)
	f.harm = harmCluster
	if servers.DegradedSince.IsZero() {
		f.Severity = Warning
	} else {
		d.setSeverityAfterWait(f, Warning)
	}
	missing := servers.Expected - servers.Alive
	who := human.Count(missing, "server")
	if missing == 1 && len(servers.Absent) == 1 {
		who = human.Truncate(servers.Absent[0].Name, 24)
	}
	f.Summary = who + " gone; " + toleranceText(servers)
	f.addCause(0, "%d of %d servers %s alive", servers.Alive, servers.Expected, human.Plural(servers.Alive, "is", "are"))
	explainAbsentServers(f, servers)
	if servers.DegradedSince.IsZero() {
		f.addCause(1, "it was so when drover first looked, and Nomad does not record since when")
	}
	f.addCause(0, "%s before the cluster loses its leader: a quorum takes %d of its %s",
		toleranceText(servers), servers.Quorum(), human.Count(servers.Peers, "Raft peer"))
	f.Fix = missingServersFix(servers)
}

// reportEvenServers covers a cluster that has grown past its bootstrap_expect. There a
// dead server looks like a retired one, but nobody plans an even number.
func (d *diagnosis) reportEvenServers(servers cluster.Servers) {
	f := d.reportCluster(ServerDown, time.Time{})
	f.Summary = fmt.Sprintf("%d servers left; %s", servers.Alive, toleranceText(servers))
	f.addCause(0, "%d servers are alive, which is all that bootstrap_expect asks for, but an even number", servers.Alive)
	explainAbsentServers(f, servers)
	f.Fix = serverMembersFix("unless it was retired, start " + listTextFunc(servers.Absent, absentName) + " again")
}

func toleranceText(servers cluster.Servers) string {
	if n := servers.FailureTolerance(); n > 0 {
		return fmt.Sprintf("%d more can fail", n)
	}
	return "no more can fail"
}

func explainAbsentServers(f *Finding, servers cluster.Servers) {
	for _, server := range firstFew(servers.Absent) {
		f.addCause(1, "server %s at %s %s", server.Name, server.Address, describeAbsence(server))
	}
	missing := servers.Expected - servers.Alive
	switch {
	case len(servers.Absent) > maxNamed:
		f.addCause(1, "%d more are not alive", len(servers.Absent)-maxNamed)
	case missing > len(servers.Absent):
		f.addCause(1, "gossip does not list %s: never joined, or gone for so long as to be forgotten",
			human.Count(missing-len(servers.Absent), "server"))
	}
}

func describeAbsence(server cluster.AbsentServer) string {
	switch server.Status {
	case cluster.ServerAlive:
		return "is alive, but is no Raft peer"
	case cluster.ServerFailed:
		return "has failed: the others no longer hear from it"
	case cluster.ServerUnlisted:
		return "is a Raft peer that gossip does not list"
	case cluster.ServerLeaving:
		return "is leaving"
	default:
		return "has left: it was shut down, or it failed and autopilot removed it"
	}
}

func absentName(server cluster.AbsentServer) string { return server.Name }

// missingServersText names the servers to start. Retired ones may be among the absent.
func missingServersText(servers cluster.Servers) string {
	missing := servers.Expected - servers.Alive
	switch {
	case len(servers.Absent) == 0:
		return "the missing " + human.Plural(missing, "server", "servers")
	case len(servers.Absent) <= missing:
		return listTextFunc(servers.Absent, absentName)
	case servers.Absent[missing-1].IsPeer:
		return listTextFunc(servers.Absent[:missing], absentName)
	}
	return fmt.Sprintf("%d of %s", missing, listTextFunc(servers.Absent, absentName))
}

func missingServersFix(servers cluster.Servers) Fix {
	isAlive := func(server cluster.AbsentServer) bool { return server.Status == cluster.ServerAlive }
	if i := slices.IndexFunc(servers.Absent, isAlive); i >= 0 {
		return serverMembersFix("read in the leader's log why it does not add " + servers.Absent[i].Name + " to Raft")
	}
	ifRetired := "lower bootstrap_expect"
	if servers.Peers == servers.Expected {
		ifRetired = "remove its Raft peer"
	}
	return serverMembersFix("start " + missingServersText(servers) + " again, or add a server; if it is retired, " + ifRetired)
}

func serverMembersFix(summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("server members", "")}
}
