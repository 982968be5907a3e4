package rules

import (
	"testing"

	"drover/cluster"
)

func absent(name string, status cluster.ServerStatus, isPeer bool) cluster.AbsentServer {
	return cluster.AbsentServer{Name: name, Address: name + ":4647", Status: status, IsPeer: isPeer}
}

func withServers(expected, alive, peers int, gone ...cluster.AbsentServer) func(*world) {
	return func(w *world) {
		w.Servers = cluster.Servers{Expected: expected, Alive: alive, Peers: peers, Absent: gone}
	}
}

func TestServerDown(t *testing.T) {
	s3Left := absent("s3", cluster.ServerLeft, false)
	s5Failed := absent("s5", cluster.ServerFailed, true)
	runRuleCases(t, ServerDown, []ruleCase{
		{
			name: "gone before the first read", setup: withServers(3, 2, 2, s3Left), want: Warning,
			contains: words("s3 gone; no more can fail", "2 of 3", "start s3 again", "bootstrap_expect"), cure: withServers(3, 3, 3),
		},
		{
			name: "a dead peer beside a retired server", setup: withServers(5, 4, 5, s5Failed, s3Left), want: Warning,
			contains: words("1 more can fail", "start s5 again", "remove its Raft peer"),
		},
		{name: "forgotten by gossip", setup: withServers(3, 2, 2), want: Warning, contains: words("does not list 1 server")},
		{
			name: "alive but outside Raft", setup: withServers(3, 2, 2, absent("s3", cluster.ServerAlive, false)), want: Warning,
			contains: words("no Raft peer", "leader's log"),
		},
		{
			name: "a restart is info", want: Info,
			setup: func(w *world) {
				withServers(3, 2, 2, s3Left)(w)
				w.Servers.DegradedSince = ago(40 * second)
			},
		},
		{name: "an even number is info", setup: withServers(4, 4, 4, s3Left), want: Info, contains: words("even")},
		{name: "not one that was replaced", setup: withServers(3, 3, 3, s3Left)},
		{name: "not what is unread", setup: withServers(0, 0, 0)},
		{
			name: "no leader", want: Critical, contains: words("no leader: 1 of 3", "quorum takes 2", "s2 and s3"),
			setup: func(w *world) {
				withServers(3, 1, 3, absent("s2", cluster.ServerFailed, true), absent("s3", cluster.ServerFailed, true))(w)
				w.Servers.HasNoLeader = true
			},
		},
		{
			name: "no leader before gossip has noticed", want: Critical, contains: words("still lists 3 of 3"),
			setup: func(w *world) { w.Servers = cluster.Servers{Expected: 3, Alive: 3, Peers: 3, HasNoLeader: true} },
		},
	})
}
