package diagnosis_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

const watchOnlyPolicy = `
namespace "*" { capabilities = ["list-jobs", "read-job", "read-logs"] }
node { policy = "read" }`

// Access modes.
const (
	singleWriter = "single-node-single-writer"
	sharedWriter = "single-node-writer"
)

// Each incident is cured before the next begins. drover has only the token for watching.
func TestVolumesAndCopiesThatShareANode(t *testing.T) {
	s := newScene(t, sandbox.Options{ACL: true})
	manager := s.drover
	s.drover = manager.With("NOMAD_TOKEN=" + s.CreateToken("watcher", watchOnlyPolicy).SecretID)

	hasDynamicVolumes := s.NomadIsAtLeast("1.10")
	if hasDynamicVolumes {
		createHostVolume(s, "spool", "c1", singleWriter)
		createHostVolume(s, "pgdata", "c1", sharedWriter)
		createHostVolume(s, "pgdata", "c2", sharedWriter)
	}
	spreadCopiesThatShareANode(s)
	findPluginThatNeverAnswers(s)
	if hasDynamicVolumes {
		s.AwaitNode("c1", "offering its volumes", func(n *api.Node) bool { return len(n.HostVolumes) == 2 })
		s.AwaitNode("c2", "offering its volume", func(n *api.Node) bool { return len(n.HostVolumes) == 1 })
		freeSingleWriterVolume(s)
		moveStickyVolume(s, manager)
	}
}

func spreadCopiesThatShareANode(s *scene) {
	// Bin packing favours c1, which the copies nearly fill.
	gateway := sandbox.Job{Name: "gateway", Count: 2, MemoryMB: 1800}
	s.SetEligible("c2", false)
	s.Deploy(gateway)
	s.SetEligible("c2", true)
	f := s.awaitFinding(rules.CopiesTogether, "all 2 copies are on c1")
	s.shell(strings.Replace(f.Fix.Command, "alloc stop", "alloc stop -detach", 1))
	s.AwaitAllocs(gateway, "on c2", func(l sandbox.Allocs) bool { return len(l.OnNode("c2")) == 1 })
	s.Stop(gateway)
}

func findPluginThatNeverAnswers(s *scene) {
	plugin := sandbox.Job{Name: "nfs", Node: "c1", Edit: editGroup(func(g *api.TaskGroup) {
		g.Tasks[0].CSIPluginConfig = &api.TaskCSIPluginConfig{ID: "shared", Type: api.CSIPluginTypeNode, MountDir: "/csi"}
	})}
	s.Submit(plugin)
	s.AwaitRunning(plugin, 1)
	_, err := s.API.CSIVolumes().Register(&api.CSIVolume{
		ID: "pages", Name: "pages", ExternalID: "pages", PluginID: "shared",
		RequestedCapabilities: []*api.CSIVolumeCapability{{AccessMode: "single-node-writer", AttachmentMode: "file-system"}},
	}, sandbox.WriteOptions(s.Context(), ""))
	harness.Must(s.t, err)
	wiki := jobWithVolume("wiki", api.VolumeRequest{Type: "csi", Source: "pages", AccessMode: "single-node-writer"})
	s.Submit(wiki)
	s.awaitOnlyProblem(rules.PluginUnhealthy, symptoms(rules.PlacementBlocked), "its job is nfs", "needed by wiki.app")
	s.Stop(wiki)
	s.Stop(plugin)
}

func freeSingleWriterVolume(s *scene) {
	volume := api.VolumeRequest{Type: "host", Source: "spool", AccessMode: singleWriter}
	first := jobWithVolume("mailer", volume)
	second := jobWithVolume("mailer2", volume)
	s.Submit(first)
	s.AwaitRunning(first, 1)
	s.Submit(second)
	f := s.awaitOnlyProblem(rules.VolumeStuck, symptoms(rules.PlacementBlocked), "mailer.app[0] holds the claim on c1")
	s.shell(strings.Replace(f.Fix.Command, "job stop", "job stop -detach", 1))
	s.AwaitRunning(second, 1)
	s.Stop(second)
}

func moveStickyVolume(s *scene, manager *harness.Drover) {
	db := jobWithVolume("postgres", api.VolumeRequest{Type: "host", Source: "pgdata", AccessMode: sharedWriter, Sticky: true})
	s.SetEligible("c2", false)
	s.Deploy(db)
	s.SetEligible("c2", true)
	s.SetEligible("c1", false)
	s.shell("nomad alloc stop -detach " + s.Allocs(db)[0].ID)

	s.awaitOnlyProblem(rules.VolumeStuck, symptoms(rules.PlacementBlocked), "sticky = true", "ties it to c1", "claims are unread")
	var gaps struct {
		Incomplete []string
		Unchecked  []cluster.Unchecked
	}
	s.drover.Run("check", "-json").DecodeJSON(&gaps)
	asksForGrant := func(u cluster.Unchecked) bool { return strings.Contains(u.Cure, "host-volume-read") }
	if len(gaps.Incomplete) > 0 || !slices.ContainsFunc(gaps.Unchecked, asksForGrant) {
		s.t.Errorf("without host-volume-read, check says %+v", gaps)
	}

	s.drover = manager
	f := s.awaitOnlyProblem(rules.VolumeStuck, nil, "nomad volume claim delete", "ties it to c1")
	s.applyFix(f, "nomad node eligibility -enable")
	s.AwaitAllocs(db, "back on c1", func(l sandbox.Allocs) bool { return len(l.OnNode("c1")) == 2 })
	s.awaitClear(rules.VolumeStuck)
}

func jobWithVolume(name string, volume api.VolumeRequest) sandbox.Job {
	volume.Name = "data"
	volume.AttachmentMode = "file-system"
	return sandbox.Job{Name: name, Edit: editGroup(func(g *api.TaskGroup) {
		g.Volumes = map[string]*api.VolumeRequest{volume.Name: &volume}
	})}
}

func createHostVolume(s *scene, name, node string, mode api.HostVolumeAccessMode) {
	s.t.Helper()
	_, _, err := s.API.HostVolumes().Create(&api.HostVolumeCreateRequest{Volume: &api.HostVolume{
		Name: name, PluginID: "mkdir", NodeID: s.Node(node).ID,
		RequestedCapabilities: []*api.HostVolumeCapability{{AccessMode: mode, AttachmentMode: "file-system"}},
	}}, sandbox.WriteOptions(s.Context(), ""))
	harness.Must(s.t, err)
}
