package cli

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/nomad"
	"drover/rules"
	"drover/views"
)

const testClusters = `
[clusters.prod]
address = ["http://a:1", "http://b:1"]
token_env = "PROD_TOKEN"
consul_address = "http://consul:1"
consul_token_command = "printenv PROD_CONSUL_TOKEN"
read_only = true

[clusters.dev]
address = "http://ops:hunter2@dev:1"
region = "eu"
`

// connectNamed connects, without sending anything.
func connectNamed(t *testing.T, flags string) *connection {
	t.Helper()
	c := parseNamed(t, flags)
	if _, err := c.connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

// parseNamed takes flags from a shell that is set up for another cluster.
func parseNamed(t *testing.T, flags string) *connection {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "drover"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "drover", "config.toml"), []byte(testClusters), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NOMAD_") || strings.HasPrefix(name, "CONSUL_") || strings.HasPrefix(name, "DROVER_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"XDG_CONFIG_HOME": dir, "PROD_TOKEN": "prod-secret", "PROD_CONSUL_TOKEN": "consul-secret",
		"NOMAD_ADDR": "http://shell:1", "NOMAD_TOKEN": "shell-secret", "NOMAD_SKIP_VERIFY": "1", "CONSUL_HTTP_TOKEN": "shell-secret",
	} {
		t.Setenv(name, value)
	}
	c := &connection{}
	fs := flag.NewFlagSet("", flag.ContinueOnError)
	c.define(fs)
	_, err := parseFlags(fs, strings.Fields(flags))
	if err == nil {
		err = c.useNamedCluster(fs)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCommandsForANamedCluster(t *testing.T) {
	for _, tc := range []struct{ flags, command, want string }{
		{"-cluster prod", "run: drover wait n", "run: drover -cluster prod wait n"},
		{"-cluster prod -region us -namespace * -insecure", "drover check", "drover -cluster prod -region us -namespace '*' -tls-skip-verify=true check"},
		{"-cluster prod -address u:hunter2@x -token t", "drover check",
			`drover -cluster prod -address http://x:4646 -token "${NOMAD_TOKEN_PROD:?set it for cluster prod}" check`},
		{"-cluster prod", "nomad system gc", "NOMAD_ADDR=http://a:1 NOMAD_SKIP_VERIFY=false NOMAD_TOKEN=$PROD_TOKEN nomad system gc"},
		{"-cluster prod -address x:1", "nomad system gc", "NOMAD_ADDR=http://x:1 NOMAD_SKIP_VERIFY=false NOMAD_TOKEN='' nomad system gc"},
		{"-cluster dev", "nomad system gc", "NOMAD_ADDR=http://dev:1 NOMAD_REGION=eu NOMAD_SKIP_VERIFY=false NOMAD_TOKEN='' " +
			`NOMAD_HTTP_AUTH="${NOMAD_HTTP_AUTH_DEV:?set it for cluster dev}" nomad system gc`},
		{"-cluster prod", "consul members", "CONSUL_HTTP_ADDR=http://consul:1 CONSUL_HTTP_TOKEN=$(drover print-token -cluster prod -consul) consul members"},
		{"-cluster dev", "consul members", `CONSUL_HTTP_ADDR="${CONSUL_HTTP_ADDR_DEV:?set it for cluster dev}" CONSUL_HTTP_TOKEN='' consul members`},
	} {
		prefixes := connectNamed(t, tc.flags).commandPrefixes()
		if got := prefixes.Apply(tc.command); got != tc.want || prefixes.Apply(got) != got {
			t.Errorf("%s:\n got %s\nwant %s", tc.flags, got, tc.want)
		}
	}
}

func TestCommandsFromHistoryReachTheRecordedCluster(t *testing.T) {
	const asks = `NOMAD_ADDR="${RECORDED_ADDR:?set it to the address of the recorded cluster}" `
	for _, tc := range []struct{ flags, folder, command, want string }{
		{"-cluster prod", "cluster_prod", "drover restart web", "drover -cluster prod restart web"},
		{"-cluster prod", "cluster_prod", "nomad system gc",
			"NOMAD_ADDR=http://a:1 NOMAD_SKIP_VERIFY=false NOMAD_TOKEN=$(drover print-token -cluster prod) nomad system gc"},
		{"-cluster prod", "cluster_dev@eu", "drover restart web", asks + "drover restart web"},
		{"-address http://other:1", "other_1", "nomad system gc", "NOMAD_ADDR=http://other:1 nomad system gc"},
		{"", "other_1", "nomad system gc", asks + "nomad system gc"},
	} {
		c := parseNamed(t, tc.flags)
		t.Setenv("NOMAD_TOKEN", "")
		if got := c.recordedPrefixes(filepath.Join(t.TempDir(), tc.folder)).Apply(tc.command); got != tc.want {
			t.Errorf("%s, in %s:\n got %s\nwant %s", tc.flags, tc.folder, got, tc.want)
		}
	}
}

func TestTokensGoOnlyToTheClustersOwnAddresses(t *testing.T) {
	for flags, want := range map[string]string{
		"":                               "prod prod-secret consul-secret",
		"-address b:1":                   "prod prod-secret consul-secret",
		"-token given":                   "prod given consul-secret",
		"-address a:1,x:1":               "  consul-secret",
		"-address https://a:1":           "  consul-secret",
		"-address http://a:1/other":      "  consul-secret",
		"-consul-address http://other:1": "prod prod-secret ",
	} {
		c := connectNamed(t, "-cluster prod "+flags)
		if got := c.label().Name + " " + c.config.Token + " " + c.poller.ConsulSettings.Token; got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestARollsCommandIsNotToldANameThatWouldUndoAFlag(t *testing.T) {
	env := connectNamed(t, "-cluster prod -region us").commandEnv()
	all := strings.Join(env, "\n")
	if !slices.Contains(env, "NOMAD_REGION=us") || strings.Contains(all, "DROVER_CLUSTER") || strings.Contains(all, "shell-secret") {
		t.Errorf("got %s", all)
	}
}

func TestASwitchKeepsOnlyTheFlagsThatAreNotAboutOneCluster(t *testing.T) {
	for _, tc := range []struct {
		flags, to  string
		isReadOnly bool
	}{
		{"-cluster prod", "dev", false},
		{"-cluster prod -read-only", "dev", true},
		{"-cluster dev -read-only=false", "prod", true},
		{"-cluster prod -token given -namespace given -region given -tls-server-name given", "dev", false},
		{"-token given -namespace given -consul-address given", "prod", true},
	} {
		known := newKnownClusters(connectNamed(t, tc.flags), rules.Options{}, false)
		c, label := known.connectionTo(views.ClusterID{Name: tc.to})
		settings := []string{c.config.Token, c.namespace, c.config.Region, c.config.TLSServerName, c.poller.ConsulAddress}
		if label.Name != tc.to || c.config.ReadOnly != tc.isReadOnly || slices.Contains(settings, "given") || c.config.SkipVerify {
			t.Errorf("%s, then %s: got %+v", tc.flags, tc.to, c)
		}
	}
}

func TestARegionOnceSeenStaysInTheList(t *testing.T) {
	known := newKnownClusters(connectNamed(t, "-cluster prod"), rules.Options{}, false)
	known.addRegions("prod", nomad.Regions{Names: []string{"east", "global"}, Own: "global"})
	known.addRegions("prod", nomad.Regions{Names: []string{"global"}, Own: "global"})
	choices := &clusterChoices{knownClusters: known, current: views.ClusterID{Name: "prod"}}
	var titles []string
	for _, row := range choices.List().Rows {
		titles = append(titles, row.Title())
	}
	if want := []string{"prod", "prod/east", "dev"}; !slices.Equal(titles, want) {
		t.Errorf("got %q, want %q", titles, want)
	}
}
