//go:build stack

package stack_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func checkedInConsul(name, node string) sandbox.Job {
	return sandbox.Job{
		Name: name, Node: node, Service: name, ServiceProvider: "consul",
		HTTPCheckPath: "/ready", Script: sandbox.HTTPServerScript,
	}
}

func TestConsulDown(t *testing.T) {
	s := newScene(t, sandbox.Options{Consul: true, Clients: sandbox.DefaultClients(2)})

	s.run("one node's agent", func(s *scene) {
		s.Deploy(checkedInConsul("web", "c1"), checkedInConsul("api", "c1"))
		s.Kill("consul-c1")
		s.awaitOnlyProblem(rules.DependencyDown, "has lost its Consul", "start Consul's agent on c1")
		s.Restart("consul-c1")
		s.awaitClear(rules.DependencyDown, rules.CheckFailing)
	})

	s.run("a version below the one that Nomad asks for", func(s *scene) {
		plain := checkedInConsul("plain", "")
		plain.Edit = func(j *api.Job) { j.TaskGroups[0].Constraints = nil }
		s.Submit(plain)
		s.expectFix(s.awaitOnlyProblem(rules.PlacementBlocked, "Nomad added it for its service block"), `set provider = "nomad"`)
		plain.ServiceProvider = "nomad"
		s.Deploy(plain)
		s.awaitClear(rules.PlacementBlocked)
	})

	s.run("the server", func(s *scene) {
		s.Deploy(checkedInConsul("shop", "c2"))
		s.shell(os.Getenv("DROVER_CONSUL") + " kv put app/db postgres")
		s.Kill(sandbox.ConsulServerName)
		mail := sandbox.Job{Name: "mail", Template: `{{ key "app/db" }}`}
		feed := sandbox.Job{Name: "feed", Template: `{{ key "app/db" }}`}
		s.Submit(mail)
		s.expectFix(s.awaitOnlyProblem(rules.StuckPending, "app/db", "drover cannot read Consul"), "restore Consul")
		s.Submit(feed)
		s.awaitOnlyProblem(rules.DependencyDown, "restore Consul", "mail", "feed")

		s.Restart(sandbox.ConsulServerName)
		s.AwaitDeployed(mail)
		s.AwaitDeployed(feed)
		s.awaitClear(rules.DependencyDown, rules.StuckPending)
	})
}

const (
	consulHTTPAddr        = "127.0.0.1:8500"
	consulHTTPSAddr       = "127.0.0.1:8501"
	consulManagementToken = "0a6d7f3e-management-token-of-the-test"
)

// startSecuredConsul starts a Consul that denies by default and wants a client
// certificate over HTTPS, and a Nomad client that uses it. The scene needs Options.TLS.
func (s *scene) startSecuredConsul() {
	s.t.Helper()
	config := s.writeFile("consul.hcl", fmt.Sprintf(`node_name = "consul-c1"
data_dir  = "%[1]s/consul"
server    = true
bootstrap = true
bind_addr = "127.0.0.1"
disable_update_check = true
performance { raft_multiplier = 1 }
ports { https = 8501 }
verify_incoming_https = true
ca_file   = "%[1]s/ca.pem"
cert_file = "%[1]s/agent.pem"
key_file  = "%[1]s/agent-key.pem"
acl {
  enabled        = true
  default_policy = "deny"
  tokens {
    master = %[2]q
    agent  = %[2]q
  }
}`, s.Dir, consulManagementToken))
	s.env = append(s.env, "CONSUL_HTTP_ADDR="+consulHTTPAddr, "CONSUL_HTTP_TOKEN="+consulManagementToken)
	s.startDaemon("consul", consulCommand("acl policy list"), os.Getenv("DROVER_CONSUL"), "agent", "-config-file", config)
	s.addClients(1, fmt.Sprintf(`consul {
  address = %q
  token   = %q
}
client {
  options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,vault" }
}`, consulHTTPAddr, consulManagementToken))
}

func consulCommand(arguments string) string { return os.Getenv("DROVER_CONSUL") + " " + arguments }

