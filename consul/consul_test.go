package consul

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"drover/cluster"
)

const (
	allocID = "0a1b2c3d-0000-4000-8000-000000000000"
	token   = "consul-secret"
)

// read asks a server that answers with handle. Of the machine's variables none is used.
func read(t *testing.T, handle http.HandlerFunc) (*Health, error) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "CONSUL_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("CONSUL_HTTP_TOKEN", token)
	t.Setenv("NOMAD_TOKEN", "nomad-secret")
	server := httptest.NewServer(handle)
	defer server.Close()
	client, err := New(server.URL+"/", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	return client.Health(t.Context(), 0, 0)
}

func TestOnlyConsulsTokenIsSent(t *testing.T) {
	health, err := read(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Consul-Token") != token || strings.Contains(fmt.Sprint(r.Header, r.URL), "nomad-secret") {
			t.Errorf("the request has %v", r.Header)
		}
		w.Header().Set("X-Consul-Index", "7")
		w.Header().Set("X-Consul-LastContact", "0")
		fmt.Fprint(w, "[]")
	})
	if err != nil || health.Index != 7 {
		t.Fatalf("got %+v, %v", health, err)
	}
	if results := health.Results(&cluster.Alloc{ID: allocID}, &cluster.Group{}); len(results) > 0 {
		t.Errorf("an empty list gives %+v", results)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   error
	}{
		{http.StatusForbidden, "ACL not found", ErrDenied},
		{http.StatusInternalServerError, "No cluster leader", ErrDown},
		{http.StatusBadGateway, "\x1b[2J" + token + strings.Repeat("x", 1000), ErrDown},
		{http.StatusFound, "", ErrSettings},
		{http.StatusOK, "<html>", ErrSettings},
	} {
		_, err := read(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/login" {
				t.Error("it followed a redirect")
			}
			w.Header().Set("Location", "/login")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		text := fmt.Sprint(err)
		if !errors.Is(err, c.want) || strings.Contains(text, token) || strings.Contains(text, "\x1b") || len(text) > 200 {
			t.Errorf("%d gives %q, want %q", c.status, text, c.want)
		}
	}
}

func TestTLSFailuresNameTheSetting(t *testing.T) {
	secure := httptest.NewTLSServer(http.NotFoundHandler())
	defer secure.Close()
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	for address, want := range map[string]string{
		secure.URL: "CONSUL_CACERT",
		"http://" + secure.Listener.Addr().String(): "use https://",
		"https://" + plain.Listener.Addr().String(): "use http://",
	} {
		client, err := New(address, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = client.Health(t.Context(), 0, 0)
		client.Close()
		if !errors.Is(err, ErrSettings) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", address, err, want)
		}
	}
}

func TestAConnectionDroppedForLackOfACertificateIsNoOutage(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	t.Setenv("CONSUL_HTTP_SSL_VERIFY", "false")
	client, err := New(server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	_, err = client.Health(t.Context(), 0, 0)
	if !errors.Is(err, ErrSettings) || !strings.Contains(err.Error(), "CONSUL_CLIENT_CERT") {
		t.Errorf("got %v", err)
	}
}

func TestAddressesThatAreRefused(t *testing.T) {
	for _, address := range []string{" ", "https://user:password@consul", "ftp://consul"} {
		if _, err := New(address, nil); !errors.Is(err, ErrSettings) || strings.Contains(err.Error(), "user:") {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

func TestResults(t *testing.T) {
	spec := &cluster.Group{Services: []cluster.ServiceSpec{
		{Name: "web", Task: "main", IsConsul: true, Checks: []cluster.CheckSpec{{Name: "leader", OnUpdate: "ignore"}}},
	}}
	check := func(name, status, output string) *api.HealthCheck {
		return &api.HealthCheck{
			Node: "c1", CheckID: checkIDPrefix + name, Name: name, Status: status, Output: output, Type: "http",
			ServiceID: serviceIDPrefix + allocID + "-main-web-http", ServiceName: "web",
		}
	}
	health := newHealth(api.HealthChecks{
		check("slow", api.HealthWarning, "429"),
		check("ready", api.HealthCritical, "HTTP GET http://10.0.0.1:80/: 503 Service Unavailable Output: no"),
		check("leader", api.HealthCritical, ""),
		{Node: "c1", CheckID: "serfHealth", Name: "serf", Status: api.HealthCritical, Output: "Agent not live"},
		{Node: "c2", CheckID: "disk", Name: "disk", Status: api.HealthCritical, Output: "full"},
		{Node: "c1", CheckID: "other", ServiceID: serviceIDPrefix + "short", Status: api.HealthCritical},
		nil,
	}, 1)
	var got []string
	for _, r := range health.Results(&cluster.Alloc{ID: allocID}, spec) {
		got = append(got, fmt.Sprint(r.Check, " ", r.Status, " ", r.StatusCode, " ", r.Mode, " task=", r.Task, " ", r.IsImplicit))
	}
	want := []string{
		"serf failure 0 healthiness task= true",
		"slow success 0 healthiness task=main false",
		"ready failure 503 healthiness task=main false",
		"leader pending 0 readiness task=main false",
	}
	if !slices.Equal(got, want) || !slices.Equal(health.FailedNodes, []string{"c1"}) {
		t.Errorf("got %q and the failed nodes %q", got, health.FailedNodes)
	}
}
