package actions_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"drover/actions"
	"drover/cluster"
	"drover/nomad"
)

func TestShellIsGuardedAndRecorded(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, "Permission denied", http.StatusForbidden)
	}))
	defer server.Close()
	client, err := nomad.New(nomad.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	a := &cluster.Alloc{ID: "5f2c81d0-0000", Name: "web.app[0]", Namespace: "prod"}
	audit := filepath.Join(t.TempDir(), "audit.jsonl")
	fails := func(opts actions.Options, want string) {
		t.Helper()
		_, err := actions.NewExecutor(client, opts).Shell(t.Context(), actions.Shell{Alloc: a, Task: "main"}, nomad.Terminal{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}

	fails(actions.Options{AuditPath: audit, ReadOnly: true}, "read-only")
	fails(actions.Options{AuditPath: t.TempDir()}, "cannot write the audit log")
	if requests.Load() > 0 {
		t.Fatal("a shell that was refused reached Nomad")
	}

	if err := os.WriteFile(audit, []byte("{\"v\":1,\"cut sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	fails(actions.Options{AuditPath: audit}, "lacks alloc-exec in namespace prod")
	records, err := actions.NewExecutor(client, actions.Options{AuditPath: audit}).History()
	if err != nil || len(records) != 1 || records[0].Subjects[0] != a.Subject() || records[0].Outcome != actions.Halted {
		t.Errorf("the history is %+v, %v", records, err)
	}
}
