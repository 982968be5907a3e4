package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/nomad/api"
)

// Agent is one server or client, of Nomad or of Consul.
type Agent struct {
	Name string
	// Addr is the URL of its HTTP API, and RPCAddr the host and port of its RPC.
	Addr, RPCAddr string
	// NodeID is set for Nomad's clients.
	NodeID  string
	DataDir string
	// API talks to this agent, with the cluster's token. It is nil for Consul's agents.
	API *api.Client

	cluster     *Cluster
	program     *program
	ports       portBlock
	commandLine []string
	launcher    []string // comes before commandLine; see Reboot
	keepsRoot   bool     // only under the build tag stack
	isFrozen    atomic.Bool
}

// newAgent reserves an agent's ports and makes its folder. It does not start it.
func (c *Cluster) newAgent(ctx context.Context, p *program, name string) (*Agent, error) {
	ports, err := reservePorts(ctx)
	if err != nil {
		return nil, err
	}
	c.portReservations = append(c.portReservations, ports.reservation)
	a := &Agent{
		Name:    name,
		Addr:    "http://" + loopbackAddr(ports.http),
		RPCAddr: loopbackAddr(ports.rpc),
		// Nomad makes more folders beside its data folder, so that is one level down.
		DataDir: filepath.Join(c.path(name), "data"),
		cluster: c,
		program: p,
		ports:   ports,
	}
	return a, makeAgentDir(c.path(name))
}

func (c *Cluster) newNomadAgent(ctx context.Context, name string) (*Agent, error) {
	a, err := c.newAgent(ctx, nomadProgram, name)
	if err != nil {
		return nil, err
	}
	if c.TLS != nil {
		a.Addr = "https://" + loopbackAddr(a.ports.http)
	}
	a.API, err = c.newAPIClient(a.Addr, c.Token)
	return a, err
}

// configureAndStart writes each text that is not empty to a configuration file,
// and starts the agent for the first time.
func (a *Agent) configureAndStart(hclFiles ...string) error {
	binary := a.cluster.Nomad
	configFlag := "-config="
	if a.program == consulProgram {
		binary = a.cluster.Consul
		configFlag = "-config-file="
	}
	a.commandLine = []string{binary.Path, "agent"}
	for i, hcl := range hclFiles {
		if hcl == "" {
			continue
		}
		path := a.cluster.path(fmt.Sprintf("%s-%d.hcl", a.Name, i))
		if err := writeAgentFile(path, []byte(hcl)); err != nil {
			return err
		}
		a.commandLine = append(a.commandLine, configFlag+path)
	}
	return a.start()
}

func (a *Agent) start() error {
	c := a.cluster
	// Tasks inherit this environment. It holds nothing of the caller's, such as a token.
	env := []string{
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:" + os.Getenv("PATH"),
		"HOME=" + c.path("tmp"),
		"TMPDIR=" + c.path("tmp"),
		"SHARED=" + c.SharedDir,
		// A Nomad built without cgo falls back on this for a user who is not in /etc/passwd.
		"USER=sandbox",
	}
	if a.program == nomadProgram && !slices.Contains(c.Servers, a) {
		// A client starts Nomad's binary twice for each task. With these settings a
		// start takes a third less CPU, and no more memory.
		env = append(env, "GOMAXPROCS=1", "GOGC=400")
	}
	request := supervisorRequest{Op: opStart, Agent: a.Name, Args: slices.Concat(a.launcher, a.commandLine), Env: env, LogPath: a.logPath()}
	request.KeepsRoot = a.keepsRoot
	if _, err := c.supervisor.call(request); err != nil {
		return fmt.Errorf("cannot start %s: %w", a.Name, err)
	}
	return nil
}

// signal has the supervisor send the agent the signal that op stands for.
func (a *Agent) signal(op supervisorOp) error {
	_, err := a.cluster.supervisor.call(supervisorRequest{Op: op, Agent: a.Name})
	return err
}

// PID is the agent's process ID, or 0 when it is not running.
func (a *Agent) PID() int {
	pids, err := a.cluster.supervisor.call(supervisorRequest{Op: opGetPID, Agent: a.Name})
	if err != nil {
		return 0
	}
	return pids[0]
}

func (a *Agent) isRunning() bool { return a.PID() != 0 }

// Kill ends the agent as a crash would. A client's tasks run on.
func (a *Agent) Kill(ctx context.Context) error {
	if err := a.signal(opKill); err != nil {
		return err
	}
	a.isFrozen.Store(false)
	return Await(ctx, a.Name+" to end", func() (bool, error) { return !a.isRunning(), nil })
}

// Restart kills the agent if it runs, starts it on the same data and ports, and
// returns once its HTTP port answers.
func (a *Agent) Restart(ctx context.Context) error {
	if a.isRunning() {
		if err := a.Kill(ctx); err != nil {
			return err
		}
	}
	if err := a.start(); err != nil {
		return err
	}
	return a.await(ctx, "to answer", func() (bool, error) {
		err := a.ping(ctx)
		return err == nil, err
	})
}

// ping returns nil if the agent answers over HTTP. A refusal by Nomad is an answer.
func (a *Agent) ping(ctx context.Context) error {
	if a.program == consulProgram {
		return a.ReadConsul(ctx, "/v1/agent/self", &struct{}{})
	}
	var regions []string
	_, err := a.API.Raw().Query("/v1/regions", &regions, QueryOptions(ctx, ""))
	if errors.As(err, new(api.UnexpectedResponseError)) {
		return nil
	}
	return err
}

// Freeze suspends the agent. Its connections stay open and carry nothing.
func (a *Agent) Freeze() error {
	a.isFrozen.Store(true)
	return a.signal(opFreeze)
}

// Thaw resumes a frozen agent.
func (a *Agent) Thaw() error {
	a.isFrozen.Store(false)
	return a.signal(opThaw)
}

func (a *Agent) logPath() string { return a.cluster.path(a.Name + ".log") }

// LogTail returns the last lines that the agent wrote.
func (a *Agent) LogTail(lines int) string {
	text, err := os.ReadFile(a.logPath())
	if err != nil {
		return err.Error()
	}
	return lastLines(text, lines)
}

// await is Await, except that it gives up as soon as the agent has exited.
func (a *Agent) await(ctx context.Context, what string, condition func() (bool, error)) error {
	hasExited := false
	err := Await(ctx, a.Name+" "+what, func() (bool, error) {
		hasExited = !a.isRunning()
		if hasExited {
			return true, nil
		}
		return condition()
	})
	if hasExited {
		return fmt.Errorf("agent %s exited: %s", a.Name, a.LogTail(5))
	}
	return err
}

// leaderAddr returns the RPC address of the Nomad server that this one takes for the leader, or "".
func (a *Agent) leaderAddr(ctx context.Context) (string, error) {
	// A stale read answers at once. Any other is held for 5 s while there is no leader.
	query := QueryOptions(ctx, "")
	query.AllowStale = true
	var addr string
	_, err := a.API.Raw().Query("/v1/status/leader", &addr, query)
	return addr, err
}
