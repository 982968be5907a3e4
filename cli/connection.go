package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/actions"
	"drover/config"
	"drover/nomad"
	"drover/poller"
	"drover/watch"
)

// connection is the flags and variables that every command shares with Nomad's
// own tools, and the client that they describe.
type connection struct {
	config    nomad.Config
	namespace string
	debugPath string
	poller    poller.Options

	clusterName string        // of -cluster, as typed
	named       *namedCluster // nil without it
	tokens      clusterTokens // of the named cluster, once connected
	// isReadOnlyEverywhere is -read-only or its variable, whatever the config file says.
	isReadOnlyEverywhere bool
	// whyUnusable makes connect fail. Only completion goes on after a bad -cluster.
	whyUnusable error
	isDemo      bool // it must not lead to a real cluster
	// terminal is where a token command may prompt. It is nil if there is none to use.
	terminal *config.Terminal

	client   *nomad.Client
	debugLog *os.File
}

// define takes the defaults from the environment, so a flag wins over its variable.
func (c *connection) define(fs *flag.FlagSet) {
	stringFlag := func(into *string, name, variable, usage string) {
		fs.StringVar(into, name, "", usage+" ($"+variable+")")
		*into = os.Getenv(variable)
	}
	stringFlag(&c.clusterName, "cluster", "DROVER_CLUSTER", "a `"+clusterPlaceholder+"` of the config file, in place of every NOMAD_* and CONSUL_* variable")
	stringFlag(&c.config.Address, "address", "NOMAD_ADDR", "Nomad's `URL`, or several with commas to fail over between")
	stringFlag(&c.config.Region, "region", "NOMAD_REGION", "the `REGION` to ask about")
	stringFlag(&c.namespace, "namespace", "NOMAD_NAMESPACE", "one `NAMESPACE`; by default, all that the token can read")
	stringFlag(&c.config.Token, "token", "NOMAD_TOKEN", "the ACL token's `SECRET`")
	stringFlag(&c.config.CACert, "ca-cert", "NOMAD_CACERT", "the `FILE` of the CA that signed Nomad's certificate")
	stringFlag(&c.config.CAPath, "ca-path", "NOMAD_CAPATH", "a `FOLDER` of CA certificates")
	stringFlag(&c.config.ClientCert, "client-cert", "NOMAD_CLIENT_CERT", "the `FILE` of the client certificate")
	stringFlag(&c.config.ClientKey, "client-key", "NOMAD_CLIENT_KEY", "the `FILE` of its key")
	stringFlag(&c.config.TLSServerName, "tls-server-name", "NOMAD_TLS_SERVER_NAME", "the `NAME` in Nomad's certificate")
	fs.BoolVar(&c.config.SkipVerify, "tls-skip-verify", false, "do not check Nomad's certificate ($NOMAD_SKIP_VERIFY)")
	fs.BoolVar(&c.config.SkipVerify, "insecure", false, "the same as -tls-skip-verify")
	fs.BoolVar(&c.config.ReadOnly, "read-only", false, "refuse to change anything ($DROVER_READ_ONLY)")
	stringFlag(&c.poller.ConsulAddress, "consul-address", "CONSUL_HTTP_ADDR", "Consul's `URL`, to read the checks that it runs")
	nodeCallsUsage := fmt.Sprintf("ask nodes for checks and usage up to `N` times a second (default %d); 0 for never", poller.DefaultCallsPerSecond)
	fs.Func("node-calls", nodeCallsUsage, c.setNodeCalls)
	fs.StringVar(&c.debugPath, "debug", "", "append a log for a bug report to `FILE`")
	c.config.HTTPAuth = os.Getenv("NOMAD_HTTP_AUTH")
	// A value that is neither a yes nor a no counts as the safer one.
	c.config.SkipVerify = envIsOneOf("NOMAD_SKIP_VERIFY", "1", "t", "true", "yes", "on")
	c.config.ReadOnly = !envIsOneOf("DROVER_READ_ONLY", "", "0", "f", "false", "no", "off")
}

func (c *connection) setNodeCalls(text string) error {
	calls, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return errors.New("give a whole number from 0 to 65535")
	}
	c.poller.CallsPerSecond = int(calls)
	c.poller.NeverCallsNodes = calls == 0
	return nil
}

func envIsOneOf(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(strings.TrimSpace(os.Getenv(name))))
}

