package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// commonHCL keeps an agent on loopbackAddr. By default it would look for Consul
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
%s}
acl { enabled = %t }
`, a.Name, c.Region, cmp.Or(datacenter, "dc1"), a.DataDir,
		a.ports.http, a.ports.rpc, a.ports.serf,
		c.consulAddressHCL(a), c.options.ACL)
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
	var peers []string
	for _, server := range c.Servers {
		if server != a {
			peers = append(peers, loopbackAddr(server.ports.serf))
		}
	}
	if other := c.options.FederateWith; other != nil {
		peers = append(peers, loopbackAddr(other.Servers[0].ports.serf))
	}
	serverJoin := ""
	if len(peers) > 0 {
		serverJoin = fmt.Sprintf(`server_join {
    retry_join     = %s
    retry_interval = "250ms"
  }`, hclList(peers))
	}
	return c.commonHCL(a, "") + fmt.Sprintf(`server {
  enabled          = true
  bootstrap_expect = %d
  %s
}
`, len(c.Servers), serverJoin)
}

// fingerprintDenylist names the fingerprinters that would probe cloud metadata addresses,
// Vault, and a Consul that is not the sandbox's own.
func (c *Cluster) fingerprintDenylist() string {
	const clouds = "env_aws,env_gce,env_azure,env_digitalocean"
	if c.options.Consul {
		return clouds + ",vault"
	}
	return clouds + ",consul,vault"
}

// clientHCL sets the GC thresholds so that a full host disk does not evict allocations.
func (c *Cluster) clientHCL(a *Agent, client Client) string {
	var servers []string
	for _, server := range c.Servers {
		servers = append(servers, server.RPCAddr)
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
    "fingerprint.denylist" = %q
    "driver.allowlist"     = "raw_exec"
  }
%s}
plugin "raw_exec" {
  config { enabled = true }
}
`, hclList(servers), loopbackInterface(), client.Class,
		cmp.Or(client.CPU, 4000), cmp.Or(client.MemoryMB, 4096),
		c.fingerprintDenylist(), c.optionalClientHCL(a, client))
}

// optionalClientHCL is the part of the client block that holds its node pool, meta and host volumes.
func (c *Cluster) optionalClientHCL(a *Agent, client Client) string {
	var hcl strings.Builder
	if client.NodePool != "" {
		fmt.Fprintf(&hcl, "  node_pool = %q\n", client.NodePool)
	}
	hcl.WriteString("  meta {\n")
	for _, key := range slices.Sorted(maps.Keys(client.Meta)) {
		fmt.Fprintf(&hcl, "    %q = %q\n", key, client.Meta[key])
	}
	hcl.WriteString("  }\n")
	for _, name := range client.HostVolumes {
		fmt.Fprintf(&hcl, "  host_volume %q { path = %q }\n", name, c.volumePath(a, name))
	}
	return hcl.String()
}

func (c *Cluster) volumePath(a *Agent, name string) string { return c.path(a.Name + "-volume-" + name) }

func hclList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
