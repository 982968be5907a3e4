package rules

import (
	"testing"

	"drover/cluster"
)

func TestACheckWithoutANameIsCalledByItsService(t *testing.T) {
	for name, want := range map[string]string{
		`service: "shop" check`: "check of shop answers 404; check of service shop fails with status 404",
		"ready":                 "check ready answers 404; check ready of service shop fails with status 404",
	} {
		check := &cluster.CheckResult{Service: "shop", Check: name, StatusCode: 404}
		if got := checkSummary(check) + "; " + describeCheck(check); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
