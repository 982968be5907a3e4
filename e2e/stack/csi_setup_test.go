//go:build stack

package stack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

const pluginID = "folders"

// startCSIPlugin runs csiplugin on every client, as the system job "csi".
func (s *scene) startCSIPlugin() {
	s.t.Helper()
	script := fmt.Sprintf("exec '%s' -node %[2]s -state $SHARED -mounts %[3]s/%[2]s/data/client/csi/monolith/%[4]s",
		os.Getenv(csiPluginEnv), "${node.unique.name}", s.Dir, pluginID)
	s.Deploy(sandbox.Job{Name: "csi", Type: "system", Script: script, Edit: func(j *api.Job) {
		j.TaskGroups[0].Tasks[0].CSIPluginConfig = &api.TaskCSIPluginConfig{ID: pluginID, Type: api.CSIPluginTypeMonolith, MountDir: "/csi"}
	}})
	s.awaitHealthyPlugins(len(s.Clients))
}

func (s *scene) awaitHealthyPlugins(n int) {
	s.t.Helper()
	harness.Await(s.t, "the CSI plugin's health", func() bool {
		plugin, _, err := s.API.CSIPlugins().Info(pluginID, sandbox.QueryOptions(s.Context(), ""))
		return err == nil && plugin.NodesHealthy == n && plugin.ControllersHealthy == n
	})
}

// breakCSICall makes a call of the plugin fail on a node, or on "all", until it is cured or the test ends.
func (s *scene) breakCSICall(node, method string) (cure func()) {
	s.t.Helper()
	path := filepath.Join(s.SharedDir, node+"."+method)
	harness.Must(s.t, os.WriteFile(path, nil, 0o600))
	cure = func() { _ = os.Remove(path) }
	s.t.Cleanup(cure)
	return cure
}

// jobWithVolume registers a volume for one writer, and returns a job of the same name that mounts it.
func (s *scene) jobWithVolume(image, name string) sandbox.Job {
	s.t.Helper()
	capability := &api.CSIVolumeCapability{
		AccessMode:     api.CSIVolumeAccessModeSingleNodeWriter,
		AttachmentMode: api.CSIVolumeAttachmentModeFilesystem,
	}
	volume := &api.CSIVolume{
		ID: name, Name: name, ExternalID: name, PluginID: pluginID, Namespace: api.DefaultNamespace,
		RequestedCapabilities: []*api.CSIVolumeCapability{capability},
	}
	_, err := s.API.CSIVolumes().Register(volume, sandbox.WriteOptions(s.Context(), ""))
	harness.Must(s.t, err)
	script := `echo "$NOMAD_ALLOC_ID" >>/data/starts; ` + idleContainerScript
	return inContainer(image, sandbox.Job{Name: name, Script: script, Edit: func(j *api.Job) {
		group := j.TaskGroups[0]
		group.Volumes = map[string]*api.VolumeRequest{"data": {
			Name: "data", Type: "csi", Source: name,
			AccessMode: string(capability.AccessMode), AttachmentMode: string(capability.AttachmentMode),
		}}
		group.Tasks[0].VolumeMounts = []*api.VolumeMount{{Volume: new("data"), Destination: new("/data")}}
	}})
}

// startsOnVolume lists the allocations that have started on a volume, by what they wrote to it.
func (s *scene) startsOnVolume(name string) []string {
	text, _ := os.ReadFile(filepath.Join(s.SharedDir, "volumes", name, "starts"))
	return strings.Fields(string(text))
}

// isMounted looks in the kernel's mount table for a volume under a client's folder.
func (s *scene) isMounted(volume, node string) bool {
	s.t.Helper()
	return slices.ContainsFunc(s.mountsUnder(filepath.Join(s.Dir, node, "data/client/csi")), func(target string) bool {
		return strings.Contains(target, "/"+volume+"/")
	})
}

// isClaimedBy asks Nomad whether an allocation still has its claim on a volume.
func (s *scene) isClaimedBy(volume, allocID string) bool {
	s.t.Helper()
	info, _, err := s.API.CSIVolumes().Info(volume, sandbox.QueryOptions(s.Context(), ""))
	harness.Must(s.t, err)
	_, isWriter := info.WriteAllocs[allocID]
	return isWriter
}

// reopen ends a node's drain, and waits for its plugin to return.
func (s *scene) reopen(node string) {
	s.t.Helper()
	s.CancelDrain(node)
	s.awaitHealthyPlugins(len(s.Clients))
}

// pluginRunsOn reads the process table.
func (s *scene) pluginRunsOn(node string) bool {
	s.t.Helper()
	pids, err := s.PIDs()
	harness.Must(s.t, err)
	return slices.ContainsFunc(pids, func(pid int) bool {
		commandLine, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "cmdline"))
		return strings.HasPrefix(string(commandLine), os.Getenv(csiPluginEnv)+"\x00-node\x00"+node+"\x00")
	})
}
