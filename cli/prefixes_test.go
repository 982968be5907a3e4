package cli

import (
	"flag"
	"os"
	"strings"
	"testing"

	"drover/cluster"
)

func TestPrintedCommandsSetWhatTheShellLacks(t *testing.T) {
	for _, tc := range []struct{ env, flags, nomad, drover string }{
		{},
		{env: "NOMAD_ADDR=https://ops:hunter2@a:1/ NOMAD_REGION=eu NOMAD_NAMESPACE=prod", flags: "-token hunter2"},
		{env: "NOMAD_ADDR=http://a:1", flags: "-address ops:hunter2@b,c", nomad: "NOMAD_ADDR=http://b:4646", drover: "NOMAD_ADDR=http://b:4646,http://c:4646"},
		{env: "NOMAD_ADDR=a,b", nomad: "NOMAD_ADDR=http://a:4646"},
		{env: "NOMAD_ADDR=unix:///run/n.sock"},
		{env: "NOMAD_REGION=us", flags: "-region eu -namespace prod", nomad: "NOMAD_REGION=eu", drover: "NOMAD_REGION=eu NOMAD_NAMESPACE=prod"},
		{env: "NOMAD_ADDR=https://a:1", flags: "-insecure", nomad: "NOMAD_SKIP_VERIFY=true", drover: "NOMAD_SKIP_VERIFY=true"},
		{env: "NOMAD_ADDR=https://gate/eu", nomad: `NOMAD_ADDR="${DIRECT_ADDR:?set it to an address without a path}"`},
	} {
		t.Run(tc.env+" "+tc.flags, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NOMAD_") || strings.HasPrefix(name, "CONSUL_") {
					t.Setenv(name, "")
				}
			}
			for variable := range strings.FieldsSeq(tc.env) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			var c connection
			fs := flag.NewFlagSet("", flag.ContinueOnError)
			c.define(fs)
			if _, err := parseFlags(fs, strings.Fields(tc.flags)); err != nil {
				t.Fatal(err)
			}
			if _, err := c.connect(t.Context()); err != nil {
				t.Fatal(err)
			}
			got := c.commandPrefixes()
			if strings.TrimSpace(got.Nomad) != tc.nomad || strings.TrimSpace(got.Drover) != tc.drover {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestEveryCommandThatConnectsGetsItsPrefix(t *testing.T) {
	for _, cmd := range namedCommands() {
		got := cluster.CommandPrefixes{Drover: "A=1 "}.Apply("run: drover " + cmd.name)
		if !cmd.isOffline && !strings.Contains(got, "A=1") {
			t.Errorf("cluster.CommandPrefixes does not know drover %s", cmd.name)
		}
	}
}
