// Package sandbox runs real, throwaway Nomad clusters on loopback and stages
// incidents on them, for the demo, the tests and the benchmarks.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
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
	TLS              *TLSFiles
	Servers, Clients []*Agent
	// Nomad is the agents' binary. It is alone in its folder, which can go on PATH.
	Nomad Binary
	// Dir holds everything. SharedDir is a folder in it that every task can
	// write to, as $SHARED.
	Dir, SharedDir string

	options Options
	keeper  *keeper
	close   func() error
	claims  []io.Closer

	mu          sync.Mutex
	connections []*api.Client
}

// Start returns a cluster whose servers have a leader and whose clients are
// ready for work. The context bounds only the start. After a failure nothing is left.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if err := Supported(); err != nil {
		return nil, err
	}
	bin, err := options.Nomad.Obtain(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	if options.Clients == nil {
		options.Clients = Clients(2)
	}
	c := &Cluster{Region: cmp.Or(options.Region, "global"), Nomad: bin, options: options}
	c.close = sync.OnceValue(c.tearDown)
	for _, step := range []func(context.Context) error{c.prepare, c.startServers, c.startClients} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot start a Nomad cluster: %w", err), c.Close())
		}
	}
	return c, nil
}

func (c *Cluster) prepare(context.Context) (err error) {
	if c.Dir, err = makeFolder(c.Nomad.Path); err != nil {
		return err
	}
	if c.keeper, err = startKeeper(c.Dir); err != nil {
		return err
	}
	if c.Nomad.Path, err = placeBinary(c.Nomad.Path, c.path("bin")); err != nil {
		return err
	}
	if c.options.TLS {
		err = c.writeCertificates()
	}
	c.SharedDir = c.path("shared")
	return errors.Join(err, mkdir(c.SharedDir), mkdir(c.path("tmp")))
}

func (c *Cluster) startServers(ctx context.Context) error {
	c.options.Progress.say("starting Nomad %s on 127.0.0.1, in %s", c.Nomad.Version, c.Dir)
	for i := range max(c.options.Servers, 1) {
		a, err := c.newAgent(ctx, "s"+strconv.Itoa(i+1))
		if err != nil {
			return err
		}
		c.Servers = append(c.Servers, a)
	}
	c.Addr, c.API = c.Servers[0].Addr, c.Servers[0].API
	for _, a := range c.Servers {
		if err := a.launch(append([]string{c.serverHCL(a)}, c.options.ServerHCL...)...); err != nil {
			return err
		}
	}
	for _, a := range c.Servers {
		if err := a.await(ctx, "to have a leader", func() (bool, error) {
			leader, err := a.leader(ctx)
			return leader != "", err
		}); err != nil {
			return err
		}
	}
	if c.options.ACL {
		if err := c.bootstrapACL(ctx); err != nil {
			return err
		}
	}
	// Until the keyring exists a client cannot register, and it waits 15 s before it tries again.
	return c.Servers[0].await(ctx, "to make its keyring", func() (bool, error) {
		var keys []struct{ KeyID string }
		_, err := c.API.Raw().Query("/v1/operator/keyring/keys", &keys, Query(ctx, ""))
		return len(keys) > 0 || !c.AtLeast("1.4"), err
	})
}

func (c *Cluster) bootstrapACL(ctx context.Context) error {
	return c.Servers[0].await(ctx, "to bootstrap ACLs", func() (bool, error) {
		token, _, err := c.API.ACLTokens().Bootstrap(Write(ctx, ""))
		if err != nil {
			return false, err
		}
		c.Token = token.SecretID
		for _, a := range c.Servers {
			a.API.SetSecretID(c.Token)
		}
		return true, nil
	})
}

