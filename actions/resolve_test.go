package actions

import (
	"errors"
	"strconv"
	"testing"

	"drover/cluster"
)

func TestNames(t *testing.T) {
	s := newScene()
	c1 := s.node("c3f0aaaa-1", "c1")
	s.node("dead0000-1", "Worker", down)
	s.node("beef0000-1", "worker")
	s.node("beef0001-1", "db")
	s.node("12340000-1", "c3f0")
	web, prodWeb := s.job(inDefault("web"), 1), s.job(cluster.JobKey{Namespace: "prod", ID: "web"}, 1)
	api, agent := s.job(inDefault("api"), 1), s.job(inDefault("agent"), 1)
	s.alloc(web, 0, c1, status("stop", "complete")) // 1
	s.alloc(prodWeb, 0, c1)                         // 2
	s.alloc(api, 0, c1, status("stop", "complete")) // 3
	s.alloc(api, 0, c1, status("stop", "running"))  // 4
	s.alloc(api, 0, c1, status("run", "pending"))   // 5
	s.alloc(agent, 0, c1)                           // 6
	s.alloc(agent, 0, c1)                           // 7
	for _, id := range []string{"db", "nightly/periodic-17", "größe", "a1100006", "mail@prod", "Web"} {
		s.job(inDefault(id), 1)
	}
	s.job(cluster.JobKey{Namespace: "prod", ID: "mail"}, 1)

	node := func(snap *cluster.Snapshot, typed string) (Subject, error) {
		n, err := FindNode(snap, typed)
		return Subject{Node: n}, err
	}
	stopping := func(snap *cluster.Snapshot, typed string) (Subject, error) {
		a, err := FindStopping(snap, typed)
		return Subject{Alloc: a}, err
	}
	for _, tc := range []struct {
		find               func(*cluster.Snapshot, string) (Subject, error)
		scope, typed, want string // an ID, or the number of matches
	}{
		{node, "", "C1", "c3f0aaaa-1"},
		{node, "", "C3F0A", "c3f0aaaa-1"},
		{node, "", "c3", "0"},     // a mistyped name, not a prefix
		{node, "", "c3f0", "2"},   // one node's name and another's prefix
		{node, "", "worker", "2"}, // dead and ready
		{node, "", "beef", "2"},
		{node, "", "work", "0"},
		{node, "", "", "0"},
		{node, "prod", "db", "beef0001-1"},
		{FindNodeOrJob, "", "db", "2"},
		{FindNodeOrJob, "", "db@default", "db"},
		{FindJobOrAlloc, "", "web", "2"},
		{FindJobOrAlloc, "", "Web", "Web"},
		{FindJobOrAlloc, "", "web@prod", "web@prod"},
		{FindJobOrAlloc, "prod", "web", "web@prod"},
		{FindJobOrAlloc, "prod", "web@default", "web"},
		{FindJobOrAlloc, "prod", "api", "0"},
		{FindJobOrAlloc, "", "web@", "0"},
		{FindJobOrAlloc, "", "nightly", "0"},
		{FindJobOrAlloc, "", "nightly/periodic-17", "nightly/periodic-17"},
		{FindJobOrAlloc, "", "größe", "größe"},
		{FindJobOrAlloc, "", "mail@prod", "2"},
		{FindJobOrAlloc, "", "mail@prod@default", "mail@prod"},
		{FindJobOrAlloc, "", "a1100006", "2"},
		{FindJobOrAlloc, "", "A1100002", "a1100002-0000"},
		{FindJobOrAlloc, "default", "a1100002", "0"},
		{FindJobOrAlloc, "", "api.app[0]", "a1100005-0000"},
		{stopping, "", "api.app[0]", "a1100004-0000"},
		{FindJobOrAlloc, "", "web.app[0]", "2"}, // although only prod's runs
		{FindJobOrAlloc, "", "web.app[0]@prod", "a1100002-0000"},
		{FindJobOrAlloc, "", "agent.app[0]", "2"},
		{stopping, "", "api", "0"},
	} {
		s.Scope = tc.scope
		found, err := tc.find(s.Snapshot(), tc.typed)
		var got string
		switch name, failed := errors.AsType[*NameError](err); {
		case failed:
			got = strconv.Itoa(len(name.Matches))
		case found.Node != nil:
			got = found.Node.ID
		case found.Job != nil:
			got = found.Job.Key().String()
		default:
			got = found.Alloc.ID
		}
		same(t, strconv.Quote(tc.typed)+" in scope "+strconv.Quote(tc.scope), got, tc.want)
	}
}

func TestANameThatTheTokenCannotSeeSaysSo(t *testing.T) {
	s := newScene()
	s.Access.Nodes = false
	_, err := FindNode(s.Snapshot(), "c1\x1b[2J")
	holds(t, "the error", err.Error(), `no node matches $'c1\x1b[2J'; drover cannot see nodes (the token lacks node:read)`)
}
