package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/nomad/api"
)

// Start returns a cluster whose servers have a leader and whose clients are
// ready for work. The context bounds only the start. After a failure nothing is left.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if err := CheckSupported(); err != nil {
		return nil, err
	}
	if options.Clients == nil {
		options.Clients = DefaultClients(2)
	}
	c := &Cluster{Region: cmp.Or(options.Region, "global"), options: options}
	if err := c.obtainBinaries(ctx); err != nil {
		return nil, err
	}
	c.tearDownOnce = sync.OnceValue(c.tearDown)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a Nomad cluster: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) obtainBinaries(ctx context.Context) error {
	var err error
	c.Nomad, err = c.options.NomadSource.ObtainNomad(ctx, c.options.Progress)
	if err != nil || !c.options.Consul {
		return err
	}
	c.Consul, err = c.options.ConsulSource.ObtainConsul(ctx, c.options.Progress)
	return err
}

func (c *Cluster) start(ctx context.Context) error {
	var err error
	c.Dir, err = makeClusterDir(c.Nomad.Path)
	if err != nil {
		return err
	}
	c.supervisor, err = startSupervisor(c.Dir)
	if err != nil {
		return err
	}
	if err := c.populateDir(); err != nil {
		return err
	}
	// A Nomad client that misses Consul when it starts does not look again for 15 s.
	if err := c.startConsul(ctx); err != nil {
		return err
	}
	if err := c.startServers(ctx); err != nil {
		return err
	}
	return c.startClients(ctx)
}

// populateDir creates the binaries, certificates and folders that all agents share.
func (c *Cluster) populateDir() error {
	if err := c.installBinary(&c.Nomad, nomadProgram); err != nil {
		return err
	}
	if c.options.Consul {
		if err := c.installBinary(&c.Consul, consulProgram); err != nil {
			return err
		}
	}
	if c.options.TLS {
		if err := c.writeCertificates(); err != nil {
			return err
		}
	}
	c.SharedDir = c.path("shared")
	return errors.Join(makeAgentDir(c.SharedDir), makeAgentDir(c.path("tmp")))
}

func serverName(index int) string { return "s" + strconv.Itoa(index+1) }

func clientName(index int) string { return "c" + strconv.Itoa(index+1) }

func (c *Cluster) startServers(ctx context.Context) error {
	c.options.Progress.printf("starting Nomad %s on 127.0.0.1, in %s", c.Nomad.Version, c.Dir)
	// Each server's configuration names the ports of the others, so all are reserved first.
	for i := range max(c.options.Servers, 1) {
		server, err := c.newNomadAgent(ctx, serverName(i))
		if err != nil {
			return err
		}
		c.Servers = append(c.Servers, server)
	}
	c.Addr = c.Servers[0].Addr
	c.API = c.Servers[0].API
	for _, server := range c.Servers {
		hclFiles := append([]string{c.serverHCL(server)}, c.options.ServerHCL...)
		if err := server.configureAndStart(hclFiles...); err != nil {
			return err
		}
	}
	for _, server := range c.Servers {
		if err := server.awaitLeader(ctx); err != nil {
			return err
		}
	}
	if c.options.ACL {
		if err := c.bootstrapACL(ctx); err != nil {
			return err
		}
	}
	return c.awaitKeyring(ctx)
}

func (a *Agent) awaitLeader(ctx context.Context) error {
	return a.await(ctx, "to have a leader", func() (bool, error) {
		leader, err := a.leaderAddr(ctx)
		return leader != "", err
	})
}

func (c *Cluster) bootstrapACL(ctx context.Context) error {
	return c.Servers[0].await(ctx, "to bootstrap ACLs", func() (bool, error) {
		token, _, err := c.API.ACLTokens().Bootstrap(WriteOptions(ctx, ""))
		if err != nil {
			return false, err
		}
		c.Token = token.SecretID
		for _, server := range c.Servers {
			server.API.SetSecretID(c.Token)
		}
		return true, nil
	})
}

// awaitKeyring waits for the keyring that Nomad has since 1.4. Until it exists a
// client cannot register, and the client waits 15 s before it tries again.
func (c *Cluster) awaitKeyring(ctx context.Context) error {
	return c.Servers[0].await(ctx, "to make its keyring", func() (bool, error) {
		var keys []struct{ KeyID string }
		_, err := c.API.Raw().Query("/v1/operator/keyring/keys", &keys, QueryOptions(ctx, ""))
		return len(keys) > 0 || !c.NomadIsAtLeast("1.4"), err
	})
}

func (c *Cluster) startClients(ctx context.Context) error {
	var names []string
	for i, client := range c.options.Clients {
		if err := c.startClient(ctx, clientName(i), client); err != nil {
			return err
		}
		names = append(names, clientName(i))
	}
	if len(names) > 0 {
		c.options.Progress.printf("waiting for the clients %s", strings.Join(names, ", "))
	}
	for _, a := range c.Clients {
		if err := c.awaitClientReady(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startClient(ctx context.Context, name string, client Client) error {
	a, err := c.newNomadAgent(ctx, name)
	if err != nil {
		return err
	}
	c.Clients = append(c.Clients, a)
	for _, volume := range client.HostVolumes {
		if err := makeAgentDir(c.volumePath(a, volume)); err != nil {
			return err
		}
	}
	hclFiles := slices.Concat([]string{c.clientHCL(a, client)}, c.options.ClientHCL, []string{client.HCL})
	return a.configureAndStart(hclFiles...)
}

// awaitClientReady waits until a client can run raw_exec tasks, and sets its NodeID.
func (c *Cluster) awaitClientReady(ctx context.Context, a *Agent) error {
	return a.await(ctx, "to be ready", func() (bool, error) {
		nodes, _, err := c.API.Nodes().List(QueryOptions(ctx, ""))
		for _, node := range nodes {
			driver := node.Drivers["raw_exec"]
			canRunTasks := node.Status == api.NodeStatusReady && driver != nil && driver.Healthy
			if node.Name == a.Name && canRunTasks {
				a.NodeID = node.ID
			}
		}
		return a.NodeID != "", err
	})
}
