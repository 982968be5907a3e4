package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Options shape a cluster. The zero value is one server, s1, with two clients, c1 and c2.
type Options struct {
	// Servers is how many servers there are, named s1, s2 and so on. The default is 1.
	Servers int
	// Clients are named c1, c2 and so on. Nil means two; Clients(0) means none.
	Clients []Client
	// ACL turns access control on. Cluster.Token is then a management token.
	ACL bool
	// TLS turns mutual TLS on, under a new private CA. See Cluster.TLS.
	TLS bool
	// Region defaults to "global".
	Region string
	// ServerHCL and ClientHCL are whole configuration files, which Nomad merges
	// over the sandbox's own.
	ServerHCL, ClientHCL []string

	Nomad    Source
	Progress Progress
}

// Client describes one client agent. The zero value has 4096 MB and 4000 MHz in dc1.
type Client struct {
	MemoryMB, CPU int
	Datacenter    string
	// NodePool needs Nomad 1.6.
	NodePool string
	Class    string
	Meta     map[string]string
	// HostVolumes names volumes, each of which gets an empty folder.
	HostVolumes []string
	// HCL is one more configuration file, for this client alone.
	HCL string
}

// Clients returns n default clients.
func Clients(n int) []Client { return make([]Client, n) }

// Files for Options.ServerHCL.
const (
	// QuickHeartbeats has a silent node called down in about 5 s instead of 30.
	QuickHeartbeats = `server {
  min_heartbeat_ttl      = "1s"
  heartbeat_grace        = "4s"
  failover_heartbeat_ttl = "15s"
}`
	// NoEventStream makes the servers refuse /v1/event/stream.
	NoEventStream = `server { enable_event_broker = false }`
)

// ReportUsage is a file for a client. Without it, Nomad 1.11 does not measure tasks.
const ReportUsage = `telemetry { publish_allocation_metrics = true }`

// EventBuffer is a file for Options.ServerHCL that keeps only n entries for the event stream.
func EventBuffer(n int) string { return fmt.Sprintf("server { event_buffer_size = %d }", n) }

// commonHCL keeps an agent on loopback. By default it would look for Consul
// and ask HashiCorp about updates.
func (c *Cluster) commonHCL(a *Agent, datacenter string) string {
	hcl := fmt.Sprintf(`name       = %q
region     = %q
datacenter = %q
data_dir   = %q

bind_addr            = "127.0.0.1"
disable_update_check = true
ports {
  http = %d
  rpc  = %d
  serf = %d
}
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
acl { enabled = %t }
`, a.Name, c.Region, cmp.Or(datacenter, "dc1"), a.DataDir, a.ports.http, a.ports.rpc, a.ports.serf, c.options.ACL)
	if c.TLS == nil {
		return hcl
	}
	return hcl + fmt.Sprintf(`tls {
  http                   = true
  rpc                    = true
  verify_server_hostname = true
  verify_https_client    = true
  ca_file                = %q
  cert_file              = %q
  key_file               = %q
}
`, c.TLS.CACert, c.path("agent.pem"), c.path("agent-key.pem"))
}

func (c *Cluster) serverHCL(a *Agent) string {
	join := ""
	if len(c.Servers) > 1 {
		var peers []string
		for _, s := range c.Servers {
			if s != a {
				peers = append(peers, loopback(s.ports.serf))
			}
		}
		join = fmt.Sprintf("server_join {\n    retry_join     = %s\n    retry_interval = \"250ms\"\n  }", hclList(peers))
	}
	return c.commonHCL(a, "") + fmt.Sprintf(`server {
  enabled          = true
  bootstrap_expect = %d
  %s
}
`, len(c.Servers), join)
}

// clientHCL denies the fingerprinters that would probe cloud metadata addresses,
// Consul and Vault. The GC thresholds keep a full host disk from evicting allocations.
func (c *Cluster) clientHCL(a *Agent, client Client) string {
	var servers []string
	for _, s := range c.Servers {
		servers = append(servers, s.RPCAddr)
	}
	var more strings.Builder
	if client.NodePool != "" {
		fmt.Fprintf(&more, "  node_pool = %q\n", client.NodePool)
	}
	more.WriteString("  meta {\n")
	for _, key := range slices.Sorted(maps.Keys(client.Meta)) {
		fmt.Fprintf(&more, "    %q = %q\n", key, client.Meta[key])
	}
	more.WriteString("  }\n")
	for _, name := range client.HostVolumes {
		fmt.Fprintf(&more, "  host_volume %q { path = %q }\n", name, c.volumePath(a, name))
	}
	return c.commonHCL(a, client.Datacenter) + fmt.Sprintf(`client {
  enabled                  = true
  servers                  = %s
  network_interface        = %q
  node_class               = %q
  cpu_total_compute        = %d
  memory_total_mb          = %d
  max_kill_timeout         = "1h"
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }
%s}
plugin "raw_exec" {
  config { enabled = true }
}
`, hclList(servers), loopbackInterface(), client.Class, cmp.Or(client.CPU, 4000), cmp.Or(client.MemoryMB, 4096), &more)
}

func (c *Cluster) volumePath(a *Agent, name string) string { return c.path(a.Name + "-volume-" + name) }

func hclList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
