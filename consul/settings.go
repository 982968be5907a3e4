package consul

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/consul/api"
)

// Settings are those of a named cluster. They take the place of all of Consul's
// variables, which a nil *Settings stands for.
type Settings struct {
	Token string

	CACert, CAPath        string
	ClientCert, ClientKey string
	TLSServerName         string
	SkipVerify            bool
}

// keysOfVariables words advice for the config file.
var keysOfVariables = strings.NewReplacer(
	"CONSUL_HTTP_ADDR and Consul's other variables", "the cluster's consul_ keys",
	"CONSUL_HTTP_ADDR", "consul_address",
	"CONSUL_HTTP_TOKEN", "consul_token_command, _file or _env",
	"CONSUL_CACERT", "consul_ca_cert",
	"CONSUL_CLIENT_CERT", "consul_client_cert",
	"CONSUL_CLIENT_KEY", "consul_client_key",
	"CONSUL_TLS_SERVER_NAME", "consul_tls_server_name",
)

// Advice rewords text that names Consul's variables, where those are not read.
func (s *Settings) Advice(text string) string {
	if s == nil {
		return text
	}
	return keysOfVariables.Replace(text)
}

// CheckAddress returns an error for an address that a named cluster cannot have. The
// error does not repeat it.
func CheckAddress(address string) error {
	if strings.HasPrefix(address, "unix://") {
		return nil
	}
	if strings.Contains(address, "@") {
		return errors.New("it cannot hold a user and a password")
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("write it as http://HOST:PORT, https://HOST:PORT or unix://PATH")
	}
	return nil
}

// libraryConfig leaves api.NewClient nothing to fill in from the environment, apart from
// what settingsTransport takes out again.
func (s *Settings) libraryConfig(address string) (*api.Config, error) {
	if s == nil {
		config := api.DefaultConfig()
		config.Address = address
		return config, nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = nil
	scheme := "http"
	if cmp.Or(s.CACert, s.CAPath, s.ClientCert, s.TLSServerName) != "" && !strings.Contains(address, "://") {
		scheme = "https"
	}
	if socket, isSocket := strings.CutPrefix(address, "unix://"); isSocket {
		address = "localhost"
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	}
	client, err := api.NewHttpClient(transport, api.TLSConfig{
		CAFile: s.CACert, CAPath: s.CAPath, CertFile: s.ClientCert, KeyFile: s.ClientKey,
		Address: s.TLSServerName, InsecureSkipVerify: s.SkipVerify,
	})
	if err != nil {
		return nil, err
	}
	client.Transport = settingsTransport{next: transport, token: s.Token}
	// Without a token of its own, the library would read CONSUL_HTTP_TOKEN_FILE.
	const unsentToken = "unsent"
	return &api.Config{Address: address, Scheme: scheme, Token: unsentToken, Transport: transport, HttpClient: client}, nil
}

// settingsTransport sends its own token, and drops CONSUL_NAMESPACE and CONSUL_PARTITION.
type settingsTransport struct {
	next  http.RoundTripper
	token string
}

func (t settingsTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	const tokenHeader = "X-Consul-Token"
	r = r.Clone(r.Context())
	r.Header.Del(tokenHeader)
	if t.token != "" {
		r.Header.Set(tokenHeader, t.token)
	}
	query := r.URL.Query()
	query.Del("ns")
	query.Del("partition")
	r.URL.RawQuery = query.Encode()
	return t.next.RoundTrip(r)
}
