package faults_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
)

// watchingPolicy is the policy that the manual tells operators to use.
func watchingPolicy(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/access.md")
	harness.Must(t, err)
	found := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindSubmatch(manual)
	if found == nil {
		t.Fatal("the manual has no policy")
	}
	return string(found[1])
}

func TestTokens(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: sandbox.DefaultClients(1), ServerHCL: []string{`acl { token_min_expiration_ttl = "1s" }`}})
	c.CreateNamespace("payments")
	c.Deploy(sandbox.Job{Name: "web", Service: "web"}, sandbox.Job{Name: "ledger", Namespace: "payments", Service: "ledger"})
	const nodes = "\nnode { policy = \"read\" }\n"
	watcher := c.CreateToken("watcher", watchingPolicy(t))

	for _, tc := range []struct {
		name, rules string
		sees        []string
		hidden      string
	}{
		{"least", watchingPolicy(t), []string{"ledger", "web"}, ""},
		{"one-namespace", `namespace "payments" { policy = "read" }` + nodes, []string{"ledger"}, "any namespace other than payments"},
		{"all-but-one", `namespace "*" { policy = "read" }` + "\n" + `namespace "payments" { policy = "deny" }` + nodes, []string{"web"}, "namespace payments"},
		{"list-only", `namespace "*" { policy = "read" }` + "\n" + `namespace "payments" { capabilities = ["list-jobs"] }` + nodes, []string{"web"}, "namespace payments"},
		{"no-nodes", `namespace "*" { policy = "read" }`, []string{"ledger", "web"}, "nodes (the token lacks node:read)"},
		{"only-nodes", nodes, nil, "jobs and allocations"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := c.ForSubtest(t)
			token := c.CreateToken(tc.name, tc.rules)
			m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr, Token: token.SecretID})
			s := m.awaitState(cluster.Live, "")
			var jobs []string
			for _, j := range s.Jobs() {
				jobs = append(jobs, j.ID)
			}
			gaps := strings.Join(s.Incomplete(), "; ")
			if !slices.Equal(jobs, tc.sees) || s.AllocCount() != len(tc.sees) || !strings.Contains(gaps, tc.hidden) || (gaps == "") != (tc.hidden == "") {
				t.Errorf("sees %q and %d allocations, with gaps %q; want %q and %q", jobs, s.AllocCount(), gaps, tc.sees, tc.hidden)
			}
			check := c.Drover().Run("check", "-json", "-token", token.SecretID+"\n").ExpectNone(token.SecretID)
			if tc.hidden == "" {
				check.Expect(0, `"ok"`)
			} else {
				check.Expect(3, `"unknown"`, tc.hidden)
			}
		})
	}

	t.Run("refused", func(t *testing.T) {
		drover := c.ForSubtest(t).Drover()
		const unknown = "11111111-2222-3333-4444-555555555555"
		expectOneLine(t, drover.With("NOMAD_TOKEN=").Run("check").Expect(3, "needs an ACL token"))
		expectOneLine(t, drover.Run("check", "-token", unknown).Expect(3, "token", "mistyped").ExpectNone(unknown))
		expectOneLine(t, drover.Run("check", "-token", "not-a-token").Expect(3, "token").ExpectNone("not-a-token"))
		screen := drover.Open(80, 24, "-token", unknown)
		if screen.Await("mistyped"); screen.Wait() != 1 {
			screen.Fatalf("want exit code 1")
		}
	})

	t.Run("revoked", func(t *testing.T) {
		c := c.ForSubtest(t)
		log := filepath.Join(t.TempDir(), "debug.log")
		screen := c.Drover().Open(80, 24, "-token", watcher.SecretID, "-debug", log)
		screen.Await("live")
		m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr, Token: watcher.SecretID})
		_, err := c.API.ACLTokens().Delete(watcher.AccessorID, nil)
		harness.Must(t, err)
		if s := m.awaitState(cluster.Stale, "revoked"); s.AllocCount() != 2 || len(s.GhostAllocs()) > 0 {
			t.Errorf("%d allocations and %d ghosts, want the last known state", s.AllocCount(), len(s.GhostAllocs()))
		}
		screen.Await("stale", "token")
		screen.Press("q")
		screen.Wait()
		logged, err := os.ReadFile(log)
		harness.Must(t, err)
		if text := string(logged); !strings.Contains(text, "path=/v1/allocations") || !strings.Contains(text, "revoked") ||
			strings.Contains(text+screen.RawOutput(), watcher.SecretID) {
			t.Errorf("the log must tell the story, and nothing may show the token:\n%s", text)
		}
	})

	t.Run("expired", func(t *testing.T) {
		c := c.ForSubtest(t)
		// On a slow machine a token may expire before it has been used.
		for life := 4 * time.Second; ; life *= 2 {
			token, _, err := c.API.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{"watcher"}, ExpirationTTL: life}, nil)
			harness.Must(t, err)
			m := startMirror(t, c, nomad.Config{Address: c.Addr, Token: token.SecretID})
			if _, err := m.First(c.Context()); !nomad.IsDenied(err) {
				m.awaitState(cluster.Stale, "expired")
				return
			}
		}
	})

	t.Run("narrowed", func(t *testing.T) {
		c := c.ForSubtest(t)
		m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr, Token: c.CreateToken("narrowed", watchingPolicy(t)).SecretID})
		_, err := c.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: "narrowed", Rules: `namespace "default" { policy = "read" }` + nodes}, nil)
		harness.Must(t, err)
		s := m.await("payments to go", func(s *cluster.Snapshot) bool { return !hasJob("ledger")(s) })
		if len(s.HiddenByACL()) == 0 || len(s.GhostAllocs()) > 0 {
			t.Errorf("hidden %q and %d ghosts; what is out of sight has not vanished", s.HiddenByACL(), len(s.GhostAllocs()))
		}
	})
}

