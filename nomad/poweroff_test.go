package nomad

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"drover/cluster"
)

func TestPowerOffReadingFindsClaims(t *testing.T) {
	spec := &cluster.Group{Volumes: []cluster.Volume{
		{Type: cluster.VolumeTypeCSI, Source: "data", PerAlloc: true}, {Type: cluster.VolumeTypeHost, Source: "certs"},
	}}
	allocs := []*cluster.Alloc{{ID: "old", Name: "db.app[1]", Namespace: "prod", Spec: spec}}
	for name, tc := range map[string]struct {
		status               int
		body                 string
		isClaimed, isUnknown bool
	}{
		"claimed":             {status: http.StatusOK, body: `{"ID":"data[1]","WriteAllocs":{"old":null}}`, isClaimed: true},
		"claimed elsewhere":   {status: http.StatusOK, body: `{"ID":"data[1]","WriteAllocs":{"next":null}}`},
		"deregistered":        {status: http.StatusNotFound, body: "volume not found"},
		"a proxy's not found": {status: http.StatusNotFound, body: "no route", isUnknown: true},
		"denied":              {status: http.StatusForbidden, body: "Permission denied", isUnknown: true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v1/volume/csi/data[1]" && r.URL.Query().Get("namespace") == "prod" {
				w.WriteHeader(tc.status)
				fmt.Fprint(w, tc.body)
				return
			}
			fmt.Fprint(w, `{"Timestamp":1}`)
		}))
		t.Cleanup(server.Close)
		client, err := New(Config{Address: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		got := client.PowerOffReading(t.Context(), "c1", allocs)
		if len(got.Claimed) > 0 != tc.isClaimed || got.WhyClaimsUnknown != "" != tc.isUnknown || got.WhySilent != "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
