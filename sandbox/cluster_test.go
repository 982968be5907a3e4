//go:build unix

package sandbox_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// footprint is what a cluster must not leave behind.
type footprint struct {
	Dir  string
	PIDs []int
}

func (f footprint) isGone() bool {
	_, err := os.Stat(f.Dir)
	return errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(f.PIDs, func(pid int) bool { return syscall.Kill(pid, 0) == nil })
}

func TestCloseEndsOrphanedAndFrozenProcesses(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	// This task leaves its session, as a daemon does, and suspends its executor.
	wild := sandbox.Job{Name: "wild", Node: "c1", Script: `(setsid sleep 86400 &); sleep 2; kill -STOP $PPID; touch "$SHARED/frozen"; ` + sandbox.IgnoreSignalsScript}
	c.Deploy(wild)
	harness.Await(t, "the executor to freeze", func() bool { _, err := os.Stat(c.SharedDir + "/frozen"); return err == nil })
	before, err := c.PIDs()
	harness.Must(t, err)
	if len(before) < 6 {
		t.Fatalf("three agents and a task with its two helpers should run, but the processes are %v", before)
	}
	c.Kill("c1")
	c.Freeze("c2")

	harness.Must(t, c.Close())

	if left := (footprint{Dir: c.Dir, PIDs: before}); !left.isGone() {
		t.Errorf("something of %v is left", left)
	}
}

// ownerEnv makes the test binary own a cluster until it is killed.
const ownerEnv = "SANDBOX_TEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerEnv) == "" {
		m.Run()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), harness.WaitTimeout)
	defer cancel()
	c, err := sandbox.Start(ctx, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	if err == nil {
		err = c.Deploy(ctx, sandbox.Job{Name: "deaf", Script: sandbox.IgnoreSignalsScript})
	}
	if err != nil {
		panic(err)
	}
	pids, _ := c.PIDs()
	if json.NewEncoder(os.Stdout).Encode(footprint{Dir: c.Dir, PIDs: pids}) == nil {
		<-ctx.Done()
	}
	_ = c.Close()
}

func TestKilledOwnerLeavesNothing(t *testing.T) {
	t.Parallel()
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env = append(os.Environ(), ownerEnv+"=1")
	owner.Stderr = os.Stderr
	out, err := owner.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, owner.Start())
	var f footprint
	harness.Must(t, json.NewDecoder(bufio.NewReader(out)).Decode(&f))
	if len(f.PIDs) < 5 {
		t.Fatalf("two agents and a task with its two helpers should run, but the processes are %v", f.PIDs)
	}

	harness.Must(t, owner.Process.Kill())
	_ = owner.Wait()

	harness.Await(t, "the processes and the folder to go", f.isGone)
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	var dir string
	_, err := sandbox.Start(t.Context(), sandbox.Options{
		ClientHCL: []string{`client { no_such_setting = 1 }`},
		// A cluster without Consul must not look for it.
		ConsulSource: sandbox.Source{Path: "/no/such/consul"},
		Progress: func(step string) {
			if _, after, ok := strings.Cut(step, "127.0.0.1, in "); ok {
				dir = after
			}
		},
	})
	if err == nil || !strings.Contains(err.Error(), "c1") || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("the error should name the agent and the setting: %v", err)
	}
	if dir == "" || !(footprint{Dir: dir}).isGone() {
		t.Errorf("the folder %q is left", dir)
	}
}

func TestThreeServersWithTLSAndACLsSurviveTheirLeader(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Servers: 3, Clients: sandbox.DefaultClients(0), TLS: true, ACL: true, Region: "west"})

	anonymous, err := c.APIWithToken("")
	harness.Must(t, err)
	if _, _, err := anonymous.Jobs().List(nil); err == nil {
		t.Error("a client with no token could list jobs")
	}
	uncertified, err := api.NewClient(&api.Config{Address: c.Addr, SecretID: c.Token, TLSConfig: &api.TLSConfig{CACert: c.TLS.CACert}})
	harness.Must(t, err)
	if _, _, err := uncertified.Jobs().List(nil); err == nil {
		t.Error("a client with no certificate could list jobs")
	}

	first := c.Leader()
	c.Kill(first.Name)
	if c.Leader() == first {
		t.Fatal("a killed server still leads")
	}
	c.Restart(first.Name)
	harness.Await(t, "the restarted server to serve", func() bool {
		regions, err := first.API.Regions().List()
		return err == nil && slices.Equal(regions, []string{"west"})
	})
}

// consulAddressOf asks a Nomad agent where it looks for Consul.
func consulAddressOf(t *testing.T, agent *sandbox.Agent) string {
	t.Helper()
	type consulConfig struct{ Addr string }
	var self struct {
		Config struct {
			Consul  *consulConfig // before Nomad 1.7
			Consuls []consulConfig
		}
	}
	if _, err := agent.API.Raw().Query("/v1/agent/self", &self, nil); err != nil {
		t.Fatal(err)
	}
	if len(self.Config.Consuls) > 0 {
		return self.Config.Consuls[0].Addr
	}
	return self.Config.Consul.Addr
}

func TestClientsAreAsDescribedAndTasksAreTraced(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{
		ServerHCL: []string{sandbox.QuickHeartbeatsHCL, sandbox.EventBufferHCL(10)},
		Clients:   []sandbox.Client{{}, {MemoryMB: 512, Datacenter: "edge", Meta: map[string]string{"drover.ignore": "x", "rack": "7"}, HostVolumes: []string{"data"}}},
	})
	n := c.Node("c2")
	if n.NodeResources.Memory.MemoryMB != 512 || n.Datacenter != "edge" || n.Meta["drover.ignore"] != "x" || n.Meta["rack"] != "7" || n.HostVolumes["data"] == nil {
		t.Errorf("c2 is %+v", n)
	}
	for _, name := range []string{"s1", "c1", "c2"} {
		if address := consulAddressOf(t, c.Agent(name)); !strings.HasPrefix(address, "unix://"+c.Dir) {
			t.Errorf("%s would call a Consul outside the sandbox, at %q", name, address)
		}
	}
	c.Freeze("c2")

	job := sandbox.LifecycleJob("ordered", 0, 100*time.Millisecond)
	c.Deploy(job)
	c.Stop(job)
	var got []string
	harness.Await(t, "the poststop task", func() bool {
		got = nil
		for _, mark := range c.Trace(job.Name) {
			got = append(got, mark.String())
		}
		return slices.Contains(got, "poststop exit")
	})
	got = slices.DeleteFunc(got, func(s string) bool {
		return !strings.HasPrefix(s, "leader") && s != "prestart exit" && s != "poststop start"
	})
	if want := []string{"prestart exit", "leader start", "leader signal", "leader exit", "poststop start"}; !slices.Equal(got, want) {
		t.Errorf("the trace is %q, want %q", got, want)
	}

	c.AwaitNode("c2", "down", func(n *api.Node) bool { return n.Status == api.NodeStatusDown })
	c.Thaw("c2")
	c.AwaitNode("c2", "ready", func(n *api.Node) bool { return n.Status == api.NodeStatusReady })
}

func TestStagingSaysWhyTasksCannotRun(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	// A file stands where the client keeps its allocations.
	harness.Must(t, os.RemoveAll(c.Dir+"/c1/data/alloc"))
	harness.Must(t, os.WriteFile(c.Dir+"/c1/data/alloc", nil, 0o644))

	err := c.Cluster.Stage(c.Context(), sandbox.SlowStop)

	if err == nil || !strings.Contains(err.Error(), "archiver.store[0] failed") || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("the error should give Nomad's reason: %v", err)
	}
}
