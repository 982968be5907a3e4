package cli

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/config"
)

// variable is one that the nomad or the consul command reads.
type variable struct{ name, value string }

// nomadTLSVariables describe this connection's TLS settings to the nomad command.
func (c *connection) nomadTLSVariables() []variable {
	return []variable{
		{"NOMAD_CACERT", c.config.CACert},
		{"NOMAD_CAPATH", c.config.CAPath},
		{"NOMAD_CLIENT_CERT", c.config.ClientCert},
		{"NOMAD_CLIENT_KEY", c.config.ClientKey},
		{"NOMAD_TLS_SERVER_NAME", c.config.TLSServerName},
	}
}

// consulVariables describe a named cluster's Consul, apart from its token. Those that are
// always empty undo what a shell may have set.
func (c *connection) consulVariables() []variable {
	settings := c.named.Consul
	verify := ""
	if settings.SkipVerify {
		verify = "false"
	}
	return []variable{
		{"CONSUL_HTTP_ADDR", c.poller.ConsulAddress},
		{"CONSUL_CACERT", settings.CACert},
		{"CONSUL_CAPATH", settings.CAPath},
		{"CONSUL_CLIENT_CERT", settings.ClientCert},
		{"CONSUL_CLIENT_KEY", settings.ClientKey},
		{"CONSUL_TLS_SERVER_NAME", settings.TLSServerName},
		{"CONSUL_HTTP_SSL_VERIFY", verify},
		{"CONSUL_HTTP_SSL", ""},
		{"CONSUL_HTTP_AUTH", ""},
		{"CONSUL_HTTP_TOKEN_FILE", ""},
		{"CONSUL_NAMESPACE", ""},
		{"CONSUL_PARTITION", ""},
	}
}

// namedPrefixes is commandPrefixes for a named cluster. The shell's credentials belong to
// another cluster, so they are replaced too, by words that hold no secret.
func (c *connection) namedPrefixes(nomadPrefix string) cluster.CommandPrefixes {
	prefixes := cluster.CommandPrefixes{
		Nomad:       nomadPrefix + c.assignSecret("NOMAD_TOKEN", c.config.Token, c.tokenWord(c.named.Nomad.Token, c.tokens.nomad, "")),
		DroverFlags: "-cluster " + c.named.Name + " " + c.overridingFlags(),
	}
	prefixes.Nomad += c.assignSecret("NOMAD_HTTP_AUTH", c.client.HTTPAuth(), "")
	if c.poller.ConsulAddress == "" || strings.Contains(c.poller.ConsulAddress, "@") {
		prefixes.Consul = "CONSUL_HTTP_ADDR=" + c.placeholder("CONSUL_HTTP_ADDR") + " "
	} else {
		prefixes.Consul = assignChanged(c.consulVariables())
	}
	prefixes.Consul += c.assignSecret("CONSUL_HTTP_TOKEN", c.tokens.consul.Secret, c.tokenWord(c.named.Consul.Token, c.tokens.consul, " -consul"))
	return prefixes
}

// tokenWord has a shell read a token of the config file, which drover need not have read.
// It is empty for any other token.
func (c *connection) tokenWord(source config.TokenSource, token config.Token, flags string) string {
	if source.Kind == "" || token.ShellWord != "" {
		return token.ShellWord
	}
	return "$(drover print-token -cluster " + c.named.Name + flags + ")"
}

// assignSecret asks the operator for a secret that has no shellWord.
func (c *connection) assignSecret(name, secret, shellWord string) string {
	isUnread := secret == "" && shellWord != ""
	switch {
	case os.Getenv(name) == secret && !isUnread:
		return ""
	case shellWord != "":
		return name + "=" + shellWord + " "
	case secret == "":
		return assign(name, "")
	}
	return name + "=" + c.placeholder(name) + " "
}

var notInVariableName = regexp.MustCompile(`[^A-Z0-9]`)

// placeholder has a name for each cluster, so that one's value is not taken for another's.
func (c *connection) placeholder(name string) string {
	suffix := notInVariableName.ReplaceAllString(strings.ToUpper(c.named.Name), "_")
	return cluster.Placeholder(name+"_"+suffix, "set it for cluster "+c.named.Name)
}

// overridingFlags repeats each setting that differs from the config file's.
func (c *connection) overridingFlags() string {
	flags := ""
	for _, s := range c.clusterSettings(&c.named.Cluster) {
		value := *s.field
		if value == s.inFile || s.flag == "consul-address" && strings.Contains(value, "@") {
			continue
		}
		if s.flag == "address" {
			value = strings.Join(c.client.URLs(), ",")
		}
		flags += "-" + s.flag + " " + cluster.ShellQuote(value) + " "
	}
	if c.config.SkipVerify != c.named.Nomad.SkipVerify {
		flags += "-tls-skip-verify=" + strconv.FormatBool(c.config.SkipVerify) + " "
	}
	if c.config.Name == "" && c.config.Token != "" {
		flags += "-token " + c.placeholder("NOMAD_TOKEN") + " "
	}
	return flags
}

// commandEnv is the environment of a roll's command. Under a named cluster, a nomad,
// consul or drover command in it reaches that cluster, and not the shell's.
func (c *connection) commandEnv() []string {
	if c.named == nil {
		return os.Environ()
	}
	variables := slices.Concat(c.nomadTLSVariables(), c.consulVariables(), []variable{
		{"NOMAD_ADDR", c.client.URL()},
		{"NOMAD_REGION", c.client.Region()},
		{"NOMAD_NAMESPACE", c.namespace},
		{"NOMAD_TOKEN", c.config.Token},
		{"NOMAD_HTTP_AUTH", c.client.HTTPAuth()},
		{"CONSUL_HTTP_TOKEN", c.tokens.consul.Secret},
	})
	if c.config.SkipVerify {
		variables = append(variables, variable{"NOMAD_SKIP_VERIFY", "true"})
	}
	// The name alone would undo what a flag has changed.
	if c.overridingFlags() == "" {
		variables = append(variables, variable{"DROVER_CLUSTER", c.named.Name})
	}
	env := envWithoutCluster()
	for _, v := range variables {
		if v.value != "" {
			env = append(env, v.name+"="+v.value)
		}
	}
	return env
}

// envWithoutCluster is the environment, less every variable that describes a cluster.
func envWithoutCluster() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "NOMAD_") || strings.HasPrefix(v, "CONSUL_") || strings.HasPrefix(v, "DROVER_CLUSTER=")
	})
}
