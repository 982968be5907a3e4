package actions

import (
	"fmt"
	"strings"
	"testing"

	"drover/cluster"
)

func targetNames(p *Plan) string {
	return strings.Join(mapSlice(p.Targets, func(t Target) string { return t.Name }), " ")
}

func TestSelectorsChooseNodes(t *testing.T) {
	s := newScene()
	add := func(name, datacenter, pool, version, rack string, edits ...func(*cluster.Node)) {
		s.node("id-"+name, name, append(edits, func(n *cluster.Node) {
			n.Datacenter = datacenter
			n.Pool = pool
			n.Version = version
			n.Meta = cluster.Labels{"rack": rack}
		})...)
	}
	add("c1", "east", "", "1.9.7", "r1")
	add("c2", "east", "gpu", "1.9.70+ent", "r1,r2")
	add("c3", "west", "gpu", "1.10.0", "r2")
	add("c4", "north", "gpu", "1.9.7", "r2", down)
	for _, tc := range []struct{ line, want, problem string }{
		{line: "-all", want: "c1 c2 c3"},
		{line: "-all -datacenter west", want: "c3"},
		{line: "-datacenter east,west -pool gpu", want: "c2 c3"},
		{line: "-datacenter east -datacenter west", want: "c1 c2 c3"},
		{line: "-pool default", want: "c1"},
		{line: "-pool all", want: "c1 c2 c3"},
		{line: "-version 1.9", want: "c1 c2"},
		{line: "-version v1.9.7", want: "c1"},
		{line: "-meta rack=r1,r2", want: "c2"},
		{line: "-version 1.1", problem: "no node matches -version 1.1; the nodes' versions: 1.10.0, 1.9.7 and 1.9.70+ent"},
		{line: "-class big", problem: "the nodes' classes: none"},
		{line: "-datacenter east,wset", problem: "no node matches -datacenter wset"},
		{line: "-datacenter west -meta rack=r1", problem: "no node matches all of"},
		{line: "-datacenter north", problem: "every node that matches -datacenter north is down"},
		{line: "-datacenter east,", problem: "one of its values is empty"},
		{line: "-meta rack=", problem: "it must be KEY=VALUE"},
		{line: "-pool gpu c1", problem: "either the names of nodes or -pool gpu, not both"},
		{line: "-all=false", problem: "takes one or more nodes"},
		{line: "-all -detach", problem: "-detach takes one node"},
	} {
		request, err := parseLine(drainAction, s.Snapshot(), tc.line)
		if err != nil {
			holds(t, tc.line, fmt.Sprint(err), tc.problem)
			continue
		}
		plan := s.draft(request)
		holds(t, tc.line, refusal(plan), tc.problem)
		if tc.problem == "" {
			same(t, tc.line, targetNames(plan), tc.want)
		}
	}
}
