package rules

import (
	"testing"

	"drover/cluster"
)

func TestPlacementBlockedGivesEveryObstacle(t *testing.T) {
	constrained := func(w *world, left, operand, right string) *cluster.Group {
		g := group(w.blockedJob("db", 64))
		g.Constraints = []cluster.Constraint{{Left: left, Operand: operand, Right: right}}
		return g
	}
	runRuleCases(t, PlacementBlocked, []ruleCase{
		{
			name: "those behind the first", want: Critical,
			contains: words("(+2 more)", "c1 also lacks the driver qemu and has only 3840 MB free for 9000 MB of memory"),
			setup: func(w *world) {
				g := constrained(w, "${attr.kernel.name}", "=", "windows")
				g.Tasks[0].Driver = "qemu"
				g.Requested.MemoryMB = 9000
			},
		},
		{
			name: "none where one cure is enough", want: Critical, lacks: words("also", "more"),
			setup: func(w *world) { constrained(w, "${attr.kernel.name}", "=", "windows").Requested.MemoryMB = 4000 },
		},
		{
			name: "two closed nodes would do", want: Critical, contains: words("fits only on c2 and c3, which are draining or down"),
			setup: func(w *world) {
				constrained(w, "${node.unique.name}", "!=", "c1")
				drain(w.c2, minute)
				w.down(w.node("c3"), hour)
			},
		},
		{
			name: "a reason that drover does not model", want: Critical, lacks: words("room"),
			contains: words(`missing host network "lan"`, "define that host_network"),
			setup: func(w *world) {
				w.blockedFor(`missing host network "lan" for port "http"`)
				makeIneligible(w.node("c3"), minute)
			},
		},
		{
			name: "a claim that has been released since", want: Critical, remedy: EvaluateJob, contains: words("its volume is free now"),
			setup: func(w *world) {
				w.csiPlugin()
				w.csiVolume()
				useCSIVolume(w.blockedFor("CSI volume data has exhausted its available writer claims"))
			},
		},
		{
			name: "a misspelt attribute", want: Critical, contains: words("write ${attr.kernel.name} in place of ${attr.kernal.name}"),
			setup: func(w *world) { constrained(w, "${attr.kernal.name}", "=", "linux") },
		},
		{
			name: "meta taken for an attribute", want: Critical, contains: words("the nearest name is ${meta.rack}"),
			setup: func(w *world) {
				constrained(w, "${attr.rack}", "=", "r1")
				w.c2.Meta["rack"] = "r1"
			},
		},
		{
			name: "an attribute like no other", want: Critical, contains: words("no node has the attribute ${meta.gpu}"), lacks: words("nearest"),
			setup: func(w *world) { constrained(w, "${meta.gpu}", "is_set", "") },
		},
		{
			name: "a service block", want: Critical, contains: words("Nomad added it for its service block db", `provider = "nomad"`), lacks: words("relax"),
			setup: func(w *world) {
				constrained(w, "${attr.consul.version}", "semver", ">= 1.8.0").Services = []cluster.ServiceSpec{{Name: "db", IsConsul: true}}
			},
		},
		{
			name: "a vault block", want: Critical, contains: words("the vault block of task main"), lacks: words("relax"),
			setup: func(w *world) {
				constrained(w, "${attr.vault.version}", "semver", ">= 0.6.1").Tasks[0].UsesVault = true
			},
		},
		{
			name: "a bridge is one obstacle", want: Critical, contains: words("no node has CNI plugins"), lacks: words("also"),
			setup: func(w *world) {
				g := constrained(w, "${attr.plugins.cni.version.bridge}", "semver", ">= 0.4.0")
				g.NetworkMode = "bridge"
				g.Constraints = append(g.Constraints, cluster.Constraint{Left: "${attr.plugins.cni.version.portmap}", Operand: "semver", Right: ">= 0.4.0"})
			},
		},
	})
}

func TestSystemJobThatSuitsNoNode(t *testing.T) {
	agent := func(w *world) *cluster.Job { return w.job("agent", cluster.SystemJob, 1, 64) }
	require := func(job *cluster.Job, left, right string) *cluster.Job {
		job.Spec.Constraints = []cluster.Constraint{{Left: left, Operand: "=", Right: right}}
		return job
	}
	runRuleCases(t, SystemJobMissing, []ruleCase{
		{
			name: "a misspelt attribute", want: Warning, rows: "system-job-missing agent", contains: words("suits no node", "${attr.kernel.name}"),
			setup: func(w *world) { require(agent(w), "${attr.kernal.name}", "linux") },
			cure:  func(w *world) { w.jobs[1].Stop = true },
		},
		{name: "a datacenter that nothing else names", setup: func(w *world) { agent(w).Datacenters = []string{"eu"} }, want: Warning},
		{
			name: "a class that other jobs ask for", want: Info,
			setup: func(w *world) {
				require(agent(w), "${node.class}", "gpu")
				require(w.job("train", cluster.BatchJob, 1, 64), "${node.class}", "gpu").Parameterized = true
			},
		},
		{name: "not an empty pool", setup: func(w *world) { agent(w).NodePool = "gpu" }},
		{name: "not where a node that suits is closed", setup: func(w *world) {
			require(agent(w), "${node.unique.name}", "c2")
			drained(w.c2, minute)
		}},
		{name: "not before the nodes are read", setup: func(w *world) {
			require(agent(w), "${attr.kernal.name}", "linux")
			w.c2.HasDetails = false
		}},
	})
}
