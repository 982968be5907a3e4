package fit

import (
	"strings"
	"testing"

	"drover/cluster"
)

func TestCheck(t *testing.T) {
	ask := func(name string, n int) []cluster.DeviceAsk { return []cluster.DeviceAsk{{Name: name, Count: n}} }
	twoGPUs := []cluster.NodeDevice{{Device: cluster.Device{Name: "nvidia/gpu/t4", Count: 2}}}
	for want, setup := range map[string]func(*testCluster, *cluster.Group){
		"yes: has room": func(*testCluster, *cluster.Group) {},
		"no: has 3840 MB free, and it needs 4000 MB of memory": func(_ *testCluster, g *cluster.Group) { g.Requested.MemoryMB = 4000 },
		"no: has 3900 MHz free, and it needs 4000 MHz of cpu":  func(_ *testCluster, g *cluster.Group) { g.Requested.CPU, g.Requested.Cores = 0, 4 },
		"no: has 4 cores free, and it needs 5 cores":           func(_ *testCluster, g *cluster.Group) { g.Requested.Cores = 5 },
		"no: has 10000 MB free, and it needs 20000 MB of disk": func(_ *testCluster, g *cluster.Group) { g.Requested.DiskMB = 20000 },
		"no: has port 80 taken": func(c *testCluster, g *cluster.Group) {
			g.Ports = []cluster.PortAsk{{Number: 80}}
			c.web0.Resources.Ports = []cluster.Port{{Number: 80}}
		},
		"no: has port 22 taken": func(c *testCluster, g *cluster.Group) {
			g.Ports = []cluster.PortAsk{{Number: 22}}
			c.c1.Network.Addresses = []cluster.HostAddress{{Network: "default", Reserved: cluster.ParsePortRanges("80, 20-23")}}
		},
		"no: lacks the device amd/gpu": func(c *testCluster, g *cluster.Group) {
			g.Devices = ask("amd/gpu", 1)
			c.c1.Devices = twoGPUs
		},
		"no: has 1 free, and it needs 2 of device gpu": func(c *testCluster, g *cluster.Group) {
			g.Devices = ask("gpu", 2)
			c.c1.Devices = twoGPUs
			c.web0.Resources.Devices = []cluster.Device{{Name: "nvidia/gpu/t4", Count: 1}}
		},
		"no: lacks the host volume data": func(c *testCluster, g *cluster.Group) {
			g.Volumes, c.c1.HostVolumes = []cluster.Volume{{Type: "host", Source: "data"}}, []cluster.HostVolume{{Name: "data", ReadOnly: true}}
		},
		"no: is in datacenter eu":            func(c *testCluster, _ *cluster.Group) { c.c1.Datacenter = "eu" },
		"no: is in node pool gpu":            func(c *testCluster, _ *cluster.Group) { c.c1.Pool = "gpu" },
		"no: lacks the driver qemu":          func(_ *testCluster, g *cluster.Group) { g.Tasks[0].Driver = "qemu" },
		"no: has an unhealthy docker driver": func(c *testCluster, _ *cluster.Group) { c.c1.Drivers[0].Healthy = false },
		"no: already runs a copy (distinct_hosts)": func(_ *testCluster, g *cluster.Group) {
			g.Constraints = []cluster.Constraint{{Operand: "distinct_hosts"}}
		},
		"no: is ruled out by distinct_property ${node.datacenter}": func(_ *testCluster, g *cluster.Group) {
			g.Constraints = []cluster.Constraint{{Left: "${node.datacenter}", Operand: "distinct_property"}}
		},
		"no: has room but is ineligible":                      func(c *testCluster, _ *cluster.Group) { c.c1.Eligible = false },
		"unknown: may have room (not checked: CSI volumes)":   func(_ *testCluster, g *cluster.Group) { g.Volumes = []cluster.Volume{{Type: "csi"}} },
		"unknown: may have room (not checked: allocations":    func(c *testCluster, _ *cluster.Group) { c.web0.TasksKnown = false },
		"unknown: may have room (not checked: namespaces tha": func(c *testCluster, _ *cluster.Group) { c.Access.AllNamespaces = false },
		"unknown: may have room (not checked: nodes still loading)": func(c *testCluster, g *cluster.Group) {
			c.c1.HasDetails, g.Constraints = false, []cluster.Constraint{{Left: "${meta.rack}", Operand: "is_set"}}
		},
	} {
		c := newTestCluster()
		setup(c, groupOf(c.web))
		result := NewSimulator(c.snapshot()).Check(c.web, groupOf(c.web), c.c1)
		if got := string(result.Fits) + ": " + result.String(); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConstraints(t *testing.T) {
	node := &cluster.Node{Name: "c1", HasDetails: true, Attributes: cluster.Labels{"cores": "16", "v": "1.10.0-beta1", "tags": "a, b,c"}}
	for text, want := range map[string]bool{
		"${node.unique.name}|=|c1": true, "${attr.none}|=|": false, "${attr.none}|!=|x": true, "${attr.none}|is_not_set|": true,
		"${attr.cores}|>|8": true, "${attr.cores}|<=|8": false, "${attr.cores}|>=|16": true, "${node.unique.name}|<|c2": true,
		"${node.unique.name}|regexp|^c[0-9]$": true, "${node.unique.name}|regexp|(": false,
		"${attr.v}|version|>= 1.9": false, "${attr.v}|semver|>= 1.9.0, < 2.0.0": true, "${attr.v}|semver|!= 1.10.0": true, "${attr.cores}|version|~> 16.0": true,
		"${attr.tags}|set_contains|b, a": true, "${attr.tags}|set_contains|a,d": false, "${attr.tags}|set_contains_any|a,d": true,
	} {
		parts := strings.Split(text, "|")
		if got := meetsConstraint(cluster.Constraint{Left: parts[0], Operand: parts[1], Right: parts[2]}, node); got != cluster.AnswerOf(want) {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestSimulatorPacksOneAllocationAfterAnother(t *testing.T) {
	c := newTestCluster()
	c3 := c.addNode("c3")
	held := c.addAlloc(c.addJob("filler", 3000), c3)
	db := c.addJob("db", 1000)
	sim := NewSimulator(c.snapshot())
	sim.MarkDraining(c.c1.ID)
	var order []string
	for node, _ := sim.BestNode(db, groupOf(db)); node != nil; node, _ = sim.BestNode(db, groupOf(db)) {
		sim.Place(db, groupOf(db), node)
		order = append(order, node.Name)
	}
	if got := strings.Join(order, " "); got != "c3 c2 c2 c2 c2" {
		t.Errorf("it packs %s, want the fullest node first and none on the closed one", got)
	}
	if got, want := strings.Join(sim.Explain(db, groupOf(db)), "\n"), "it needs 1000 MB of memory; c2 has 96 MB free; c3 has 96 MB free"; got != want {
		t.Errorf("it explains %q, want %q", got, want)
	}
	sim.Release(held)
	if node, result := sim.BestNode(db, groupOf(db)); node != c3 || result.Fits != cluster.Yes {
		t.Errorf("released room is not used: %v, %+v", node, result)
	}
}
