package rules

import (
	"testing"

	"drover/cluster"
)

func TestVolumeStuckOnCSIClaims(t *testing.T) {
	const noClaims = "CSI volume data has exhausted its available writer claims"
	heldByWeb := func(w *world) *cluster.CSIVolume {
		w.csiPlugin()
		useCSIVolume(w.web)
		volume := w.csiVolume()
		volume.Writers = []string{w.web0.ID}
		return volume
	}
	replaced := func(w *world) *cluster.CSIVolume {
		volume := heldByWeb(w)
		end(stop(w.web0, 5*minute), 5*minute)
		w.place(w.web, 0, w.c2, 5*minute)
		return volume
	}
	runRuleCases(t, VolumeStuck, []ruleCase{
		{
			name: "another job holds it", want: Warning, rows: "volume-stuck db (below-count db, placement-blocked db)",
			contains: words("volume data is held by web", "web.app[0]", "nomad job stop"), lacks: words("room"),
			setup: func(w *world) {
				heldByWeb(w)
				useCSIVolume(w.blockedFor(noClaims))
			},
			cure: func(w *world) { w.jobs[2].Stop = true },
		},
		{
			name: "a copy that has ended holds it", want: Warning, rows: "volume-stuck web (below-count web, stuck-pending web.app[0])",
			contains: words("stuck on c1", "detach error", "nomad alloc logs", "the data stays"), lacks: words("picked"),
			setup: func(w *world) { replaced(w) },
			cure:  func(w *world) { start(w.allocs[len(w.allocs)-1]) },
		},
		{
			name: "a controller on another node detaches it", want: Warning, contains: words("nomad alloc logs", "c0ffee00"),
			setup: func(w *world) {
				replaced(w)
				controllers := w.job("ebs-controller", cluster.ServiceJob, 1, 64)
				group(controllers).Tasks[0].CSIPluginID = "ebs"
				a := w.run(controllers, 0, w.c2)
				a.ID = "c0ffee00"
				w.c2.CSIPlugins = append(w.c2.CSIPlugins, cluster.NodePlugin{ID: "ebs", AllocID: a.ID, IsController: true, Healthy: true})
			},
		},
		{
			name: "the holder has been collected", want: Warning, contains: words("garbage collected", "nomad plugin status"),
			setup: func(w *world) { replaced(w).Writers = []string{"0badc0de"} },
		},
		{
			name: "the plugin cannot release it", want: Warning,
			rows: "plugin-unhealthy ebs-nodes (below-count web, stuck-pending web.app[0], volume-stuck web)",
			setup: func(w *world) {
				replaced(w)
				failPlugin(w.c1, hour)
			},
		},
		{
			name: "two copies want it", want: Warning, contains: words("held by another copy", "per_alloc"),
			setup: func(w *world) {
				heldByWeb(w)
				group(w.web).Count = 2
				w.place(w.web, 1, w.c2, 5*minute)
			},
		},
		{name: "not a volume in ordinary use", setup: func(w *world) { heldByWeb(w) }},
		{name: "not one that many may write to", setup: func(w *world) { replaced(w).AccessMode = "multi-node-multi-writer" }},
		{name: "not while claims are unread", setup: func(w *world) { replaced(w).Writers = nil }},
		{name: "not while the old copy stops", setup: func(w *world) {
			heldByWeb(w)
			kill(w.web0, 5*minute, hour)
			w.place(w.web, 0, w.c2, 5*minute)
		}},
	})
}

func TestVolumeStuckOnHostVolumes(t *testing.T) {
	sticky := func(w *world) *cluster.Job {
		w.c1.HostVolumes = []cluster.HostVolume{{Name: "pg", ID: "old"}}
		w.c2.HostVolumes = []cluster.HostVolume{{Name: "pg", ID: "new"}}
		db := w.blockedFor(reasonHostVolumes)
		group(db).Volumes = []cluster.Volume{{Type: cluster.VolumeTypeHost, Source: "pg", Sticky: true}}
		end(stop(w.run(db, 0, w.c1), 5*minute), 5*minute)
		return db
	}
	claim := func(w *world, db *cluster.Job, volumeID string) {
		claims := []cluster.StickyClaim{{ID: "c1a1", Group: "app", VolumeID: volumeID, VolumeName: "pg"}}
		w.extras = append(w.extras, func(b *cluster.Builder) {
			cluster.StickyClaimsTable.Put(b, &cluster.StickyClaims{Job: db.Key(), Claims: claims})
		})
	}
	singleWriter := func(w *world, id string) {
		volumes := []cluster.Volume{{Type: cluster.VolumeTypeHost, Source: "pg", AccessMode: "single-node-single-writer"}}
		w.c1.HostVolumes = []cluster.HostVolume{{Name: "pg", ID: id}}
		group(w.web).Volumes = volumes
		group(w.blockedFor(reasonHostVolumes)).Volumes = volumes
	}
	runRuleCases(t, VolumeStuck, []ruleCase{
		{
			name: "its claim is on a drained node", want: Warning, remedy: MakeEligible,
			rows:     "volume-stuck db (below-count db, node-ineligible c1, placement-blocked db)",
			contains: words("sticky = true", "ties it to c1", "leave its data behind", "volume claim delete -y -namespace default c1a1"),
			setup: func(w *world) {
				claim(w, sticky(w), "old")
				drained(w.c1, day)
			},
			cure: func(w *world) { w.run(w.jobs[1], 0, w.c1) },
		},
		{
			name: "claims are unread", want: Warning, remedy: MakeEligible, contains: words("ties it to c1", "unread", "volume claim list"),
			setup: func(w *world) {
				sticky(w)
				drained(w.c1, day)
			},
		},
		{
			name: "its volume is gone", want: Warning, contains: words("is gone", "without its data", "claim delete"),
			setup: func(w *world) { claim(w, sticky(w), "deleted") },
		},
		{name: "not where the claim's node would do", setup: func(w *world) { claim(w, sticky(w), "old") }},
		{name: "not once the claim is deleted", setup: func(w *world) {
			db := sticky(w)
			drained(w.c1, day)
			w.extras = append(w.extras, func(b *cluster.Builder) { cluster.StickyClaimsTable.Put(b, &cluster.StickyClaims{Job: db.Key()}) })
		}},
		{
			name: "a single writer has it", want: Warning, contains: words("pg is held by web", "single-node-single-writer"),
			setup: func(w *world) { singleWriter(w, "dynamic") },
			cure:  func(w *world) { end(stop(w.web0, minute), minute) },
		},
		{name: "not a static volume", setup: func(w *world) { singleWriter(w, "") }},
	})
}