// consulToken makes a token from rules in HCL, and returns it as a variable.
func (s *scene) consulToken(name, policy string) string {
	s.t.Helper()
	s.shell(consulCommand("acl policy create -name " + name + " -rules '" + policy + "'"))
	_, rest, _ := strings.Cut(s.shell(consulCommand("acl token create -policy-name "+name)), "SecretID:")
	return "CONSUL_HTTP_TOKEN=" + strings.Fields(rest)[0]
}

// The job has two services, so that a token can see a passing check and not a failing one.
func TestConsulWithACLsAndTLS(t *testing.T) {
	s := newScene(t, sandbox.Options{TLS: true})
	s.startSecuredConsul()
	web := checkedInConsul("web", "c1")
	web.Edit = func(j *api.Job) {
		group := j.TaskGroups[0]
		port := &api.Service{Name: "web-port", PortLabel: "http", Checks: []api.ServiceCheck{group.Services[0].Checks[0]}}
		port.Checks[0].Type = "tcp"
		port.Checks[0].Path = ""
		group.Services = append(group.Services, port)
	}
	s.Deploy(web)

	const readNodes, readServices = `node_prefix "" { policy = "read" } `, `service_prefix "" { policy = "read" } `
	good := s.consulToken("good", readNodes+readServices)
	https := "CONSUL_HTTP_ADDR=https://" + consulHTTPSAddr
	ca := "CONSUL_CACERT=" + s.TLS.CACert
	cert := "CONSUL_CLIENT_CERT=" + s.TLS.ClientCert
	key := "CONSUL_CLIENT_KEY=" + s.TLS.ClientKey
	cases := []struct {
		name string
		env  []string
		// cure is a part of what check says to do. It is empty where the checks can be read.
		cure string
	}{
		{"a good token", []string{good}, ""},
		{"TLS", []string{good, https, ca, cert, key}, ""},
		{"TLS by CONSUL_HTTP_SSL", []string{good, "CONSUL_HTTP_ADDR=" + consulHTTPSAddr, "CONSUL_HTTP_SSL=true", ca, cert, key}, ""},
		{"no token", nil, "CONSUL_HTTP_TOKEN"},
		{"an unknown token", []string{"CONSUL_HTTP_TOKEN=7b0c2f5e-1d1c-4c55-8a0e-3f4a5b6c7d8e"}, "CONSUL_HTTP_TOKEN"},
		{"a token without node:read", []string{s.consulToken("services", readServices)}, "node:read"},
		{"a token without service:read", []string{s.consulToken("nodes", readNodes)}, "service:read"},
		{"a token for one service", []string{s.consulToken("one", readNodes+`service "web-port" { policy = "read" }`)}, "service:read"},
		{"an unknown authority", []string{good, https, cert, key}, "CONSUL_CACERT"},
		{"no client certificate", []string{good, https, ca}, "CONSUL_CLIENT_CERT"},
		{"another server name", []string{good, https, ca, cert, key, "CONSUL_TLS_SERVER_NAME=consul.test"}, "CONSUL_TLS_SERVER_NAME"},
		{"HTTP to the HTTPS port", []string{good, "CONSUL_HTTP_ADDR=" + consulHTTPSAddr}, "use https://"},
		{"HTTPS to the HTTP port", []string{good, "CONSUL_HTTP_ADDR=https://" + consulHTTPAddr}, "use http://"},
	}
	s.drover = s.drover.With("CONSUL_HTTP_ADDR="+consulHTTPAddr, good)
	s.drover.RunUntil(func(r harness.Result) bool { return strings.Contains(r.Stdout, "1 of 1") }, "why", "web")
	harness.Must(t, s.SetHTTPFailing(s.Allocs(web)[0].ID, true))
	s.awaitFinding(rules.CheckFailing, "503")

	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			drover := s.ForSubtest(t).Drover().With("CONSUL_HTTP_ADDR=" + consulHTTPAddr).With(tc.env...)
			check := drover.Run("check", "-grace", "0s")
			t.Log(check.Stdout, drover.Run("why", "web").Stdout)
			if tc.cure == "" {
				check.Expect(check.Code, "503").ExpectNone("OK:", "Consul's checks")
				return
			}
			check.Expect(0, "Consul's checks", tc.cure).ExpectNone("503", "dependency down")
			drover.Run("why", "web").Expect(0, "cannot tell").ExpectNone("1 of 1")
		})
	}
}
