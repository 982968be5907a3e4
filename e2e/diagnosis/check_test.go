package diagnosis_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestCheckCannotTellWithoutAClusterOrWithBadUsage(t *testing.T) {
	t.Parallel()
	drover := harness.NewDrover(t)
	for want, args := range map[string][]string{
		"refused":                  nil,
		"unknown flag -jsno":       {"-jsno"},
		"needs a unit":             {"-grace", "5"},
		"cannot be negative":       {"-grace=-1s"},
		`no rule is called "nope"`: {"-ignore", "nope:web"},
		"takes no arguments":       {"web"},
	} {
		drover.Run(append([]string{"check"}, args...)...).Expect(3, want).ExpectNone("OK")
		r := parse(drover.Run(slices.Concat([]string{"check"}, args, []string{"-json"})...).Expect(3, `"findings": []`))
		if r.Status != rules.StatusUnknown || len(r.Incomplete) != 1 || !strings.Contains(r.Incomplete[0], want) {
			t.Errorf("check %v -json gave %+v", args, r)
		}
	}
	drover.Run("check", "-watch", "-json").Expect(3, `"event":"incomplete"`)
}

func TestCheckExitCodesAndNoiseControl(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ACL: true})
	s.drover.Run("check").Expect(0, "OK: no problems", "1 node")
	s.drover.Run("check", "-json").Expect(0, `"status": "ok"`, `"incomplete": []`, `"findings": []`)

	blind := s.drover.With("NOMAD_TOKEN=" + s.CreateToken("jobs", `namespace "*" { policy = "read" }`).SecretID)
	blind.Run("check").Expect(3, "UNKNOWN", "node:read")

	half := sandbox.Job{Name: "half", Count: 2, MemoryMB: 3000}
	s.Submit(half)
	s.AwaitRunning(half, 1)
	s.drover.Run("check", "-grace", "1h").Expect(0, "info  placement-blocked  half")
	s.drover.Run("check", "-grace", "0s").Expect(1, "WARNING: placement-blocked half", "c1 has 1096 MB free", "related: warning  below-count")
	s.drover.Run("-grace", "0s").Expect(1, "WARNING: placement-blocked half")
	blind.Run("check", "-grace", "0s").Expect(1, "Nomad's last word", "memory exhausted on 1 node", "could not read: nodes")

	huge := sandbox.Job{Name: "huge", MemoryMB: 9000}
	s.Submit(huge)
	s.AwaitBlocked(huge)
	s.drover.Run("check", "-grace", "0s").Expect(2, "CRITICAL: placement-blocked huge")
	s.drover.Run("check", "-grace", "0s", "-ignore", "placement-blocked:huge").Expect(1, "1 finding hidden").ExpectNone("huge")
	s.drover.Run("check", "-grace", "0s", "-ignore", "placement-blocked", "-json").Expect(0, `"hidden": 2`)

	huge.Meta = map[string]string{"drover.ignore": "restart-loop, placement-blocked"}
	s.Submit(huge)
	s.await(func(r report) bool { return r.Status == rules.StatusWarning && r.Hidden == 1 })
}

func TestWatchFollowsAFindingThroughAnOutage(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	proxy := harness.NewProxy(t, s.Addr)
	text := s.drover.Start("check", "-watch", "-grace", "0s", "-address", proxy.URL)
	lines := s.drover.Start("check", "-watch", "-json", "-grace", "0s", "-address", proxy.URL)
	job := sandbox.Job{Name: "huge", MemoryMB: 9000}
	s.Submit(job)
	text.Await("opened critical placement-blocked huge: needs 9000 MB memory")
	lines.Await(`"rule":"placement-blocked"`)

	restore := proxy.Refuse("/")
	s.Stop(job)
	text.Await("incomplete could not read: the current state")
	lines.Await(`"event":"incomplete"`)
	if strings.Contains(text.Stdout(), "cleared critical placement-blocked") {
		t.Errorf("it cleared while Nomad could not be read:\n%s", text.Stdout())
	}
	restore()
	text.Await("complete the whole cluster", "cleared critical placement-blocked huge: lasted")
	lines.Await(`"event":"cleared","id":"placement-blocked/default/huge/app"`)
	lines.Signal(os.Interrupt)

	var events []string
	for line := range strings.Lines(lines.Wait().Expect(0).Stdout) {
		var got struct {
			Event  string
			Rule   rules.Rule
			Lasted int `json:"lasted_seconds"`
		}
		harness.Must(t, json.Unmarshal([]byte(line), &got))
		if got.Rule == "" || got.Rule == rules.PlacementBlocked {
			events = append(events, got.Event)
		}
		if got.Event == "cleared" && got.Rule == rules.PlacementBlocked && got.Lasted < 5 {
			t.Errorf("it outlasted the outage, yet: %s", line)
		}
	}
	if want := []string{"opened", "incomplete", "complete", "cleared"}; !slices.Equal(events, want) {
		t.Errorf("the events are %v, want %v", events, want)
	}
}
