package config

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func tokenFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "it's a token")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestATokenIsReadAndAShellGetsTheSame(t *testing.T) {
	t.Setenv("PROD_TOKEN", secret)
	t.Setenv("GPG_TTY", "/dev/pts/9")
	for _, tc := range []struct {
		kind         TokenKind
		value        string
		hasShellWord bool
	}{
		{FromVariable, "PROD_TOKEN", true},
		{FromFile, tokenFile(t, secret+"\n"), true},
		{FromFile, tokenFile(t, "\ufeff"+secret+"\r\n"), false},
		{FromCommand, "printenv PROD_TOKEN", false},
		{FromCommand, `echo 'a note' >&2; echo "$PROD_TOKEN" # )`, false},
		{FromCommand, `printenv PROD_TOKEN; echo "url: $GPG_TTY"; test -z "$GPG_TTY"`, false},
		{FromCommand, "echo " + secret, false},
	} {
		token, err := TokenSource{Kind: tc.kind, Value: tc.value}.Read(t.Context(), nil)
		if err != nil || token.Secret != secret || (token.ShellWord != "") != tc.hasShellWord {
			t.Fatalf("%s: got %+v, %v", tc.value, token, err)
		}
		if tc.hasShellWord {
			out, err := exec.CommandContext(t.Context(), "sh", "-c", "T="+token.ShellWord+" printenv T").Output()
			if err != nil || string(out) != secret+"\n" {
				t.Errorf("%s gives %q, %v", token.ShellWord, out, err)
			}
		}
	}
}

func TestAFailureNamesItsCauseAndNoToken(t *testing.T) {
	t.Setenv("EMPTY_TOKEN", " ")
	t.Setenv("WHY", "the vault is sealed")
	for _, tc := range []struct {
		kind        TokenKind
		value, want string
	}{
		{FromVariable, "DROVER_TEST_UNSET", "token_env: DROVER_TEST_UNSET is not set"},
		{FromVariable, "EMPTY_TOKEN", "token_env: EMPTY_TOKEN is empty"},
		{FromFile, filepath.Join(t.TempDir(), secret), "[hidden]: no such file"},
		{FromFile, tokenFile(t, "Secret ID = "+secret), "is not a token"},
		{FromCommand, "true", "token_command: its output is empty"},
		{FromCommand, "echo $WHY >&2; exit 2", "token_command: it failed (exit status 2): the vault is sealed"},
		{FromCommand, "echo 5f2c81d0; echo bad 5f2c81d0 >&2; false", "bad [hidden]"},
		{FromCommand, secret, "[hidden]"},
		{FromCommand, "5f2c81d0", "[hidden]"},
		{FromCommand, `login() { echo "bad ${1#*=}" >&2; false; }; login --password=5f2c81d0`, "bad [hidden]"},
		{FromCommand, `login() { echo "bad $1" >&2; false; }; login 'a;b&c=d'`, "bad [hidden]"},
	} {
		_, err := TokenSource{Kind: tc.kind, Value: tc.value}.Read(t.Context(), nil)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret[:8]) {
			t.Errorf("%s:\n got %v\nwant %s", tc.value, err, tc.want)
		}
	}
}

func TestACommandThatHangsEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := TokenSource{Kind: FromCommand, Value: "sleep 3600 | cat"}.Read(ctx, nil)
	if err == nil || !strings.Contains(err.Error(), "did not end in time") {
		t.Errorf("got %v", err)
	}
}
