package cli

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"drover/cluster"
	"drover/config"
	"drover/consul"
	"drover/nomad"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

// clusterPlaceholder marks the flag whose values a shell takes from the config file.
const clusterPlaceholder = "CLUSTER"

// namedCluster is an entry of the config file, as the flags leave it. The connections to
// its regions share one.
type namedCluster struct {
	// Cluster has no source for a token that a flag replaces, or that is withheld.
	config.Cluster
	// withheld says what of the entry a flag's address does not get. It may be empty.
	withheld []string
	tokens   atomic.Pointer[clusterTokens] // nil until they are read
}

type clusterTokens struct{ nomad, consul config.Token }

// clusterSetting is a text that both a flag and a named cluster can set.
type clusterSetting struct {
	flag   string
	field  *string
	inFile string
}

func (c *connection) clusterSettings(entry *config.Cluster) []clusterSetting {
	return []clusterSetting{
		{"address", &c.config.Address, entry.Nomad.Address},
		{"region", &c.config.Region, entry.Region},
		{"namespace", &c.namespace, entry.Namespace},
		{"ca-cert", &c.config.CACert, entry.Nomad.CACert},
		{"ca-path", &c.config.CAPath, entry.Nomad.CAPath},
		{"client-cert", &c.config.ClientCert, entry.Nomad.ClientCert},
		{"client-key", &c.config.ClientKey, entry.Nomad.ClientKey},
		{"tls-server-name", &c.config.TLSServerName, entry.Nomad.TLSServerName},
		{"consul-address", &c.poller.ConsulAddress, entry.Consul.Address},
	}
}

func givenFlags(fs *flag.FlagSet) map[string]bool {
	given := map[string]bool{}
	fs.Visit(func(f *flag.Flag) { given[f.Name] = true })
	return given
}

// useNamedCluster applies -cluster or DROVER_CLUSTER. Without either it opens no file.
func (c *connection) useNamedCluster(fs *flag.FlagSet) error {
	c.isReadOnlyEverywhere = c.config.ReadOnly
	if c.clusterName == "" {
		return nil
	}
	if isBlank(c.clusterName) {
		return usagef("DROVER_CLUSTER is blank; give it a value, or unset it")
	}
	entry, err := findCluster(strings.TrimSpace(c.clusterName))
	if err != nil {
		return err
	}
	given := givenFlags(fs)
	c.applyCluster(entry, given)
	return c.withholdFromOtherAddresses(given)
}

// findCluster reads one entry of the config file.
func findCluster(name string) (config.Cluster, error) {
	file, err := config.Load()
	if err != nil {
		return config.Cluster{}, usageError{err}
	}
	entry, err := file.Find(name)
	if err != nil {
		return entry, usageError{err}
	}
	return entry, nil
}

// applyCluster replaces all that came from the environment, and nothing that a flag gave.
func (c *connection) applyCluster(entry config.Cluster, given map[string]bool) {
	c.named = &namedCluster{Cluster: entry}
	c.config.Name = entry.Name
	c.config.HTTPAuth = ""
	for _, s := range c.clusterSettings(&entry) {
		if !given[s.flag] {
			*s.field = s.inFile
		}
	}
	if given["token"] {
		c.named.Nomad.Token = config.TokenSource{}
	} else {
		c.config.Token = ""
	}
	if !given["tls-skip-verify"] && !given["insecure"] {
		c.config.SkipVerify = entry.Nomad.SkipVerify
	}
	if !given["read-only"] {
		c.config.ReadOnly = c.config.ReadOnly || entry.ReadOnly
	}
}

// withholdFromOtherAddresses keeps the cluster's tokens from an address that is not its
// own. Such an address does not get its name either, since it may be another cluster's.
func (c *connection) withholdFromOtherAddresses(given map[string]bool) error {
	named := c.named
	if c.poller.ConsulAddress != named.Consul.Address && named.Consul.Token.Kind != "" {
		named.Consul.Token = config.TokenSource{}
		named.withheld = append(named.withheld, "-consul-address is not that of cluster "+named.Name+", so it does not get its Consul token")
	}
	if !given["address"] {
		return nil
	}
	asked, err := c.config.URLs()
	if err != nil {
		return usageError{err}
	}
	own, err := c.forCluster(named.Cluster).config.URLs()
	if err != nil || !slices.ContainsFunc(asked, func(url string) bool { return !slices.Contains(own, url) }) {
		return err
	}
	note := "-address is not one of cluster " + named.Name + "'s, so it does not get its name"
	if named.Nomad.Token.Kind != "" {
		note += " or its token; -token gives one"
	}
	named.withheld = append(named.withheld, note)
	named.Nomad.Token = config.TokenSource{}
	c.config.Name = ""
	return nil
}

