// Package nomad is drover's one connection to a Nomad cluster. It finds an
// agent that answers, bounds what it reads, words every failure for a person,
// and turns replies into cluster records.
package nomad

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"
)

const dialTimeout = 5 * time.Second

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config  Config
	secrets []string
	agents  []agent
	current atomic.Int32
	skew    atomic.Int64
	log     *slog.Logger
	names   interner
	access  atomic.Pointer[knownAccess]
}

// agent is an address and the ways to it.
type agent struct {
	address
	pooled *http.Client
	// single opens a connection for each request. On a reused one, net/http
	// quietly resends a GET that got no answer, and two of Nomad's GETs delete.
	single *http.Client
}

// New checks a configuration and returns its client, without connecting.
func New(config Config) (*Client, error) {
	addresses, err := parseAddresses(config.Address, config.wantsTLS())
	if err != nil {
		return nil, err
	}
	if config.Token, err = parseToken(config.Token); err != nil {
		return nil, err
	}
	config.Region = strings.TrimSpace(config.Region)
	c := &Client{config: config, log: config.Log}
	if c.log == nil {
		c.log = slog.New(slog.DiscardHandler)
	}
	c.keepSecret(config.Token)
	for _, at := range addresses {
		if auth := strings.TrimSpace(config.HTTPAuth); at.user == nil && auth != "" {
			name, password, _ := strings.Cut(auth, ":")
			at.user = url.UserPassword(name, password)
		}
		password, _ := at.user.Password()
		c.keepSecret(password)
		pooled, err := config.transport(at)
		if err != nil {
			return nil, err
		}
		single := pooled.Clone()
		single.DisableKeepAlives = true
		c.agents = append(c.agents, agent{at, config.httpClient(pooled), config.httpClient(single)})
	}
	return c, nil
}

// keepSecret ignores very short values: hiding those would mangle ordinary words.
func (c *Client) keepSecret(s string) {
	if len(s) >= 6 {
		c.secrets = append(c.secrets, s)
	}
}

func (c Config) transport(at address) (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 2 * dialTimeout,
		// An agent allows 100 connections from one address, and everyone behind
		// a bastion shares them.
		MaxIdleConnsPerHost: 8,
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
		return nil, fmt.Errorf("bad TLS settings: -client-cert and -client-key go together")
	}
	err := api.ConfigureTLS(&http.Client{Transport: t}, &api.TLSConfig{
		CACert: c.CACert, CAPath: c.CAPath, ClientCert: c.ClientCert, ClientKey: c.ClientKey,
		TLSServerName: c.TLSServerName, Insecure: c.SkipVerify,
	})
	if err != nil {
		return nil, fmt.Errorf("bad TLS settings: %w", err)
	}
	return t, nil
}

func (c Config) httpClient(t http.RoundTripper) *http.Client {
	if c.Transport != nil {
		t = c.Transport
	}
	// Following a redirect would hand the token to whoever it names.
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Close drops idle connections. The client stays usable.
func (c *Client) Close() {
	for _, a := range c.agents {
		a.pooled.CloseIdleConnections()
	}
}

// Address is the host and port of the agent in use.
func (c *Client) Address() string { return c.agents[c.current.Load()].String() }

// Agents is how many addresses there are to fail over between.
func (c *Client) Agents() int { return len(c.agents) }

// Region is the region that was asked for, or empty for the agent's own.
func (c *Client) Region() string { return c.config.Region }

// ReadOnly reports whether Change refuses.
func (c *Client) ReadOnly() bool { return c.config.ReadOnly }

// Log is the debug log. It is never nil.
func (c *Client) Log() *slog.Logger { return c.log }

// Skew is the answering agent's clock less the local one, or zero while the two
// agree to within the precision of a Date header.
func (c *Client) Skew() time.Duration { return time.Duration(c.skew.Load()) }

// Now is the time by the servers' clock.
func (c *Client) Now() time.Time { return time.Now().Add(c.Skew()) }

// Get reads path, such as "/v1/job/"+url.PathEscape(id), and decodes its JSON
// into out. The read is consistent: it fails without a leader.
func (c *Client) Get(ctx context.Context, path string, query url.Values, out any) error {
	return c.call(ctx, request{method: http.MethodGet, path: path, query: query}, nil, out)
}

// Ask sends a PUT that stores nothing, such as a job plan.
func (c *Client) Ask(ctx context.Context, path string, query url.Values, body, out any) error {
	return c.call(ctx, request{method: http.MethodPut, path: path, query: query}, body, out)
}

// Change is the only way to change anything, whatever the method. The request
// reaches Nomad at most once, and waits for as long as ctx allows. Body and out
// may be nil.
func (c *Client) Change(ctx context.Context, method, path string, query url.Values, body, out any) error {
	if c.config.ReadOnly {
		return c.failf(ReadOnly, nil, "drover is read-only")
	}
	return c.call(ctx, request{method: method, path: path, query: query, changes: true, patient: true}, body, out)
}

// Open starts a read that has no end, such as a log. Noticing silence is up to
// the caller; errors other than io.EOF are *Error.
func (c *Client) Open(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	r, err := c.do(ctx, request{method: http.MethodGet, path: path, query: query, patient: true})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (c *Client) call(ctx context.Context, req request, body, out any) error {
	if body != nil {
		var err error
		if req.body, err = json.Marshal(body); err != nil {
			return fmt.Errorf("encode the request for %s: %w", req.path, err)
		}
	}
	r, err := c.do(ctx, req)
	if err != nil {
		return err
	}
	defer r.finish()
	r.allow(MaxObjectBytes, "a reply")
	data, err := io.ReadAll(r)
	if err == nil && out != nil && (!req.changes || len(bytes.TrimSpace(data)) > 0) {
		err = json.Unmarshal(data, out)
	}
	return r.explain(err)
}

// API returns Nomad's own client for the agent in use. It is for exec, whose
// protocol that client knows, and it bypasses the read-only guard.
func (c *Client) API() (*api.Client, error) {
	a := c.agents[c.current.Load()]
	config := &api.Config{Address: a.base.String(), Region: c.config.Region, SecretID: c.config.Token, HttpClient: a.pooled}
	if a.user != nil {
		password, _ := a.user.Password()
		config.HttpAuth = &api.HttpBasicAuth{Username: a.user.Username(), Password: password}
	}
	return api.NewClient(config)
}
