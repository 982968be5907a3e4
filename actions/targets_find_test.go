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

	node := drainAction.Targets
	stopping := killAction.Targets
	nodeOrJob := cleanupAction.Targets
	jobOrAlloc := restartAction.Targets
	for _, tc := range []struct {
		targets            Targets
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
		{nodeOrJob, "", "db", "2"},
		{nodeOrJob, "", "db@default", "db"},
		{jobOrAlloc, "", "web", "2"},
		{jobOrAlloc, "", "Web", "Web"},
		{jobOrAlloc, "", "web@prod", "web@prod"},
		{jobOrAlloc, "prod", "web", "web@prod"},
		{jobOrAlloc, "prod", "web@default", "web"},
		{jobOrAlloc, "prod", "api", "0"},
		{jobOrAlloc, "", "web@", "0"},
		{jobOrAlloc, "", "nightly", "0"},
		{jobOrAlloc, "", "nightly/periodic-17", "nightly/periodic-17"},
		{jobOrAlloc, "", "größe", "größe"},
		{jobOrAlloc, "", "mail@prod", "2"},
		{jobOrAlloc, "", "mail@prod@default", "mail@prod"},
		{jobOrAlloc, "", "a1100006", "2"},
		{jobOrAlloc, "", "A1100002", "a1100002-0000"},
		{jobOrAlloc, "default", "a1100002", "0"},
		{jobOrAlloc, "", "api.app[0]", "a1100005-0000"},
		{stopping, "", "api.app[0]", "a1100004-0000"},
		{jobOrAlloc, "", "web.app[0]", "2"}, // although only prod's runs
		{jobOrAlloc, "", "web.app[0]@prod", "a1100002-0000"},
		{jobOrAlloc, "", "agent.app[0]", "2"},
		{stopping, "", "api", "0"},
	} {
		s.Scope = tc.scope
		found, err := tc.targets.Find(s.Snapshot(), tc.typed)
		var got string
		switch name, failed := errors.AsType[*NameError](err); {
		case failed:
			got = strconv.Itoa(len(name.Matches))
		case found.Kind == cluster.KindJob:
			got = found.JobKey().String()
		default:
			got = found.ID
		}
		same(t, strconv.Quote(tc.typed)+" in scope "+strconv.Quote(tc.scope), got, tc.want)
	}
}

func TestANameThatTheTokenCannotSeeSaysSo(t *testing.T) {
	s := newScene()
	s.Access.CanReadNodes = false
	_, err := drainAction.Targets.Find(s.Snapshot(), "c1\x1b[2J")
	holds(t, "the error", err.Error(), `no node matches $'c1\x1b[2J'; drover cannot see nodes (the token lacks node:read)`)
}
