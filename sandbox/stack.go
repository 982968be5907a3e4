//go:build stack

package sandbox

import (
	"context"

	"github.com/hashicorp/hc-install/product"
)

// This file is for e2e/stack alone. What it starts runs as root and changes mounts
// and cgroups, so the caller must be in namespaces of its own.

var vaultProgram = &program{
	title:          "Vault",
	command:        "vault",
	pathEnv:        "DROVER_VAULT",
	versionEnv:     "DROVER_VAULT_VERSION",
	defaultVersion: "1.21.4",
	release:        product.Vault,
}

// ObtainVault finds Vault or fetches it.
func (s Source) ObtainVault(ctx context.Context, progress Progress) (Binary, error) {
	return s.findOrFetch(ctx, vaultProgram, progress)
}

// Daemon is a program other than an agent, such as dockerd, that ends with the cluster.
type Daemon struct{ agent *Agent }

// NewDaemon declares a daemon by the absolute path of its program, and its arguments.
func (c *Cluster) NewDaemon(name string, commandLine ...string) *Daemon {
	return &Daemon{agent: &Agent{Name: name, cluster: c, commandLine: commandLine, keepsRoot: true}}
}

// Start starts the daemon as root, and waits until isReady returns nil.
func (d *Daemon) Start(ctx context.Context, isReady func() error) error {
	if err := d.agent.start(); err != nil {
		return err
	}
	return d.agent.await(ctx, "to be ready", func() (bool, error) {
		err := isReady()
		return err == nil, err
	})
}

// Kill ends the daemon as a crash would. What it started runs on.
func (d *Daemon) Kill(ctx context.Context) error { return d.agent.Kill(ctx) }

// LogTail returns the last lines that the daemon wrote.
func (d *Daemon) LogTail(lines int) string { return d.agent.LogTail(lines) }

// AddRootClients starts n more clients, as root and with one more configuration file,
// and waits until they are ready.
func (c *Cluster) AddRootClients(ctx context.Context, n int, hcl string) error {
	for range n {
		a, err := c.newNomadAgent(ctx, clientName(len(c.Clients)))
		if err != nil {
			return err
		}
		a.keepsRoot = true
		c.Clients = append(c.Clients, a)
		if err := a.configureAndStart(c.clientHCL(a, Client{}), hcl); err != nil {
			return err
		}
	}
	for _, a := range c.Clients {
		if err := c.awaitClientReady(ctx, a); err != nil {
			return err
		}
	}
	return nil
}
