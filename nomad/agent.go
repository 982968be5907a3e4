package nomad

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"
)

const dialTimeout = 5 * time.Second

// agent is an address and the HTTP clients for it.
type agent struct {
	address
	pooled *http.Client
	// unpooled opens a connection for each request. On a reused one, net/http
	// quietly resends a GET that got no answer, and two of Nomad's GETs delete.
	unpooled *http.Client
	// hasSentIndex is set by the first answer with an X-Nomad-Index.
	hasSentIndex *atomic.Bool
	// quickestReply is a time.Duration, and 0 before the first answer.
	quickestReply *atomic.Int64
}

func newAgent(config Config, at address) (agent, error) {
	httpAuth := strings.TrimSpace(config.HTTPAuth)
	if at.user == nil && httpAuth != "" {
		name, password, _ := strings.Cut(httpAuth, ":")
		at.user = url.UserPassword(name, password)
	}
	pooled, err := config.newTransport(at)
	if err != nil {
		return agent{}, err
	}
	unpooled := pooled.Clone()
	unpooled.DisableKeepAlives = true
	return agent{
		address:       at,
		pooled:        config.newHTTPClient(pooled),
		unpooled:      config.newHTTPClient(unpooled),
		hasSentIndex:  new(atomic.Bool),
		quickestReply: new(atomic.Int64),
	}, nil
}

func (c Config) newTransport(at address) (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 2 * dialTimeout,
		MaxIdleConnsPerHost: maxParallelReads,
		IdleConnTimeout:     30 * time.Second,
		ReadBufferSize:      32 << 10,
	}
	if at.socket != "" {
		t.Proxy = nil
		t.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", at.socket)
		}
	}
	if (c.ClientCert == "") != (c.ClientKey == "") {
		return nil, errors.New("bad TLS settings: -client-cert and -client-key go together")
	}
	err := api.ConfigureTLS(&http.Client{Transport: t}, &api.TLSConfig{
		CACert:        c.CACert,
		CAPath:        c.CAPath,
		ClientCert:    c.ClientCert,
		ClientKey:     c.ClientKey,
		TLSServerName: c.TLSServerName,
		Insecure:      c.SkipVerify,
	})
	if err != nil {
		return nil, fmt.Errorf("bad TLS settings: %w", err)
	}
	return t, nil
}

func (c Config) newHTTPClient(t http.RoundTripper) *http.Client {
	if c.Transport != nil {
		t = c.Transport
	}
	// Following a redirect would hand the token to whoever it names.
	refuseRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: t, CheckRedirect: refuseRedirect}
}