// scope is the one namespace that was asked for, or empty for all.
func (c *connection) scope() string {
	if namespace := strings.TrimSpace(c.namespace); namespace != "*" {
		return namespace
	}
	return ""
}

// connect returns the client, which lasts until the command ends. It sends nothing,
// but may run a named cluster's token command.
func (c *connection) connect(ctx context.Context) (*nomad.Client, error) {
	if c.client != nil || c.whyUnusable != nil {
		return c.client, c.whyUnusable
	}
	if err := c.openDebugLog(); err != nil {
		return nil, err
	}
	if err := c.checkVariables(); err != nil {
		return nil, err
	}
	if c.named != nil {
		if err := c.readTokens(ctx); err != nil {
			return nil, err
		}
	}
	client, err := nomad.New(c.config)
	if err != nil {
		return nil, usageError{err}
	}
	c.client = client
	return client, nil
}

// connectWithin is connect, for a command with a -timeout. Zero is none.
func (c *connection) connectWithin(ctx context.Context, timeout time.Duration) (*nomad.Client, error) {
	if timeout == 0 {
		return c.connect(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.connect(ctx)
}

// checkVariables refuses a target that only looks set. An empty variable counts as
// unset, as it does for the nomad command. Blank flags have been refused already.
func (c *connection) checkVariables() error {
	for _, v := range []struct{ name, value string }{
		{"NOMAD_ADDR", c.config.Address}, {"NOMAD_REGION", c.config.Region}, {"NOMAD_NAMESPACE", c.namespace},
	} {
		if v.value != "" && isBlank(v.value) {
			return usagef("%s is blank; give it a value, or unset it", v.name)
		}
	}
	return nil
}

// openDebugLog does nothing without -debug, or a second time.
func (c *connection) openDebugLog() error {
	if c.debugPath == "" || c.debugLog != nil {
		return nil
	}
	file, err := os.OpenFile(c.debugPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return usagef("cannot write the debug log: %v", err)
	}
	c.debugLog = file
	c.config.Log = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c.config.Log.Info(versionLine(), "go", runtime.Version(), "term", os.Getenv("TERM"), "lang", os.Getenv("LANG"),
		"cluster", c.config.Name, "token", c.config.Token != "", "namespace", c.scope(), "read-only", c.config.ReadOnly)
	return nil
}

// watchOptions is what the shared flags ask of the mirror.
func (c *connection) watchOptions() watch.Options {
	return watch.Options{Scope: c.scope(), Prefixes: c.commandPrefixes}
}

// monitorOptions is watchOptions for the commands that show findings.
func (c *connection) monitorOptions(poll bool) watch.Options {
	options := c.watchOptions()
	options.Poll = poll
	options.Poller = poller.New(c.poller)
	return options
}

// executorOptions is what the connection says of how to act.
func (c *connection) executorOptions(mirror *watch.Mirror) actions.Options {
	return actions.Options{
		LatestSnapshot: mirror.Latest,
		ConsulAddress:  c.poller.ConsulAddress,
		ConsulSettings: c.poller.ConsulSettings,
		CommandEnv:     c.commandEnv,
		AuditPath:      actions.DefaultAuditPath(),
	}
}

// pollFlag declares -poll, for the commands that keep watching.
func pollFlag(fs *flag.FlagSet) *bool {
	return fs.Bool("poll", false, "list what changed instead of following the event stream, for thin links")
}

// typedPassword matches the user and password of a URL, as greedily as a password requires.
var typedPassword = regexp.MustCompile(`(://[^/:@\s]*:).*@`)

// redact hides the token and any password in text that may repeat what was typed.
func (c *connection) redact(s string) string {
	for _, arg := range os.Args[1:] {
		if match := typedPassword.FindStringSubmatch(arg); match != nil {
			quoted := strconv.Quote(match[0])
			s = strings.NewReplacer(match[0], match[1]+"[hidden]@", quoted[1:len(quoted)-1], match[1]+"[hidden]@").Replace(s)
		}
	}
	const shortestToken = 6 // anything shorter would also match ordinary words
	if token := strings.TrimSpace(c.config.Token); len(token) >= shortestToken {
		return strings.ReplaceAll(s, token, "[hidden]")
	}
	return s
}

func (c *connection) close() {
	if c.client != nil {
		c.client.Close()
	}
	if c.debugLog != nil {
		if err := c.debugLog.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "drover: cannot write the debug log:", err)
		}
	}
}
