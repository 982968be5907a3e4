package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mitchellh/go-homedir"
	"golang.org/x/text/encoding/unicode"

	"drover/rules"
)

const secret = "5f2c81d0-aaaa-4bbb-8ccc-0123456789ab"

// load reads text as the config file in a new home folder.
func load(t *testing.T, text string) (f *File, home string, err error) {
	t.Helper()
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	homedir.Reset()
	dir := filepath.Join(home, ".config", "drover")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err = Load()
	return f, home, err
}

func clustersOfV1(home string) []Cluster {
	return []Cluster{
		{
			Name: "prod", Colour: Red, ReadOnly: true, Region: "eu", Namespace: "shop",
			Ignore: rules.Ignores{{Rule: "copies-together"}, {Rule: "batch-failed", Name: "nightly"}},
			Nomad: Endpoint{
				Address: "https://nomad-1.example:4646,https://nomad-2.example:4646",
				Token:   TokenSource{Kind: FromCommand, Value: "pass show nomad/prod"},
				CACert:  home + "/certs/ca.pem", CAPath: "/etc/nomad/cas", TLSServerName: "server.eu.nomad",
				ClientCert: home + "/.config/drover/prod/cli.pem", ClientKey: home + "/.config/drover/prod/cli-key.pem",
			},
			Consul: Endpoint{
				Address: "https://consul.example:8501",
				Token:   TokenSource{Kind: FromVariable, Value: "PROD_CONSUL_TOKEN", keyPrefix: "consul_"},
				CACert:  "/etc/consul/ca.pem", CAPath: "/etc/consul/cas", TLSServerName: "server.dc1.consul",
				ClientCert: "/etc/consul/cli.pem", ClientKey: "/etc/consul/cli-key.pem", SkipVerify: true,
			},
		},
		{
			Name: "staging.eu", Colour: Yellow, Ignore: rules.Ignores{{Rule: "near-limit"}},
			Nomad: Endpoint{Address: "staging.example", Token: TokenSource{Kind: FromFile, Value: home + "/.nomad-staging"}},
			Consul: Endpoint{
				Address: "consul.example:8500",
				Token:   TokenSource{Kind: FromCommand, Value: `op read "op://ops/consul/token"`, keyPrefix: "consul_"},
			},
		},
		{
			Name:  "dev",
			Nomad: Endpoint{Address: "unix:///run/nomad.sock", Token: TokenSource{Kind: FromVariable, Value: "DEV_TOKEN"}, SkipVerify: true},
		},
		{
			Name:  "lab",
			Nomad: Endpoint{Address: "10.0.0.1,10.0.0.2"},
			Consul: Endpoint{
				Address: "unix:///run/consul.sock",
				Token:   TokenSource{Kind: FromFile, Value: "/etc/consul/token", keyPrefix: "consul_"},
			},
		},
	}
}

func TestTheFirstFormatOpensHoweverItIsSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(string(data), "\n", "\r\n")
	utf16le, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	utf16be, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, text := range map[string]string{
		"clean": string(data), "CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16LE": utf16le, "UTF-16BE": utf16be,
		"Latin-1": strings.ReplaceAll(crlf, "ü", "\xfc"),
	} {
		f, home, err := load(t, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if want := clustersOfV1(home); !reflect.DeepEqual(f.Clusters, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, f.Clusters, want)
		}
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	const start = "# clusters\n[clusters.prod]\naddress = 'a'\n"
	for _, tc := range []struct{ text, want string }{
		{start + "region = eu\n", "line 4: this is not a TOML value"},
		{start + "region = \"eu\n\n", "line 4: strings cannot contain newlines"},
		{start + "region = “eu”\n", "line 4: this is not a TOML value"},
		{start + "region\n\n", "line 4: "},
		{start + "region =\n\n", "line 4: "},
		{start + "[clusters.dev\naddress = 'b'\n", "line 4: "},
		{start + `ca_cert = "C:\Users\ca.pem"`, "line 4: "},
		{start + "\naddrss = 'b'\n", `line 5: unknown key "addrss"; did you mean "address"?`},
		{start + "colour = 'red'", `line 4: unknown key "colour"; did you mean "color"?`},
		{start + "read-only = true", `line 4: unknown key "read-only"; did you mean "read_only"?`},
		{start + "skip_verify = true", `did you mean "tls_skip_verify"?`},
		{start + "flavour = 1", `line 4: unknown key "flavour"; the keys are address, ca_cert`},
		{start + "read_only = 'true'", "line 4: read_only: it must be true or false"},
		{start + "region = 1", "line 4: region: it must be text"},
		{start + "namespace = ' '", "line 4: namespace: it is empty"},
		{start + "color = 'teal'", `line 4: color: unknown colour "teal"`},
		{start + "ignore = ['nothing']", `line 4: ignore: no rule is called "nothing"`},
		{start + "token_file = 'a'\n\ntoken_env = 'B'", "line 6: token_env: token_file is set too"},
		{start + "token = '" + secret + "'", "line 4: the file holds no tokens"},
		{start + "token = " + secret, "line 4: "},
		{start + secret + " = 1", "line 4: unknown key"},
		{start + "token_env = '" + secret + "'", "line 4: token_env: it must be the name of a variable"},
		{start + "client_cert = 'a'", "line 4: client_cert needs client_key"},
		{start + "consul_token_env = 'A'", "line 4: consul_token_env needs consul_address"},
		{start + "consul_address = 'ftp://a'", "line 4: consul_address: "},
		{start + "address = 'b'", "line 4: Key 'clusters.prod.address' has already been defined"},
		{start + "\n[clusters.prod]\n", "line 5: Key 'clusters.prod' has already been defined"},
		{start + "[clusters.Prod]\naddress = 'b'", `line 4: cluster "Prod" has already been defined`},
		{start + "[clusters.dev]\nregion = 'eu'", `line 4: cluster "dev" has no address`},
		{start + "[clusters.dev]\naddress = []", `line 4: cluster "dev" has no address`},
		{start + "[clusters.dev]\naddress = 'ftp://u:5f2c81d0@b'", `line 5: address: bad address "b"`},
		{start + "[clusters.dev.eu]\naddress = 'b'", `line 4: unknown key "eu"; a name with a dot goes in quotes`},
		{start + "[clusters.'../a']\naddress = 'b'", `line 4: bad name "../a"`},
		{start + "[cluster.dev]\naddress = 'b'", `line 4: unknown key "cluster"`},
		{"\naddress = 'a'", `line 2: unknown key "address"; every setting goes under`},
		{"\n[[clusters]]\naddress = 'a'", "line 2: each cluster begins with"},
		{"[clusters]\naddress = 'a'", `line 2: "address" is not a cluster`},
		{"[clusters]\n\ndev = { address = 'a', colr = 'red' }", `line 3: unknown key "colr"`},
	} {
		for _, text := range []string{tc.text, strings.ReplaceAll(tc.text, "\n", "\r\n")} {
			_, _, err := load(t, text)
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret[:8]) {
				t.Errorf("%q:\n got %v\nwant %s", text, err, tc.want)
			}
		}
	}
}

func TestFindTakesOnlyTheWholeName(t *testing.T) {
	f := &File{Path: "config.toml", Clusters: []Cluster{{Name: "prod"}, {Name: "staging"}}}
	for name, want := range map[string]string{"pro": `did you mean "prod"?`, "PROD": `did you mean "prod"?`, "x": "names prod, staging"} {
		if _, err := f.Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
