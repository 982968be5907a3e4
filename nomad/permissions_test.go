package nomad

import (
	"testing"

	"drover/cluster"
)

func TestTheClosestRuleDecides(t *testing.T) {
	p := Permissions{policiesKnown: true, namespaces: map[string][]string{
		"*":         capabilitiesOfPolicy("write"),
		"prod-*":    capabilitiesOfPolicy("read"),
		"prod-lab*": {"alloc-lifecycle"},
		"vault":     append(capabilitiesOfPolicy("write"), "deny"),
	}}
	for namespace, want := range map[string]cluster.Answer{"dev": cluster.Yes, "prod-eu": cluster.No, "prod-lab2": cluster.Yes, "vault": cluster.No} {
		if got := p.HasCapability(namespace, "alloc-lifecycle"); got != want {
			t.Errorf("%s: got %s, want %s", namespace, got, want)
		}
	}
	if got := (Permissions{}).HasCapability("dev", "read-job"); got != cluster.CannotTell {
		t.Errorf("without policies: got %s", got)
	}
}