// expectOneLine fails unless a run printed exactly one line.
func expectOneLine(t *testing.T, r harness.Result) {
	t.Helper()
	if strings.Count(r.Stdout+r.Stderr, "\n") != 1 {
		t.Errorf("want one line from %v", r)
	}
}

func TestMutualTLSAndRegion(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{TLS: true, Region: "europe", Clients: sandbox.DefaultClients(0)})
	c.Drover().Run("check").Expect(0)
	c.Drover().Open(80, 24).Await("europe", "live")

	drover := harness.NewDrover(t)
	ca, cert := []string{"-ca-cert", c.TLS.CACert}, []string{"-client-cert", c.TLS.ClientCert, "-client-key", c.TLS.ClientKey}
	check := func(address string, flags ...[]string) harness.Result {
		return drover.Run(append([]string{"check", "-address", address}, slices.Concat(flags...)...)...)
	}
	check(c.Addr, ca, cert, []string{"-region", "europe", "-tls-server-name", c.TLS.ServerName}).Expect(0)
	check(strings.TrimPrefix(c.Addr, "https://"), ca, cert).Expect(0)
	check(c.Addr, cert, []string{"-tls-skip-verify"}).Expect(0)
	expectOneLine(t, check(c.Addr, cert).Expect(3, "unknown authority", "-ca-cert"))
	expectOneLine(t, check(c.Addr, ca).Expect(3, "requires a client certificate"))
	expectOneLine(t, check(strings.Replace(c.Addr, "https", "http", 1)).Expect(3, "it speaks HTTPS"))
	expectOneLine(t, check(c.Addr, ca, cert, []string{"-region", "mars"}).Expect(3, `no region "mars"`))
	expectOneLine(t, check(c.Addr, cert, []string{"-ca-cert", "no-such.pem"}).Expect(3, "no-such.pem"))
	expectOneLine(t, c.Drover().With("NOMAD_TLS_SERVER_NAME=server.mars.nomad").Run("check").Expect(3, c.TLS.ServerName, "-tls-server-name"))
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(0)})
	drover := harness.NewDrover(t)
	host := strings.TrimPrefix(c.Addr, "http://")
	proxy := harness.NewProxy(t, c.Addr)

	socket := filepath.Join(c.Dir, "api.sock")
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	overSocket := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(proxy.Forward)}}
	overSocket.Start()
	defer overSocket.Close()

	for _, address := range []string{host, c.Addr + "/", " " + c.Addr + "/ui/jobs?namespace=*\n", "HTTP://" + host, "unix://" + socket, harness.RefusingAddr(t) + ", " + c.Addr} {
		drover.Run("check", "--address="+address).Expect(0)
	}
	drover.Run("-address", host, "check").Expect(0)
	expectOneLine(t, drover.Run("check", "-address", "https://"+host).Expect(3, "does not speak HTTPS"))
	expectOneLine(t, drover.Run("check", "-address", harness.RefusingAddr(t)).Expect(3, "connection refused"))
	expectOneLine(t, drover.Run("check", "-address", c.Servers[0].RPCAddr).Expect(3, c.Servers[0].RPCAddr))
	expectOneLine(t, drover.Run("check", "-address", host, "-namespace", "prdo").Expect(3, `no namespace "prdo"`))
	expectOneLine(t, drover.Run("check", "-address", host, "-grace", "90").Expect(3, "needs a unit"))
	expectOneLine(t, drover.Run("check", "-addrxss", host).Expect(3, "did you mean -address?"))
	drover.Run("check", "-address", host, "--grace", "2d").Expect(0)

	undo := proxy.Answer("/", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "oncall" || password != "open:sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.Forward(w, r)
	})
	drover.With("NOMAD_HTTP_AUTH=oncall:open:sesame").Run("check", "-address", proxy.URL).Expect(0)
	drover.Run("check", "-address", strings.Replace(proxy.URL, "//", "//oncall:open:sesame@", 1)).Expect(0).ExpectNone("sesame")
	expectOneLine(t, drover.Run("check", "-address", strings.Replace(proxy.URL, "//", "//oncall:wrong-one@", 1)).Expect(3, "NOMAD_HTTP_AUTH").ExpectNone("wrong-one"))
	undo()

	proxy.Answer("/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("<!DOCTYPE html><form>Sign in</form>"))
	})
	expectOneLine(t, drover.Run("check", "-address", proxy.URL).Expect(3, "login page"))
}
