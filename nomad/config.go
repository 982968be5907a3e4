package nomad

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// DefaultAddress is where Nomad's own tools look first.
const DefaultAddress = "http://127.0.0.1:4646"

// Config says where Nomad is and how to be let in. Values may be given as
// people type or paste them.
type Config struct {
	Address  string // one address, or several separated by commas
	Region   string
	Token    string
	HTTPAuth string // user:password

	CACert, CAPath        string
	ClientCert, ClientKey string
	TLSServerName         string
	SkipVerify            bool

	// ReadOnly makes Change refuse.
	ReadOnly bool
	// Log receives a line for each request, never a body or a header. It may be nil.
	Log *slog.Logger
	// Transport replaces the network. Tests on a simulated clock need that.
	Transport http.RoundTripper
}

func (c Config) wantsTLS() bool {
	return c.CACert != "" || c.CAPath != "" || c.ClientCert != "" || c.TLSServerName != "" || c.SkipVerify
}

// address is one agent.
type address struct {
	base   url.URL // scheme, host and any path prefix of a proxy
	user   *url.Userinfo
	socket string
}

// String is safe to show: it leaves out any password.
func (a address) String() string {
	if a.socket != "" {
		return a.socket
	}
	return a.base.Host
}

func parseAddresses(list string, useTLS bool) ([]address, error) {
	if strings.TrimSpace(list) == "" {
		list = DefaultAddress
	}
	var all []address
	for _, typed := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		a, err := parseAddress(typed, useTLS)
		if err != nil {
			// What precedes an @ may be a password.
			return nil, fmt.Errorf("bad address %q: %w", typed[strings.LastIndexByte(typed, '@')+1:], err)
		}
		all = append(all, a)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("bad address %q: it names no host", list)
	}
	return all, nil
}

func parseAddress(typed string, useTLS bool) (address, error) {
	typed = strings.Trim(typed, `"'`)
	if path, ok := strings.CutPrefix(typed, "unix:"); ok || strings.HasPrefix(typed, "/") {
		if path = strings.TrimPrefix(path, "//"); path == "" {
			return address{}, errors.New("it names no socket")
		}
		return address{base: url.URL{Scheme: "http", Host: "127.0.0.1"}, socket: path}, nil
	}
	bare := !strings.Contains(typed, "://")
	if bare {
		if strings.Contains(typed, ":") && net.ParseIP(typed) != nil {
			typed = "[" + typed + "]"
		}
		if useTLS {
			typed = "https://" + typed
		} else {
			typed = "http://" + typed
		}
	}
	u, err := url.Parse(typed)
	switch {
	case err != nil:
		return address{}, errors.New("write it as http://HOST:PORT")
	case u.Scheme != "http" && u.Scheme != "https":
		return address{}, errors.New("it must begin with http://, https:// or unix://")
	case u.Hostname() == "" && (!bare || u.Port() == ""):
		return address{}, errors.New("it names no host")
	case u.Hostname() == "":
		u.Host = "127.0.0.1" + u.Host
	case bare && u.Port() == "":
		u.Host = net.JoinHostPort(u.Hostname(), "4646")
	}
	if port, err := strconv.Atoi(u.Port()); u.Port() != "" && (err != nil || port < 1 || port > 65535) {
		return address{}, errors.New("a port is a number from 1 to 65535")
	}
	// An address copied from the web UI or from a curl command ends in a page.
	prefix, _, _ := strings.Cut(u.Path+"/", "/ui/")
	prefix, _, _ = strings.Cut(prefix+"/", "/v1/")
	return address{base: url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(prefix, "/")}, user: u.User}, nil
}

// parseToken removes what copying adds. Its error never quotes the token.
func parseToken(typed string) (string, error) {
	token := strings.TrimFunc(typed, func(r rune) bool {
		return unicode.IsSpace(r) || r == '"' || r == '\'' || r == '\ufeff'
	})
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= 0x7f }) {
		return "", errors.New("bad token: it holds a space, a line break or a character that no token has; give the secret ID alone")
	}
	return token, nil
}
