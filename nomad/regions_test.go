package nomad

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// A real region takes up to a minute to leave /v1/regions.
func TestARegionThatIsDownIsFoundInGossip(t *testing.T) {
	for membersStatus, want := range map[int]string{http.StatusOK: "{[east global] global}", http.StatusForbidden: "{[global] }"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/v1/regions":
				fmt.Fprint(w, `["global"]`)
			case membersStatus == http.StatusOK:
				fmt.Fprint(w, `{"ServerRegion": "global", "Members": [
					{"Status": "alive", "Tags": {"region": "global"}}, {"Status": "failed", "Tags": {"region": "east"}}]}`)
			default:
				http.Error(w, "Permission denied", membersStatus)
			}
		}))
		t.Cleanup(server.Close)
		client, err := New(Config{Address: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		regions, err := client.Regions(t.Context())
		if got := fmt.Sprint(regions); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
