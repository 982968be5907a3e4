package rules

import (
	"time"

	"drover/cluster"
)

// csiVolume registers the single-writer volume "data" of the plugin "ebs".
func (w *world) csiVolume() *cluster.CSIVolume {
	volume := &cluster.CSIVolume{Namespace: "default", ID: "data", PluginID: "ebs", AccessMode: "single-node-writer", HasClaims: true}
	w.extras = append(w.extras, func(b *cluster.Builder) { cluster.CSIVolumeTable.Put(b, volume) })
	return volume
}

// csiPlugin adds the system job "ebs-nodes", which runs a healthy plugin "ebs" on every node.
func (w *world) csiPlugin() *cluster.Job {
	job := w.job("ebs-nodes", cluster.SystemJob, 1, 64)
	group(job).Tasks[0].CSIPluginID = "ebs"
	for _, node := range w.nodes {
		a := w.run(job, 0, node)
		node.CSIPlugins = []cluster.NodePlugin{{ID: "ebs", AllocID: a.ID, Healthy: true, Updated: ago(day)}}
	}
	return job
}

func failPlugin(node *cluster.Node, age time.Duration) {
	plugin := &node.CSIPlugins[0]
	plugin.Healthy = false
	plugin.Description = "backend is unreachable"
	plugin.Updated = ago(age)
}

func useCSIVolume(job *cluster.Job) *cluster.Job {
	group(job).Volumes = []cluster.Volume{{Type: cluster.VolumeTypeCSI, Source: "data"}}
	return job
}

// blockedFor adds the service "db", which Nomad has refused for a reason.
func (w *world) blockedFor(reason string) *cluster.Job {
	job := w.blockedJob("db", 64)
	w.evals[len(w.evals)-1].Failures[0] = cluster.PlacementFailure{
		Group: "app", Unplaced: 1, Filtered: []cluster.NodeCount{{Name: reason, Nodes: 2}},
	}
	return job
}
