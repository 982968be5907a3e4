package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
)

// ConsulServerName is the name of Consul's one server. Nomad's servers all use it,
// since they register no services.
const ConsulServerName = "consul-server"

// consulAgentName names the Consul agent of a Nomad client. Each has its own,
// because clients that share one deregister each other's services.
func consulAgentName(nomadClient string) string { return "consul-" + nomadClient }

// startConsul starts Consul's server and an agent for each Nomad client, if the options ask for them.
func (c *Cluster) startConsul(ctx context.Context) error {
	if !c.options.Consul {
		return nil
	}
	c.options.Progress.printf("starting Consul %s on 127.0.0.1", c.Consul.Version)
	server, err := c.startConsulAgent(ctx, ConsulServerName, consulServerHCL)
	if err != nil {
		return err
	}
	c.ConsulAddr = server.Addr
	for i := range c.options.Clients {
		if _, err := c.startConsulAgent(ctx, consulAgentName(clientName(i)), consulClientHCL(server)); err != nil {
			return err
		}
	}
	for _, a := range c.ConsulAgents {
		if err := a.awaitInConsulCatalog(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startConsulAgent(ctx context.Context, name, roleHCL string) (*Agent, error) {
	a, err := c.newAgent(ctx, consulProgram, name)
	if err != nil {
		return nil, err
	}
	c.ConsulAgents = append(c.ConsulAgents, a)
	return a, a.configureAndStart(c.consulCommonHCL(a), roleHCL)
}

// awaitInConsulCatalog waits until Consul has a leader, and this agent reaches it and is known to it.
func (a *Agent) awaitInConsulCatalog(ctx context.Context) error {
	return a.await(ctx, "to join Consul's catalog", func() (bool, error) {
		var entry *struct{} // Consul answers null for a node that it does not know.
		err := a.ReadConsul(ctx, "/v1/catalog/node/"+a.Name, &entry)
		return entry != nil, err
	})
}

// consulHTTPClient keeps no connections, so that a cluster has none to close.
var consulHTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// ReadConsul decodes a Consul agent's answer to a GET of a path such as "/v1/health/state/critical".
func (a *Agent) ReadConsul(ctx context.Context, path string, result any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.Addr+path, nil)
	if err != nil {
		return err
	}
	response, err := consulHTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s answered %s with %s: %s", a.Name, path, response.Status, body)
	}
	return json.NewDecoder(response.Body).Decode(result)
}

// consulCommonHCL keeps a Consul agent on loopback and on its reserved ports. A port
// of -1 turns off a listener that would otherwise take its default.
func (c *Cluster) consulCommonHCL(a *Agent) string {
	// Consul 1.14 added this listener, and earlier versions reject the setting.
	grpcTLSPort := ""
	if c.Consul.isAtLeast("1.14") {
		grpcTLSPort = "grpc_tls = -1"
	}
	return fmt.Sprintf(`node_name  = %q
datacenter = "dc1"
data_dir   = %q

bind_addr            = "127.0.0.1"
client_addr          = "127.0.0.1"
advertise_addr       = "127.0.0.1"
disable_update_check = true
ports {
  http     = %d
  server   = %d
  serf_lan = %d
  serf_wan = -1
  dns      = -1
  https    = -1
  grpc     = -1
  %s
}
`, a.Name, a.DataDir, a.ports.http, a.ports.rpc, a.ports.serf, grpcTLSPort)
}

// The lowest raft_multiplier makes the election five times quicker than by default.
const consulServerHCL = `server    = true
bootstrap = true
performance { raft_multiplier = 1 }
`

func consulClientHCL(server *Agent) string {
	return fmt.Sprintf(`retry_join     = [%q]
retry_interval = "250ms"
`, loopbackAddr(server.ports.serf))
}

// consulAddressHCL is the part of a Nomad agent's consul block that names its Consul
// agent.
//
// Nomad always calls Consul, by default at 127.0.0.1:8500, and after a minute it
// deregisters there every Nomad service that it does not know. So a cluster
// without Consul names a socket that does not exist.
func (c *Cluster) consulAddressHCL(nomadAgent *Agent) string {
	if !c.options.Consul {
		return fmt.Sprintf("  address = %q\n", "unix://"+filepath.Join(c.Dir, "no-consul.sock"))
	}
	consul := c.Agent(consulAgentName(nomadAgent.Name))
	if consul == nil {
		consul = c.Agent(ConsulServerName)
	}
	// Consul's gRPC is off. Naming its HTTP port keeps Nomad from the default, 8502.
	return fmt.Sprintf("  address      = %[1]q\n  grpc_address = %[1]q\n", loopbackAddr(consul.ports.http))
}
