package rules

import (
	"testing"

	"drover/cluster"
)

func TestPluginUnhealthy(t *testing.T) {
	inUse := func(w *world) *cluster.Job {
		w.csiVolume()
		useCSIVolume(w.web)
		return w.csiPlugin()
	}
	blocked := func(w *world) {
		w.csiVolume()
		useCSIVolume(w.blockedFor("CSI plugin ebs is missing from client 1"))
	}
	runRuleCases(t, PluginUnhealthy, []ruleCase{
		{
			name: "it has never answered", want: Warning, rows: "plugin-unhealthy ebs-nodes (below-count db, placement-blocked db)",
			contains: words("ebs works on no node", "volume data is needed by db.app", "has not answered", "alloc logs"),
			setup: func(w *world) {
				w.csiPlugin()
				blocked(w)
				w.c1.CSIPlugins = nil
				w.c2.CSIPlugins = nil
			},
		},
		{
			name: "it fails on one node", want: Warning, rows: "plugin-unhealthy ebs-nodes",
			contains: words("ebs fails on c1", "backend is unreachable"),
			setup: func(w *world) {
				inUse(w)
				failPlugin(w.c1, hour)
			},
			cure: func(w *world) { w.c1.CSIPlugins[0].Healthy = true },
		},
		{
			name: "it holds up a start", want: Warning, rows: "plugin-unhealthy ebs-nodes (below-count db, stuck-pending db.app[0])",
			setup: func(w *world) {
				inUse(w)
				failPlugin(w.c2, hour)
				w.place(useCSIVolume(w.job("db", cluster.ServiceJob, 1, 64)), 0, w.c2, 5*minute)
			},
		},
		{
			name: "its job was stopped", want: Warning, contains: words("its job ebs-nodes has been stopped"),
			setup: func(w *world) {
				inUse(w).Stop = true
				for i, node := range w.nodes {
					end(stop(w.allocs[i+1], hour), hour)
					failPlugin(node, hour)
				}
			},
		},
		{
			name: "its only nodes were drained", want: Warning, remedy: MakeEligible, contains: words("it ran on c2, which is ineligible"),
			setup: func(w *world) {
				w.csiPlugin()
				blocked(w)
				for i, node := range w.nodes {
					drained(node, 5*minute)
					end(stop(w.allocs[i+1], 5*minute), 5*minute)
					failPlugin(node, 5*minute)
				}
			},
		},
		{name: "no job runs it", setup: blocked, want: Warning, contains: words("no job that drover can read")},
		{
			name: "its controller is missing", want: Warning, contains: words("needs a healthy controller"),
			setup: func(w *world) {
				w.csiVolume().ControllerRequired = true
				useCSIVolume(w.web)
				w.csiPlugin()
			},
		},
		{name: "a restart of the plugin", want: Info, setup: func(w *world) {
			inUse(w)
			failPlugin(w.c1, 20*second)
		}},
		{name: "a restart of the client", want: Info, setup: func(w *world) {
			inUse(w)
			w.c1.CSIPlugins = nil
			w.c1.Drivers[0].Updated = ago(20 * second)
		}},
		{name: "not a healthy one", setup: func(w *world) { inUse(w) }},
		{name: "not one that no job needs", setup: func(w *world) {
			w.csiVolume()
			w.csiPlugin()
			failPlugin(w.c1, hour)
		}},
		{name: "not on a node that was drained", setup: func(w *world) {
			inUse(w)
			drained(w.c2, minute)
			end(stop(w.allocs[2], hour), hour)
			failPlugin(w.c2, hour)
		}},
		{name: "not before the nodes are read", setup: func(w *world) {
			inUse(w)
			w.c1.CSIPlugins = nil
			w.c1.HasDetails = false
		}},
	})
}
