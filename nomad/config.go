package nomad

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"unicode"
)

// Config says where Nomad is and how to authenticate. Values may be given as
// people type or paste them.
type Config struct {
	// Name is that of a named cluster, whose settings are in the config file. It may be empty.
	Name string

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

// setting is what a message tells the operator to set: a variable, or a key of the config file.
func (c Config) setting(variable, key string) string {
	if c.Name == "" {
		return variable
	}
	return key + " in [clusters." + c.Name + "]"
}

// parseToken trims the spaces and quotes that copying adds. Its error never quotes the token.
func parseToken(typed string) (string, error) {
	token := strings.TrimFunc(typed, func(r rune) bool {
		return unicode.IsSpace(r) || r == '"' || r == '\'' || r == '\ufeff'
	})
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("bad token: it holds a space, a line break or a character that no token has; give the secret ID alone")
	}
	return token, nil
}
