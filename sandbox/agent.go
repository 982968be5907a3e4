package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/hashicorp/nomad/api"
)

// Agent is one Nomad server or client.
type Agent struct {
	Name string
	// Addr is the URL of its HTTP API, and RPCAddr the host and port of its RPC.
	Addr, RPCAddr string
	// NodeID is set for clients.
	NodeID  string
	DataDir string
	// API talks to this agent, with the cluster's token.
	API *api.Client

	cluster *Cluster
	ports   ports
	args    []string
	frozen  atomic.Bool
}

func (c *Cluster) newAgent(ctx context.Context, name string) (*Agent, error) {
	p, err := claimPorts(ctx)
	if err != nil {
		return nil, err
	}
	c.claims = append(c.claims, p.claim)
	scheme := "http://"
	if c.TLS != nil {
		scheme = "https://"
	}
	a := &Agent{Name: name, Addr: scheme + loopback(p.http), RPCAddr: loopback(p.rpc), DataDir: filepath.Join(c.path(name), "data"), cluster: c, ports: p}
	if a.API, err = c.connect(a.Addr, ""); err != nil {
		return nil, err
	}
	// Nomad makes more folders beside its data folder.
	return a, mkdir(c.path(name))
}

// launch writes the agent's configuration files and starts it for the first time.
func (a *Agent) launch(files ...string) error {
	a.args = []string{a.cluster.Nomad.Path, "agent"}
	for i, hcl := range files {
		if hcl == "" {
			continue
		}
		path := a.cluster.path(a.Name + "-" + strconv.Itoa(i) + ".hcl")
		if err := writeFile(path, []byte(hcl)); err != nil {
			return err
		}
		a.args = append(a.args, "-config="+path)
	}
	return a.start()
}

func (a *Agent) start() error {
	c := a.cluster
	// Tasks inherit this environment. It holds nothing of the owner's, such as a token.
	env := []string{
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:" + os.Getenv("PATH"),
		"HOME=" + c.path("tmp"), "TMPDIR=" + c.path("tmp"), "SHARED=" + c.SharedDir,
		// A Nomad built without cgo falls back on this for a user who is not in /etc/passwd.
		"USER=sandbox",
	}
	if _, err := c.keeper.do(order{Verb: verbStart, Agent: a.Name, Args: a.args, Env: env, Log: a.logPath()}); err != nil {
		return fmt.Errorf("cannot start %s: %w", a.Name, err)
	}
	return nil
}

func (a *Agent) tell(v verb) error {
	_, err := a.cluster.keeper.do(order{Verb: v, Agent: a.Name})
	return err
}

// PID is the agent's process ID, or 0 when it is not running.
func (a *Agent) PID() int {
	pids, err := a.cluster.keeper.do(order{Verb: verbProbe, Agent: a.Name})
	if err != nil {
		return 0
	}
	return pids[0]
}

// Kill ends the agent as a crash would. A client's tasks run on.
func (a *Agent) Kill(ctx context.Context) error {
	if err := a.tell(verbKill); err != nil {
		return err
	}
	a.frozen.Store(false)
	return Await(ctx, a.Name+" to end", func() (bool, error) { return a.PID() == 0, nil })
}

// Restart kills the agent if it runs, starts it on the same data and ports, and
// returns once its HTTP port answers.
func (a *Agent) Restart(ctx context.Context) error {
	if a.PID() != 0 {
		if err := a.Kill(ctx); err != nil {
			return err
		}
	}
	if err := a.start(); err != nil {
		return err
	}
	return a.await(ctx, "to answer", func() (bool, error) {
		var regions []string
		_, err := a.API.Raw().Query("/v1/regions", &regions, Query(ctx, ""))
		return err == nil || errors.As(err, new(api.UnexpectedResponseError)), err
	})
}

// Freeze suspends the agent. Its connections stay open and say nothing.
func (a *Agent) Freeze() error {
	a.frozen.Store(true)
	return a.tell(verbFreeze)
}

// Thaw lets a frozen agent go on.
func (a *Agent) Thaw() error {
	a.frozen.Store(false)
	return a.tell(verbThaw)
}

func (a *Agent) logPath() string { return a.cluster.path(a.Name + ".log") }

// Log returns the last lines that the agent wrote.
func (a *Agent) Log(lines int) string {
	text, err := os.ReadFile(a.logPath())
	if err != nil {
		return err.Error()
	}
	return lastLines(text, lines)
}

// await is Await, except that it gives up as soon as the agent has exited.
func (a *Agent) await(ctx context.Context, what string, holds func() (bool, error)) error {
	exited := false
	err := Await(ctx, a.Name+" "+what, func() (bool, error) {
		if exited = a.PID() == 0; exited {
			return true, nil
		}
		return holds()
	})
	if exited {
		return fmt.Errorf("agent %s exited: %s", a.Name, a.Log(5))
	}
	return err
}
