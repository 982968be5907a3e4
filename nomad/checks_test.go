package nomad

import (
	"slices"
	"testing"

	"drover/cluster"
)

func TestChecksLeaveOutRunsThatTheNodeCancelled(t *testing.T) {
	client := clientAnswering(t, `{
		"current":  {"Status": "success", "StatusCode": 200, "Output": "nomad: http ok"},
		"old-http": {"Status": "failure", "Output": "nomad: Get \"https://10.0.0.1:80/\": context canceled"},
		"old-tcp":  {"Status": "failure", "Output": "dial tcp 10.0.0.1:80: operation was canceled"},
		"own-text": {"Status": "failure", "StatusCode": 500, "Output": "query: context canceled"},
		"slow":     {"Status": "failure", "Output": "nomad: Get \"http://10.0.0.1:80/\": context deadline exceeded"}
	}`)
	results, err := client.Checks(t.Context(), &cluster.Alloc{ID: "a"})
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, result := range results {
		ids = append(ids, result.ID)
	}
	if want := []string{"current", "own-text", "slow"}; !slices.Equal(ids, want) {
		t.Errorf("the results are %q, want %q", ids, want)
	}
}
