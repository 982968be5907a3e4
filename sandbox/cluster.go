// Package sandbox runs real, throwaway Nomad clusters on loopback and stages
// incidents on them, for the demo, the tests and the benchmarks.
package sandbox

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/nomad/api"
)

// Cluster is a running sandbox.
type Cluster struct {
	// Addr is the first server's URL, and API talks to it with Token.
	Addr string
	API  *api.Client
	// Token is a management token, or empty without ACLs.
	Token  string
	Region string
	// TLS is nil without Options.TLS.
	TLS *TLSFiles
	// Servers and Clients are Nomad's.
	Servers, Clients []*Agent
	// Nomad is the agents' binary. Its folder holds only the sandbox's programs, and can go on PATH.
	Nomad Binary
	// Dir holds everything. SharedDir is a folder in it that every task can
	// write to, as $SHARED.
	Dir, SharedDir string

	// ConsulAddr is the URL of the HTTP API of Consul's server. It, ConsulAgents
	// and Consul are empty without Options.Consul.
	ConsulAddr string
	// ConsulAgents is Consul's server, and then the agent of each Nomad client.
	ConsulAgents []*Agent
	Consul       Binary

	options          Options
	supervisor       *supervisorClient
	tearDownOnce     func() error
	portReservations []io.Closer

	mu         sync.Mutex
	apiClients []*api.Client
}

// Close ends the agents, their executors and their tasks, and removes the
// folder. The same happens if this process dies without calling it.
func (c *Cluster) Close() error { return c.tearDownOnce() }

func (c *Cluster) tearDown() error {
	var err error
	if c.supervisor != nil {
		err = c.supervisor.close()
	} else {
		err = os.RemoveAll(c.Dir)
	}
	for _, reservation := range c.portReservations {
		_ = reservation.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.apiClients {
		client.Close()
	}
	return err
}

// Env returns the NOMAD_* and CONSUL_* variables that reach this cluster.
func (c *Cluster) Env() []string {
	env := []string{"NOMAD_ADDR=" + c.Addr}
	if c.Token != "" {
		env = append(env, "NOMAD_TOKEN="+c.Token)
	}
	if c.TLS != nil {
		env = append(env,
			"NOMAD_CACERT="+c.TLS.CACert,
			"NOMAD_CLIENT_CERT="+c.TLS.ClientCert,
			"NOMAD_CLIENT_KEY="+c.TLS.ClientKey,
		)
	}
	if c.ConsulAddr != "" {
		env = append(env, "CONSUL_HTTP_ADDR="+c.ConsulAddr)
	}
	return env
}

// APIWithToken returns a client of the first server that uses another token.
func (c *Cluster) APIWithToken(token string) (*api.Client, error) {
	return c.newAPIClient(c.Addr, token)
}

// newAPIClient does not use api.DefaultConfig, which would read the caller's NOMAD_* variables.
func (c *Cluster) newAPIClient(addr, token string) (*api.Client, error) {
	config := &api.Config{Address: addr, SecretID: token, TLSConfig: &api.TLSConfig{}}
	if c.TLS != nil {
		config.TLSConfig = &api.TLSConfig{
			CACert:     c.TLS.CACert,
			ClientCert: c.TLS.ClientCert,
			ClientKey:  c.TLS.ClientKey,
		}
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apiClients = append(c.apiClients, client)
	return client, nil
}

// NomadIsAtLeast reports whether Nomad is of the given version, such as "1.6", or newer.
func (c *Cluster) NomadIsAtLeast(version string) bool { return c.Nomad.isAtLeast(version) }

// Agents lists Nomad's servers, its clients and Consul's agents.
func (c *Cluster) Agents() []*Agent { return slices.Concat(c.Servers, c.Clients, c.ConsulAgents) }

// Agent returns the agent with that name, or nil.
func (c *Cluster) Agent(name string) *Agent {
	for _, a := range c.Agents() {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// PIDs lists the process IDs of the agents and of everything that they started.
func (c *Cluster) PIDs() ([]int, error) {
	return c.supervisor.call(supervisorRequest{Op: opListPIDs})
}

// Leader waits until a server that is neither killed nor frozen says that it leads.
func (c *Cluster) Leader(ctx context.Context) (*Agent, error) {
	var leader *Agent
	err := Await(ctx, "a leader", func() (bool, error) {
		var lastErr error
		for _, server := range c.liveServers() {
			addr, err := server.leaderAddr(ctx)
			if addr == server.RPCAddr {
				leader = server
				return true, nil
			}
			lastErr = err
		}
		return false, lastErr
	})
	return leader, err
}

func (c *Cluster) liveServers() []*Agent {
	var live []*Agent
	for _, server := range c.Servers {
		if !server.isFrozen.Load() && server.isRunning() {
			live = append(live, server)
		}
	}
	return live
}

// LiveAPI returns a client of a server that is neither killed nor frozen, if there is one.
func (c *Cluster) LiveAPI() *api.Client {
	if live := c.liveServers(); len(live) > 0 {
		return live[0].API
	}
	return c.API
}

// QueryOptions returns options for a read in a namespace, where "" is the default one.
func QueryOptions(ctx context.Context, namespace string) *api.QueryOptions {
	return (&api.QueryOptions{Namespace: namespace}).WithContext(ctx)
}

// WriteOptions returns options for a write in a namespace, where "" is the default one.
func WriteOptions(ctx context.Context, namespace string) *api.WriteOptions {
	return (&api.WriteOptions{Namespace: namespace}).WithContext(ctx)
}
