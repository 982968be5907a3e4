package cluster

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPrefixesGoBeforeEveryCommandAndNowhereElse(t *testing.T) {
	prefixes := CommandPrefixes{Nomad: "N=1 ", Consul: "C=1 ", Drover: "D=1 "}
	for _, want := range []string{
		"N=1 nomad job eval -namespace prod web",
		"N=1 nomad node eligibility -disable n && N=1 nomad alloc stop a; N=1 nomad node eligibility -enable n",
		"C=1 consul members",
		"N=1 nomad job status -namespace nomad server",
		`N=1 nomad job stop 'a; nomad job b' && N=1 nomad job stop 'it'\''s; nomad job c'`,
		"drover does not wait. Before you power the node's machine off, run: D=1 drover wait 1a2b",
		"see the volume's plugin with N=1 nomad volume status, then D=1 drover check",
		`its log says "try nomad job run", so then drover waits`,
	} {
		text := strings.NewReplacer("N=1 ", "", "C=1 ", "", "D=1 ", "").Replace(want)
		if got := prefixes.Apply(text); got != want || prefixes.Apply(got) != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestACommandWithAPlaceholderDoesNotRun(t *testing.T) {
	placeholder := Placeholder("DROVER_TEST_ITEM", "set it to KEY=VALUE")
	for _, command := range []string{"echo ran " + placeholder, "A=" + placeholder + " env echo ran"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "set it to KEY=VALUE") {
			t.Errorf("%s: %v: %s", command, err, out)
		}
	}
}