func (c *Cluster) startClients(ctx context.Context) error {
	var names []string
	for i, client := range c.options.Clients {
		a, err := c.newAgent(ctx, "c"+strconv.Itoa(i+1))
		if err != nil {
			return err
		}
		a.API.SetSecretID(c.Token)
		c.Clients, names = append(c.Clients, a), append(names, a.Name)
		for _, volume := range client.HostVolumes {
			if err := mkdir(c.volumePath(a, volume)); err != nil {
				return err
			}
		}
		if err := a.launch(slices.Concat([]string{c.clientHCL(a, client)}, c.options.ClientHCL, []string{client.HCL})...); err != nil {
			return err
		}
	}
	if len(names) > 0 {
		c.options.Progress.say("waiting for the clients %s", strings.Join(names, ", "))
	}
	for _, a := range c.Clients {
		if err := a.await(ctx, "to be ready", func() (bool, error) {
			nodes, _, err := c.API.Nodes().List(Query(ctx, ""))
			for _, n := range nodes {
				if driver := n.Drivers["raw_exec"]; n.Name == a.Name && n.Status == api.NodeStatusReady && driver != nil && driver.Healthy {
					a.NodeID = n.ID
				}
			}
			return a.NodeID != "", err
		}); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the agents, their executors and their tasks, and removes the
// folder. The same happens if the owning process dies without calling it.
func (c *Cluster) Close() error { return c.close() }

func (c *Cluster) tearDown() error {
	var err error
	if c.keeper != nil {
		err = c.keeper.close()
	} else {
		err = os.RemoveAll(c.Dir)
	}
	for _, claim := range c.claims {
		_ = claim.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.connections {
		client.Close()
	}
	return err
}

// Env returns the NOMAD_* variables that reach this cluster.
func (c *Cluster) Env() []string {
	env := []string{"NOMAD_ADDR=" + c.Addr}
	if c.Token != "" {
		env = append(env, "NOMAD_TOKEN="+c.Token)
	}
	if c.TLS != nil {
		env = append(env, "NOMAD_CACERT="+c.TLS.CACert, "NOMAD_CLIENT_CERT="+c.TLS.ClientCert, "NOMAD_CLIENT_KEY="+c.TLS.ClientKey)
	}
	return env
}

// APIWithToken returns a client of the first server that uses another token.
func (c *Cluster) APIWithToken(token string) (*api.Client, error) { return c.connect(c.Addr, token) }

// connect leaves out api.DefaultConfig, which would read the owner's NOMAD_* variables.
func (c *Cluster) connect(addr, token string) (*api.Client, error) {
	config := &api.Config{Address: addr, SecretID: token, TLSConfig: &api.TLSConfig{}}
	if c.TLS != nil {
		config.TLSConfig = &api.TLSConfig{CACert: c.TLS.CACert, ClientCert: c.TLS.ClientCert, ClientKey: c.TLS.ClientKey}
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections = append(c.connections, client)
	return client, nil
}

// AtLeast reports whether the agents are of the given version, such as "1.6", or newer.
func (c *Cluster) AtLeast(v string) bool {
	return c.Nomad.Version.GreaterThanOrEqual(version.Must(version.NewVersion(v)))
}

// Agent returns the server or client with that name, or nil.
func (c *Cluster) Agent(name string) *Agent {
	for _, a := range slices.Concat(c.Servers, c.Clients) {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// Processes lists the IDs of the agents and of everything that they started.
func (c *Cluster) Processes() ([]int, error) { return c.keeper.do(order{Verb: verbList}) }

// Leader waits until a server that is neither killed nor frozen says that it leads.
func (c *Cluster) Leader(ctx context.Context) (*Agent, error) {
	var leader *Agent
	err := Await(ctx, "a leader", func() (found bool, err error) {
		for _, a := range c.liveServers() {
			var addr string
			if addr, err = a.leader(ctx); addr == a.RPCAddr {
				leader = a
				return true, nil
			}
		}
		return false, err
	})
	return leader, err
}

func (a *Agent) leader(ctx context.Context) (addr string, err error) {
	// A stale read answers at once. Any other is held for 5 s while there is no leader.
	q := Query(ctx, "")
	q.AllowStale = true
	_, err = a.API.Raw().Query("/v1/status/leader", &addr, q)
	return addr, err
}

func (c *Cluster) liveServers() []*Agent {
	return slices.DeleteFunc(slices.Clone(c.Servers), func(a *Agent) bool { return a.frozen.Load() || a.PID() == 0 })
}

// Live returns a client of a server that is neither killed nor frozen, if there is one.
func (c *Cluster) Live() *api.Client {
	if live := c.liveServers(); len(live) > 0 {
		return live[0].API
	}
	return c.API
}

// Query returns options for a read in a namespace, where "" is the default one.
func Query(ctx context.Context, namespace string) *api.QueryOptions {
	return (&api.QueryOptions{Namespace: namespace}).WithContext(ctx)
}

// Write returns options for a write in a namespace, where "" is the default one.
func Write(ctx context.Context, namespace string) *api.WriteOptions {
	return (&api.WriteOptions{Namespace: namespace}).WithContext(ctx)
}
