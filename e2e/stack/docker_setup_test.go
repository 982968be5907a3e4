//go:build stack

package stack_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// idleContainerScript traps its signal, which the first process of a container would otherwise ignore.
const idleContainerScript = `trap "exit 0" TERM INT; sleep 86400 & wait`

// docker is a dockerd that all the scene's clients share, and its registry.
type docker struct {
	*daemon
	registry *registry
	// image has a shell, and is in the registry.
	image string
}

// startDocker starts containerd, a dockerd without any networking of its own, a
// registry, and clients that have the docker driver.
func (s *scene) startDocker(clients int) *docker {
	s.t.Helper()
	d := &docker{registry: &registry{}}
	d.registry.start(s.t)
	s.t.Cleanup(d.registry.stop)
	d.image = d.registry.push(s.t, shellRepository, "1")

	// The opt plugin would write to the host's /opt.
	containerdConfig := s.writeFile("containerd.toml", fmt.Sprintf(`version = 2
root = "%[1]s/containerd"
state = "%[1]s/containerd-state"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
[grpc]
address = "%[1]s/containerd.sock"
`, s.Dir))
	s.startDaemon("containerd", "test -S "+s.Dir+"/containerd.sock", programPath("containerd"), "--config", containerdConfig)

	socket := "unix://" + s.Dir + "/docker.sock"
	s.env = append(s.env, "DOCKER_HOST="+socket)
	// Without deprecated-key-path, Docker 20.10 writes to the host's /etc/docker.
	dockerConfig := s.writeFile("docker.json", fmt.Sprintf(`{"deprecated-key-path": "%s/docker-key.json"}`, s.Dir))
	d.daemon = s.startDaemon("dockerd", "docker ps", programPath("dockerd"),
		"--config-file", dockerConfig, "--host", socket, "--group", "root", "--containerd", s.Dir+"/containerd.sock",
		"--data-root", s.Dir+"/docker", "--exec-root", s.Dir+"/docker-exec", "--pidfile", s.Dir+"/docker.pid",
		"--storage-driver", "vfs", "--bridge", "none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")

	// A client would take the containers of another for dangling ones.
	s.addClients(clients, fmt.Sprintf(`client {
  options = { "driver.allowlist" = "docker,raw_exec" }
}
plugin "docker" {
  config {
    endpoint = %q
    gc {
      image = false
      dangling_containers { enabled = false }
    }
  }
}`, socket))
	for _, client := range s.Clients {
		s.awaitDockerDriver(client.Name, true)
	}
	return d
}

func (s *scene) awaitDockerDriver(node string, isHealthy bool) {
	s.t.Helper()
	s.AwaitNode(node, fmt.Sprint("the docker driver's health to be ", isHealthy), func(n *api.Node) bool {
		driver := n.Drivers["docker"]
		return driver != nil && driver.Healthy == isHealthy
	})
}

// inContainer makes each task of a job run its script in a container of the image.
func inContainer(image string, job sandbox.Job) sandbox.Job {
	job.Script = cmp.Or(job.Script, idleContainerScript)
	edit := job.Edit
	job.Edit = func(j *api.Job) {
		for _, task := range j.TaskGroups[0].Tasks {
			task.Driver = "docker"
			task.SetConfig("image", image).SetConfig("network_mode", "host")
		}
		if edit != nil {
			edit(j)
		}
	}
	return job
}

// containerPID asks Docker for the first process of an allocation's task "main".
func (s *scene) containerPID(allocID string) string {
	s.t.Helper()
	pid := s.shell("docker inspect --format '{{.State.Pid}}' main-" + allocID)
	if !isAlive(pid) {
		s.t.Fatalf("the container of %s does not run: its process is %s", allocID, pid)
	}
	return pid
}

// isAlive reads the process table. A zombie has no command line.
func isAlive(pid string) bool {
	commandLine, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline"))
	return len(commandLine) > 0
}

// runningContainers lists the names that Docker gives.
func (s *scene) runningContainers() []string {
	s.t.Helper()
	return strings.Fields(s.shell("docker ps --format '{{.Names}}'"))
}
