package nomad

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// DefaultAddress is where Nomad's own tools look first.
const DefaultAddress = "http://127.0.0.1:" + defaultPort

const defaultPort = "4646"

// address is where one agent listens.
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

// url is the address in full, as Nomad's tools take it. It leaves out any password.
func (a address) url() string {
	if a.socket != "" {
		return "unix://" + a.socket
	}
	return a.base.String()
}

func parseAddresses(list string, useTLS bool) ([]address, error) {
	if strings.TrimSpace(list) == "" {
		list = DefaultAddress
	}
	var all []address
	for _, typed := range splitAddresses(list) {
		a, err := parseAddress(typed, useTLS)
		if err == nil {
			all = append(all, a)
			continue
		}
		// Whatever precedes the last @ may be a password.
		afterLastAt := list[strings.LastIndexByte(list, '@')+1:]
		shown := typed[strings.LastIndexByte(typed, '@')+1:]
		if !strings.Contains(afterLastAt, shown) {
			return nil, fmt.Errorf("bad address, number %d in the list: %w", len(all)+1, err)
		}
		return nil, fmt.Errorf("bad address %q: %w", shown, err)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("bad address %q: it names no host", list)
	}
	return all, nil
}

func parseAddress(typed string, useTLS bool) (address, error) {
	typed = strings.Trim(typed, `"'`)
	if strings.HasPrefix(typed, "unix:") || strings.HasPrefix(typed, "/") {
		path := strings.TrimPrefix(strings.TrimPrefix(typed, "unix:"), "//")
		if path == "" {
			return address{}, errors.New("it names no socket")
		}
		return address{base: url.URL{Scheme: "http", Host: "127.0.0.1"}, socket: path}, nil
	}
	typed, user := cutUserinfo(typed)
	u, err := parseAgentURL(typed, useTLS)
	if err != nil {
		return address{}, err
	}
	// An address copied from the web UI or from a curl command ends in a page.
	prefix, _, _ := strings.Cut(u.Path+"/", "/ui/")
	prefix, _, _ = strings.Cut(prefix+"/", "/v1/")
	base := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(prefix, "/")}
	return address{base: base, user: user}, nil
}

// parseAgentURL accepts a URL, or a host, a port or both without a scheme.
func parseAgentURL(typed string, useTLS bool) (*url.URL, error) {
	lacksScheme := !strings.Contains(typed, "://")
	if lacksScheme {
		isIPv6 := strings.Contains(typed, ":") && net.ParseIP(typed) != nil
		if isIPv6 {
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
		return nil, errors.New("write it as http://HOST:PORT")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("it must begin with http://, https:// or unix://")
	case u.Hostname() == "" && (!lacksScheme || u.Port() == ""):
		return nil, errors.New("it names no host")
	case u.Hostname() == "":
		u.Host = "127.0.0.1" + u.Host
	case lacksScheme && u.Port() == "":
		u.Host = net.JoinHostPort(u.Hostname(), defaultPort)
	}
	if u.Port() != "" && !isValidPort(u.Port()) {
		return nil, errors.New("a port is a number from 1 to 65535")
	}
	return u, nil
}

func isValidPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