// withheld is namedCluster.withheld, or nil for a cluster without a name.
func (c *connection) withheld() []string {
	if c.named == nil {
		return nil
	}
	return c.named.withheld
}

// forCluster describes another cluster. It keeps only the flags that are not about one.
func (c *connection) forCluster(entry config.Cluster) *connection {
	other := &connection{config: nomad.Config{ReadOnly: c.isReadOnlyEverywhere, Log: c.config.Log}, poller: c.poller}
	other.applyCluster(entry, nil)
	return other
}

// unconnectedCopy has no client and no terminal, and leaves the debug log to the original.
func (c *connection) unconnectedCopy() *connection {
	clone := *c
	clone.client = nil
	clone.terminal = nil
	clone.debugPath = ""
	clone.debugLog = nil
	return &clone
}

// readTokens completes the settings of a named cluster. It reads its sources only once.
func (c *connection) readTokens(ctx context.Context) error {
	named := c.named
	tokens := named.tokens.Load()
	if tokens == nil {
		tokens = &clusterTokens{}
		var err error
		tokens.nomad, err = named.Nomad.Token.Read(ctx, c.terminal)
		if err == nil {
			tokens.consul, err = named.Consul.Token.Read(ctx, c.terminal)
		}
		if err != nil {
			return &tokenError{clusterName: named.Name, cause: err}
		}
		named.tokens.Store(tokens)
	}
	c.tokens = *tokens
	if named.Nomad.Token.Kind != "" {
		c.config.Token = tokens.nomad.Secret
	}
	c.poller.ConsulSettings = &consul.Settings{
		Token:  tokens.consul.Secret,
		CACert: named.Consul.CACert, CAPath: named.Consul.CAPath,
		ClientCert: named.Consul.ClientCert, ClientKey: named.Consul.ClientKey,
		TLSServerName: named.Consul.TLSServerName, SkipVerify: named.Consul.SkipVerify,
	}
	return nil
}

func (c *connection) hasReadTokens() bool { return c.named != nil && c.named.tokens.Load() != nil }

// forgetTokens has those of a named cluster read again.
func (c *connection) forgetTokens() { c.named.tokens.Store(nil) }

// tokenError is a token of a named cluster that could not be read.
type tokenError struct {
	clusterName string
	cause       error
}

func (e *tokenError) Error() string { return fmt.Sprintf("cluster %s: %v", e.clusterName, e.cause) }

// withIgnores adds what the config file ignores in this cluster.
func (c *connection) withIgnores(options rules.Options) rules.Options {
	if c.named != nil {
		options.Ignore = slices.Concat(options.Ignore, c.named.Ignore)
	}
	return options
}

var tonesOfColours = map[config.Colour]theme.Style{
	config.NoColour: theme.Plain,
	config.Red:      theme.Critical,
	config.Yellow:   theme.Warning,
	config.Green:    theme.Good,
	config.Blue:     theme.Accent,
	config.Magenta:  theme.Neutral,
	config.Grey:     theme.Dim,
}

// label is zero for a cluster without a name.
func (c *connection) label() views.ClusterLabel {
	if c.config.Name == "" {
		return views.ClusterLabel{}
	}
	return views.ClusterLabel{Name: c.config.Name, Region: strings.TrimSpace(c.config.Region), Tone: tonesOfColours[c.named.Colour]}
}

// onCluster ends a sentence with the name, if there is one.
func onCluster(label views.ClusterLabel) string {
	if label.Name == "" {
		return ""
	}
	return ", on cluster " + cluster.Clean(label.String())
}

func suggestClusters() []suggestion {
	file, err := config.Load()
	if err != nil {
		return nil
	}
	return suggestWords(file.Names())
}
