package cli

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/nomad"
)

// commandPrefixes sets each variable in which the shell differs from this connection,
// so that a printed command can be pasted. It never holds the token or a password.
// Variables are used and not flags, because only they can undo what the shell has set.
func (c *connection) commandPrefixes() cluster.CommandPrefixes {
	shared := assignIfChanged("NOMAD_REGION", c.client.Region()) + assignChanged(c.nomadTLSVariables())
	// The nomad command knows fewer words for yes than drover does.
	if shellSkips, _ := strconv.ParseBool(os.Getenv("NOMAD_SKIP_VERIFY")); shellSkips != c.config.SkipVerify {
		shared += assign("NOMAD_SKIP_VERIFY", strconv.FormatBool(c.config.SkipVerify))
	}

	if c.named != nil {
		return c.namedPrefixes(nomadAddressAssignment(c.client.URL()) + shared)
	}

	// A nomad command names its own namespace.
	prefixes := cluster.CommandPrefixes{
		Nomad:  nomadAddressAssignment(c.client.URL()) + shared,
		Drover: shared + assignIfChanged("NOMAD_NAMESPACE", c.namespace) + assignIfChanged("DROVER_CLUSTER", ""),
	}
	if c.config.Address != os.Getenv("NOMAD_ADDR") {
		prefixes.Drover = assign("NOMAD_ADDR", strings.Join(c.client.URLs(), ",")) + prefixes.Drover
	}
	if !strings.Contains(c.poller.ConsulAddress, "@") {
		prefixes.Consul = assignIfChanged("CONSUL_HTTP_ADDR", c.poller.ConsulAddress)
		prefixes.Drover += prefixes.Consul
	}
	return prefixes
}

// recordedPrefixes is commandPrefixes for the history in dir. It reads no token and sends
// nothing. If the history may be another cluster's, a command asks for the address.
func (c *connection) recordedPrefixes(dir string) cluster.CommandPrefixes {
	client, err := nomad.New(c.config)
	if err != nil || !isFolderOf(c, dir) {
		address := "NOMAD_ADDR=" + cluster.Placeholder("RECORDED_ADDR", "set it to the address of the recorded cluster") + " "
		return cluster.CommandPrefixes{
			Nomad:  address,
			Drover: address + assignIfChanged("DROVER_CLUSTER", ""),
			Consul: "CONSUL_HTTP_ADDR=" + cluster.Placeholder("RECORDED_CONSUL_ADDR", "set it to the address of the recorded Consul") + " ",
		}
	}
	offline := c.unconnectedCopy()
	offline.client = client
	return offline.commandPrefixes()
}

// nomadAddressAssignment allows for the nomad command taking only one address, written in full.
func nomadAddressAssignment(inUse string) string {
	if u, err := url.Parse(inUse); err == nil && u.Scheme != "unix" && u.Path != "" {
		// The nomad command would drop the prefix, and reach whatever else that host serves.
		return "NOMAD_ADDR=" + cluster.Placeholder("DIRECT_ADDR", "set it to an address without a path") + " "
	}
	shells, err := url.Parse(cmp.Or(os.Getenv("NOMAD_ADDR"), nomad.DefaultAddress))
	if err == nil {
		shells.User = nil
		if strings.TrimSuffix(shells.String(), "/") == inUse {
			return ""
		}
	}
	return assign("NOMAD_ADDR", inUse)
}

// prefixStart matches the start of a command that has a prefix or a cluster, in a sentence.
var prefixStart = regexp.MustCompile(` ((NOMAD|CONSUL)_[A-Z_]+=|DROVER_CLUSTER=|drover -cluster )`)

// splitOutsideCommand splits a sentence where it may be wrapped. From a prefix on it stays
// whole, because a command on a line of its own would be pasted without its prefix.
func splitOutsideCommand(text string) []string {
	command := prefixedCommandIn(text)
	if command == "" {
		return strings.Split(text, " ")
	}
	return append(strings.Split(strings.TrimSuffix(text, " "+command), " "), command)
}

// prefixedCommandIn is the end of a sentence from a prefix on, or empty if it has none.
func prefixedCommandIn(text string) string {
	at := prefixStart.FindStringIndex(text)
	if at == nil {
		return ""
	}
	return text[at[0]+1:]
}

func assignIfChanged(variable, value string) string {
	if os.Getenv(variable) == value {
		return ""
	}
	return assign(variable, value)
}

func assignChanged(variables []variable) string {
	assignments := ""
	for _, v := range variables {
		assignments += assignIfChanged(v.name, v.value)
	}
	return assignments
}

func assign(variable, value string) string { return variable + "=" + cluster.ShellQuote(value) + " " }
