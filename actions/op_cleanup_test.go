package actions

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"drover/nomad"
)

func TestOnlyANodeOrTheLeaderShowsADirectoryGone(t *testing.T) {
	const unknown = `Unknown allocation "a1"`
	for _, test := range []struct {
		name, refusal         string
		isCollected, wantGone bool
	}{
		{name: "the node has removed it", refusal: "stat /data/alloc/a1: no such file or directory", wantGone: true},
		{name: "a server that has just started does not know it", refusal: unknown},
		{name: "the leader does not know it either", refusal: unknown, isCollected: true, wantGone: true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path != "/v1/allocation/a1":
				http.Error(w, test.refusal, http.StatusNotFound)
			case test.isCollected:
				http.Error(w, "alloc not found", http.StatusNotFound)
			default:
				fmt.Fprint(w, `{"ID": "a1", "Namespace": "default", "JobID": "web", "NodeID": "n1", "DesiredStatus": "stop", "ClientStatus": "complete"}`)
			}
		}))
		t.Cleanup(server.Close)
		client, err := nomad.New(nomad.Config{Address: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		isGone, err := isDirectoryGone(t.Context(), client, Target{Namespace: "default", ID: "a1"})
		if isGone != test.wantGone || err != nil {
			t.Errorf("%s: gone is %t, and the error %v", test.name, isGone, err)
		}
	}
}
