// Package nomad is drover's one connection to a Nomad cluster. It finds an
// agent that answers, bounds what it reads, words every failure for a person,
// and turns replies into cluster records.
package nomad

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// Hiding a shorter token or password would mangle ordinary words.
const minSecretLength = 6

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config       Config
	secrets      []string // what Redact hides
	agents       []agent
	currentAgent atomic.Int32 // an index into agents
	clockSkew    atomic.Int64 // a time.Duration
	log          *slog.Logger
	interner     interner
	cachedAccess atomic.Pointer[cachedAccess]

	acceptedToken atomic.Pointer[acceptedToken]
	lastBusyAt    atomic.Pointer[time.Time] // when an agent last answered 429
}

// New checks a configuration and returns its client, without connecting.
func New(config Config) (*Client, error) {
	addresses, err := parseAddresses(config.Address, config.wantsTLS())
	if err != nil {
		return nil, err
	}
	config.Token, err = parseToken(config.Token)
	if err != nil {
		return nil, err
	}
	config.Region = strings.TrimSpace(config.Region)
	c := &Client{config: config, log: config.Log}
	if c.log == nil {
		c.log = slog.New(slog.DiscardHandler)
	}
	c.addSecret(config.Token)
	for _, at := range addresses {
		agent, err := newAgent(config, at)
		if err != nil {
			return nil, err
		}
		password, _ := agent.user.Password()
		c.addSecret(password)
		c.agents = append(c.agents, agent)
	}
	return c, nil
}

// addSecret has Redact hide s.
func (c *Client) addSecret(s string) {
	if len(s) >= minSecretLength {
		c.secrets = append(c.secrets, s)
	}
}

// Close drops idle connections. The client stays usable.
func (c *Client) Close() {
	for _, a := range c.agents {
		a.pooled.CloseIdleConnections()
	}
}

// Address is the host and port of the agent in use.
func (c *Client) Address() string { return c.agents[c.currentAgent.Load()].String() }

// URL is the address of the agent in use in full, without any user or password.
func (c *Client) URL() string { return c.agents[c.currentAgent.Load()].url() }

// URLs is URL for every agent.
func (c *Client) URLs() []string {
	var urls []string
	for _, a := range c.agents {
		urls = append(urls, a.url())
	}
	return urls
}

// AgentCount is how many addresses there are to fail over between.
func (c *Client) AgentCount() int { return len(c.agents) }

// Region is the region that was asked for, or empty for the agent's own.
func (c *Client) Region() string { return c.config.Region }

// Name is that of a named cluster, or empty.
func (c *Client) Name() string { return c.config.Name }

// HTTPAuth is the user:password that the agent in use is sent, or empty.
func (c *Client) HTTPAuth() string {
	user := c.agents[c.currentAgent.Load()].user
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return user.Username() + ":" + password
}

// IsReadOnly reports whether Change refuses.
func (c *Client) IsReadOnly() bool { return c.config.ReadOnly }

// Log is the debug log. It is never nil.
func (c *Client) Log() *slog.Logger { return c.log }

// ClockSkew is the answering agent's clock less the local one, or zero while the two
// agree to within the precision of a Date header.
func (c *Client) ClockSkew() time.Duration { return time.Duration(c.clockSkew.Load()) }

// ServerTime is the time by the servers' clock.
func (c *Client) ServerTime() time.Time { return time.Now().Add(c.ClockSkew()) }

// Get reads path, such as "/v1/job/"+url.PathEscape(id), and decodes its JSON
// into out. The read is consistent: it fails without a leader.
func (c *Client) Get(ctx context.Context, path string, query url.Values, out any) error {
	return c.call(ctx, newShortRead(path, query), nil, out)
}

// DryRun sends a PUT that stores nothing, such as a job plan.
func (c *Client) DryRun(ctx context.Context, path string, query url.Values, body, out any) error {
	return c.call(ctx, request{method: http.MethodPut, path: path, query: query}, body, out)
}

// Change is the only way to change anything, whatever the method. The request
// reaches Nomad at most once, and waits for as long as ctx allows. Body and out
// may be nil.
func (c *Client) Change(ctx context.Context, method, path string, query url.Values, body, out any) error {
	if c.config.ReadOnly {
		return c.errorf(ReadOnly, nil, "drover is read-only")
	}
	req := request{method: method, path: path, query: query, isChange: true, noIdleTimeout: true}
	return c.call(ctx, req, body, out)
}

// call sends body as JSON and decodes the reply into out. Either may be nil.
func (c *Client) call(ctx context.Context, req request, body, out any) error {
	if body != nil {
		encoded, err := json.Marshal(body, apiJSONOptions)
		if err != nil {
			return fmt.Errorf("encode the request for %s: %w", req.path, err)
		}
		req.body = encoded
	}
	r, err := c.do(ctx, req)
	if err != nil {
		return err
	}
	defer r.close()
	r.limitNext("a reply")
	data, err := io.ReadAll(r)
	if err != nil {
		return r.explain(err)
	}
	if err := r.checkWholeBody(data, out != nil); err != nil || out == nil {
		return r.explain(err)
	}
	return r.explain(json.Unmarshal(data, out, apiJSONOptions))
}
