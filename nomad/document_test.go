package nomad_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"drover/cluster"
	"drover/nomad"
)

// Current agents blank these fields themselves, so it takes a fake to send them.
func TestDocumentHidesCredentials(t *testing.T) {
	const token = "0f0e0d0c-1111-4222-8333-444455556666"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"SecretID":"s3cret","SignedIdentities":{"a":"jwt1","b":"jwt2"},"VaultToken":"",`+
			`"Env":{"T":"x`+token+`","Run":"a \u0026\u0026 b \\u0026 `+"\u202e"+`"}}`)
	}))
	defer server.Close()
	client, err := nomad.New(nomad.Config{Address: server.URL, Token: token})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	lines, err := client.ObjectJSON(t.Context(), cluster.Subject{Kind: cluster.KindNode, ID: "n1"})
	const want = `{
  "SecretID": "[hidden]",
  "SignedIdentities": {
    "a": "[hidden]",
    "b": "[hidden]"
  },
  "VaultToken": "",
  "Env": {
    "T": "x[hidden]",
    "Run": "a && b \\u0026 \u202e"
  }
}`
	if got := strings.Join(lines, "\n"); err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}
