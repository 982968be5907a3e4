package diagnosis_test

import (
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/rules"
	"drover/sandbox"
)

func TestBlockedPlacementNamesItsObstacle(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: []sandbox.Client{{Meta: map[string]string{"rack": "r1"}}}})
	constrain := func(left, operand, right string) func(*api.Job) {
		return func(job *api.Job) { job.Constrain(api.NewConstraint(left, operand, right)) }
	}
	// Nomad gives out a port once for each address of a node, and loopback has two.
	port := editGroup(func(g *api.TaskGroup) {
		g.Networks = []*api.NetworkResource{{ReservedPorts: []api.Port{{Label: "http", Value: 8080}}}}
	})
	for name, c := range map[string]struct {
		job   sandbox.Job
		words []string
	}{
		"memory":     {sandbox.Job{MemoryMB: 9000}, []string{"9000 MB of memory", "4096 MB in all"}},
		"cpu":        {sandbox.Job{Count: 2, CPU: 2500}, []string{"1 of 2 copies", "2500 MHz of cpu", "c1 has"}},
		"port":       {sandbox.Job{Count: 3, Edit: port}, []string{"port 8080", "holds it on c1"}},
		"datacenter": {sandbox.Job{Datacenters: []string{"eu-*"}}, []string{"no node is in datacenter eu-*"}},
		"constraint": {sandbox.Job{Edit: constrain("${meta.rack}", "=", "r9")}, []string{"${meta.rack} = r9", `c1 has \"r1\"`}},
		"hosts":      {sandbox.Job{Count: 2, Edit: constrain("", "distinct_hosts", "true")}, []string{"distinct_hosts excludes c1"}},
		"driver":     {sandbox.Job{Edit: editGroup(func(g *api.TaskGroup) { g.Tasks[0].Driver = "qemu" })}, []string{"driver qemu is missing on c1"}},
		"device": {sandbox.Job{Edit: editGroup(func(g *api.TaskGroup) {
			g.Tasks[0].Resources.Devices = []*api.RequestedDevice{{Name: "nvidia/gpu"}}
		})}, []string{"device nvidia/gpu is missing"}},
		"volume": {sandbox.Job{Edit: editGroup(func(g *api.TaskGroup) {
			g.Volumes = map[string]*api.VolumeRequest{"data": {Type: "host", Source: "pgdata"}}
		})}, []string{"host volume pgdata"}},
		"several": {sandbox.Job{MemoryMB: 9000, Edit: constrain("${meta.rak}", "=", "r1")}, []string{"nearest name is ${meta.rack}", "9000 MB of memory"}},
		"host network": {sandbox.Job{Edit: editGroup(func(g *api.TaskGroup) {
			g.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http", HostNetwork: "lan"}}}}
		})}, []string{`"summary":"no node has host network lan`}},
	} {
		s.runInNamespace(name, func(s *scene) {
			c.job.Name = "web"
			s.Submit(s.job(c.job))
			f := s.awaitOnlyProblem(rules.PlacementBlocked, symptoms(rules.BelowCount), c.words...)
			s.applyFix(f, "nomad eval status")
			// Older servers leave the first evaluation reading blocked.
			s.Submit(s.job(sandbox.Job{Name: "web"}))
			s.awaitClear(rules.PlacementBlocked)
		})
	}
	s.runInNamespace("system job", func(s *scene) {
		shipper := s.job(sandbox.Job{Name: "shipper", Type: "system", Edit: constrain("${meta.rak}", "=", "r1")})
		s.Submit(shipper)
		s.awaitOnlyProblem(rules.SystemJobMissing, nil, "suits no node", "write ${meta.rack} in place of ${meta.rak}")
		shipper.Edit = constrain("${meta.rack}", "=", "r1")
		s.Submit(shipper)
		s.awaitClear(rules.SystemJobMissing)
	})
	s.runInNamespace("service block", func(s *scene) {
		notes := s.job(sandbox.Job{Name: "notes", Service: "notes"})
		notes.Edit = editGroup(func(g *api.TaskGroup) { g.Services[0].Provider = "" })
		s.Submit(notes)
		s.awaitOnlyProblem(rules.PlacementBlocked, nil, "Nomad added it for its service block notes", `provider = \"nomad\"`)
		notes.Edit = nil
		s.Submit(notes)
		s.AwaitRunning(notes, 1)
	})
}

func TestSlowStopHoldsTheRoomOfAnotherJob(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	old := slowToStop("importer")
	old.MemoryMB = 3000
	s.Deploy(old)
	s.Stop(old)
	s.awaitFinding(rules.Stopping, "has not exited")
	s.Submit(sandbox.Job{Name: "exporter", MemoryMB: 3000})
	f := s.awaitOnlyProblem(rules.PlacementBlocked, symptoms(rules.Stopping), "exporter", "importer.app[0] holds that room on c1")
	s.applyFix(f, "nomad alloc signal -s SIGKILL")
	s.awaitClear(rules.PlacementBlocked)
}

func TestForgottenNodeExplainsEveryJobThatWantsIt(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	s.CreateNamespace("staging")
	s.Drain("c2", time.Hour)
	s.AwaitNode("c2", "drained", func(n *api.Node) bool { return n.DrainStrategy == nil })
	s.Deploy(sandbox.Job{Name: "warehouse", MemoryMB: 3000})
	s.Submit(sandbox.Job{Name: "encode", MemoryMB: 1500}, sandbox.Job{Name: "encode", Namespace: "staging", MemoryMB: 1500})

	s.awaitFinding(rules.PlacementBlocked, `"namespace":"default"`, "c1 has 1096 MB free", "c2 has room but is ineligible")
	s.awaitFinding(rules.PlacementBlocked, "encode.app@staging")
	f := s.awaitOnlyProblem(rules.NodeIneligible, symptoms(rules.PlacementBlocked, rules.BelowCount), "c2", "its drain ended")
	s.applyFix(f, "nomad node eligibility -enable")
	s.awaitClear(rules.NodeIneligible, rules.PlacementBlocked)
}

func TestSystemJobLacksAFullNode(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	hog := sandbox.Job{Name: "warehouse", Node: "c2", MemoryMB: 4000}
	s.Deploy(hog)
	shipper := sandbox.Job{Name: "shipper", Type: "system", MemoryMB: 200, Restart: sandbox.NoRestarts()}
	s.Submit(shipper)
	s.awaitOnlyProblem(rules.SystemJobMissing, nil, "shipper", "c2 has 96 MB free", "200 MB of memory")
	s.Stop(hog)
	s.AwaitRunning(shipper, 2)
	s.awaitClear(rules.SystemJobMissing)

	// Any evaluation refills the node, and a client causes one soon after it starts.
	unreplaced := []string{"shipper", "not on c1", "nothing has placed another"}
	r := s.await(func(r report) bool {
		if r.find(rules.SystemJobMissing, unreplaced...) != nil {
			return true
		}
		for _, a := range s.Allocs(shipper).OnNode("c1").Running() {
			s.shell("nomad alloc stop -detach " + a.ID)
		}
		return false
	})
	s.applyFix(r.find(rules.SystemJobMissing, unreplaced...), "nomad job eval")
	s.awaitClear(rules.SystemJobMissing)
}
