package sandbox

import "fmt"

// Options shape a cluster. The zero value is one server, s1, with two clients, c1 and c2.
type Options struct {
	// Servers is how many servers there are, named s1, s2 and so on. The default is 1.
	Servers int
	// Clients are named c1, c2 and so on. Nil means two; DefaultClients(0) means none.
	Clients []Client
	// ACL turns access control on. Cluster.Token is then a management token.
	ACL bool
	// TLS turns mutual TLS on, under a new private CA. See Cluster.TLS.
	TLS bool
	// Consul adds a Consul server, and a Consul agent for each client. They have neither
	// ACLs nor TLS. See Cluster.ConsulAddr.
	Consul bool
	// Region defaults to "global".
	Region string
	// FederateWith is a cluster of another region for the servers to join. Neither may have ACLs or TLS.
	FederateWith *Cluster
	// ServerHCL and ClientHCL are whole configuration files, which Nomad merges
	// over the sandbox's own.
	ServerHCL, ClientHCL []string

	NomadSource Source
	// ConsulSource is used only with Consul.
	ConsulSource Source
	Progress     Progress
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

// DefaultClients returns n default clients.
func DefaultClients(n int) []Client { return make([]Client, n) }

// Files for Options.ServerHCL.
const (
	// QuickHeartbeatsHCL makes the servers mark a silent node as down in about 5 s instead of 30.
	QuickHeartbeatsHCL = `server {
  min_heartbeat_ttl      = "1s"
  heartbeat_grace        = "4s"
  failover_heartbeat_ttl = "15s"
}`
	// NoEventStreamHCL makes the servers refuse /v1/event/stream.
	NoEventStreamHCL = `server { enable_event_broker = false }`
)

// ReportUsageHCL is a file for a client. Without it, Nomad 1.11 does not measure tasks.
const ReportUsageHCL = `telemetry { publish_allocation_metrics = true }`

// EventBufferHCL is a file for Options.ServerHCL that keeps only n entries for the event stream.
func EventBufferHCL(n int) string { return fmt.Sprintf("server { event_buffer_size = %d }", n) }
