package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"drover/cluster"
)

// TokenKind is the key that says where a token comes from.
type TokenKind string

// The kinds of source.
const (
	FromCommand  TokenKind = "token_command"
	FromFile     TokenKind = "token_file"
	FromVariable TokenKind = "token_env"
)

// TokenSource says where a token comes from. It is zero for no token.
type TokenSource struct {
	Kind      TokenKind
	Value     string // the command, the path or the variable's name
	keyPrefix string
}

// Key is the source's key in the file.
func (s TokenSource) Key() string { return s.keyPrefix + string(s.Kind) }

// Token is a token that has been read.
type Token struct {
	Secret string
	// ShellWord gives the secret as the value of an assignment in a shell, and does not
	// hold it. It is empty if a shell cannot read the source alone, and for a command,
	// whose text may hold a secret.
	ShellWord string
}

// Read takes the first line of the source, as password managers expect. A command may
// prompt on terminal; if that is nil, it has none. No error holds the token.
func (s TokenSource) Read(ctx context.Context, terminal *Terminal) (Token, error) {
	if s.Kind == "" {
		return Token{}, nil
	}
	raw, err := s.readRaw(ctx, terminal)
	if err != nil {
		return Token{}, fmt.Errorf("%s: %s", s.Key(), hideTokens(err.Error()))
	}
	secret, err := parseToken(raw)
	if err != nil {
		return Token{}, fmt.Errorf("%s: %s %w", s.Key(), hideTokens(s.describe()), err)
	}
	token := Token{Secret: secret}
	// A shell drops only the line breaks at the end.
	if strings.TrimRight(string(raw), "\n") == secret && !strings.Contains(s.Value, secret) && !tokenLike.MatchString(s.Value) {
		token.ShellWord = s.shellWord()
	}
	return token, nil
}

func (s TokenSource) readRaw(ctx context.Context, terminal *Terminal) ([]byte, error) {
	switch s.Kind {
	case FromCommand:
		return runTokenCommand(ctx, s.Value, terminal)
	case FromFile:
		return os.ReadFile(s.Value)
	default:
		value, isSet := os.LookupEnv(s.Value)
		if !isSet {
			return nil, fmt.Errorf("%s is not set", s.Value)
		}
		return []byte(value), nil
	}
}

// describe does not repeat a command, which may hold a secret.
func (s TokenSource) describe() string {
	if s.Kind == FromCommand {
		return "its output"
	}
	return s.Value
}

func parseToken(raw []byte) (string, error) {
	text, err := decodeText(raw)
	if err != nil {
		return "", errors.New("is not text")
	}
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	secret := strings.Trim(strings.TrimSpace(line), `"'`)
	if secret == "" {
		return "", errors.New("is empty")
	}
	if strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("is not a token: its first line must be the secret ID alone")
	}
	return secret, nil
}

func (s TokenSource) shellWord() string {
	switch s.Kind {
	case FromVariable:
		return "$" + s.Value
	case FromFile:
		return "$(cat " + cluster.ShellQuote(s.Value) + ")"
	default:
		return ""
	}
}

// tokenLike matches the tokens of Nomad, Consul and Vault, and a JWT.
var tokenLike = regexp.MustCompile(`(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})|\b(hv[sbr]\.|eyJ)[\w.-]{16,}`)

// hideTokens covers a token that was pasted into the wrong place.
func hideTokens(text string) string { return tokenLike.ReplaceAllString(text, "[hidden]") }
