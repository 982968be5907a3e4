// Package consul reads the health checks that Consul runs for Nomad's allocations.
package consul

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"

	"drover/cluster"
	"drover/human"
)

const (
	// answerTimeout is how long Consul may take beyond the wait of a blocking query.
	// It holds a query for 7 s before it says that it has no leader.
	answerTimeout = 10 * time.Second
	maxReplyBytes = 512 << 20
	// Hiding a shorter token or password would mangle ordinary words.
	minSecretLength = 6

	wantsCertificate = "it wants a client certificate that it trusts; set CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY"
)

// The kinds of failure that have a cure of their own. Test with errors.Is.
var (
	ErrSettings = errors.New("the Consul settings are wrong")
	ErrDenied   = errors.New("the Consul token is refused")
	ErrDown     = errors.New("no answer from Consul")
)

// Client talks to one Consul agent.
type Client struct {
	health    *api.Health
	transport *http.Transport
	settings  *Settings
	secrets   []string
	// lacksCertificate says that Consul has asked for one during this read, and none is set.
	lacksCertificate atomic.Bool
}

// New returns a client, without connecting. Without settings, the token and the TLS
// settings come from Consul's own variables.
func New(address string, settings *Settings) (*Client, error) {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	switch {
	case address == "":
		// The library would call its default address.
		return nil, fmt.Errorf("%w: the address is empty", ErrSettings)
	case settings != nil && CheckAddress(address) != nil:
		return nil, fmt.Errorf("%w: bad address: %w", ErrSettings, CheckAddress(address))
	case strings.Contains(address, "@") && !strings.HasPrefix(address, "unix://"):
		return nil, fmt.Errorf("%w: a user and password go in CONSUL_HTTP_AUTH", ErrSettings)
	}
	c := &Client{settings: settings}
	config, err := settings.libraryConfig(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrSettings, c.describe(err))
	}
	c.transport = config.Transport
	library, err := api.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrSettings, c.describe(err))
	}
	c.health = library.Health()
	c.noteCertificateRequests()
	c.secrets = []string{config.Token}
	if settings != nil {
		c.secrets = []string{settings.Token}
	}
	if config.HttpAuth != nil {
		c.secrets = append(c.secrets, config.HttpAuth.Password)
	}
	// NewClient has put its HTTP client in config. Following a redirect would hand
	// the token to whoever it names.
	config.HttpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	config.HttpClient.Transport = limitedTransport{config.HttpClient.Transport}
	return c, nil
}

// noteCertificateRequests keeps a missing certificate from reading as an outage. With
// TLS 1.3 the refusal follows the handshake, and may arrive only as a reset connection.
func (c *Client) noteCertificateRequests() {
	config := c.transport.TLSClientConfig
	if config == nil || len(config.Certificates) > 0 {
		return
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		c.lacksCertificate.Store(true)
		return &tls.Certificate{}, nil
	}
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(r)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxReplyBytes)
	}
	return resp, err
}

// Health reads every check, once Consul's index has passed afterIndex or wait is over.
// The failing ones alone would not do: a token that may not read services, or a
// Consul of another cluster, lists none either.
func (c *Client) Health(ctx context.Context, afterIndex uint64, wait time.Duration) (*Health, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+wait/16+answerTimeout)
	defer cancel()
	c.lacksCertificate.Store(false)
	query := &api.QueryOptions{WaitIndex: afterIndex, WaitTime: wait}
	checks, meta, err := c.health.State(api.HealthAny, query.WithContext(ctx))
	if err != nil {
		return nil, c.explain(err)
	}
	return newHealth(checks, meta.LastIndex), nil
}

func (c *Client) explain(err error) error {
	status, hasStatus := errors.AsType[api.StatusError](err)
	_, isTransport := errors.AsType[*url.Error](err)
	text := c.describe(err)
	if why := whyTLSFails(err); why != "" {
		return fmt.Errorf("%w: %s", ErrSettings, c.settings.Advice(why))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w in time", ErrDown)
	case isTransport && c.lacksCertificate.Load():
		return fmt.Errorf("%w: %s", ErrSettings, c.settings.Advice(wantsCertificate))
	case hasStatus && (status.Code == http.StatusForbidden || status.Code == http.StatusUnauthorized):
		return ErrDenied
	case hasStatus && strings.Contains(status.Body, "No cluster leader"):
		return fmt.Errorf("%w: it has no leader", ErrDown)
	case hasStatus && status.Code >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", ErrDown, text)
	case isTransport && !strings.Contains(text, "tls:") && !strings.Contains(text, "HTTP"):
		return fmt.Errorf("%w: %s", ErrDown, text)
	}
	return fmt.Errorf("%w: %s", ErrSettings, text)
}

// whyTLSFails names the setting to change, or is empty for an error of another kind.
func whyTLSFails(err error) string {
	_, isUnknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, isOtherName := errors.AsType[x509.HostnameError](err)
	text := err.Error()
	switch {
	case isUnknownAuthority:
		return "its certificate is signed by an unknown authority; set CONSUL_CACERT"
	case isOtherName:
		return "its certificate is for another name; set CONSUL_TLS_SERVER_NAME"
	case strings.Contains(text, "remote error: tls:") && strings.Contains(text, "certificate"):
		return wantsCertificate
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it does not speak HTTPS; use http://"
	case strings.Contains(text, "HTTP request to an HTTPS server"):
		return "it speaks HTTPS; use https://"
	}
	return ""
}

// describe words an error as one short line without secrets. It leaves out the URL
// and the ports, which differ between attempts.
func (c *Client) describe(err error) string {
	const maxLength = 120
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		err = e.Err
	}
	text := err.Error()
	if e, ok := errors.AsType[api.StatusError](err); ok {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(e.Body), "\n")
		text = fmt.Sprintf("%d %s", e.Code, cmp.Or(firstLine, http.StatusText(e.Code)))
	}
	for _, secret := range c.secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return cluster.Clean(human.Truncate(text, maxLength))
}
