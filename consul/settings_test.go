package consul

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestSettingsTakeNothingFromTheEnvironment(t *testing.T) {
	for variable, value := range map[string]string{
		"CONSUL_HTTP_TOKEN": "shell-token", "CONSUL_HTTP_TOKEN_FILE": "/absent", "CONSUL_HTTP_AUTH": "user:password",
		"CONSUL_NAMESPACE": "shell", "CONSUL_PARTITION": "shell", "CONSUL_HTTP_SSL": "true",
		"CONSUL_HTTP_SSL_VERIFY": "false", "CONSUL_CACERT": "/absent", "CONSUL_CLIENT_CERT": "/absent",
	} {
		t.Setenv(variable, value)
	}
	requests := make(chan *http.Request, 1)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		w.Header().Set("X-Consul-Index", "1")
		w.Header().Set("X-Consul-LastContact", "0")
		_, _ = w.Write([]byte("[]"))
	})
	read := func(address, token string) error {
		client, err := New(address, &Settings{Token: token})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		_, err = client.Health(t.Context(), 0, 0)
		return err
	}

	plain := httptest.NewServer(handler)
	defer plain.Close()
	for _, token := range []string{"", "own-token"} {
		if err := read(plain.URL, token); err != nil {
			t.Fatal(err)
		}
		r := <-requests
		if r.Header.Get("X-Consul-Token") != token || r.Header.Get("Authorization") != "" || strings.Contains(r.URL.RawQuery, "shell") {
			t.Errorf("sent %s with %v", r.URL, r.Header)
		}
	}

	untrusted := httptest.NewTLSServer(handler)
	defer untrusted.Close()
	if err := read(untrusted.URL, ""); err == nil || !strings.Contains(err.Error(), "unknown authority; set consul_ca_cert") {
		t.Errorf("got %v", err)
	}
}
