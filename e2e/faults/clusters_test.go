package faults

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

// guarded is a cluster with ACLs, and the proxy through which drover reaches it.
type guarded struct {
	*harness.Cluster
	proxy *harness.Proxy
}

func startGuarded(t *testing.T) guarded {
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: sandbox.DefaultClients(1)})
	return guarded{Cluster: c, proxy: harness.NewProxy(t, c.Addr)}
}

func (g guarded) expectNoOtherCredentials(t *testing.T) {
	t.Helper()
	for _, r := range g.proxy.Requests("/") {
		token := r.Header.Get("X-Nomad-Token")
		if token != "" && token != g.Token || r.Header.Get("Authorization") != "" {
			t.Fatalf("%v came with another cluster's credentials: %v", r, r.Header)
		}
	}
}

func TestNamedClusters(t *testing.T) {
	t.Parallel()
	prod := startGuarded(t)
	staging := startGuarded(t)
	big := sandbox.Job{Name: "big", MemoryMB: 9000}
	prod.Submit(big)
	prod.AwaitBlocked(big)

	// The shell is set up for staging, with a region, a namespace and a password that prod lacks.
	newDrover := func(t *testing.T, moreConfig string) *harness.Drover {
		d := harness.NewDrover(t, "NOMAD_ADDR="+staging.proxy.URL, "NOMAD_TOKEN="+staging.Token, "STAGING_TOKEN="+staging.Token,
			"NOMAD_REGION=shell", "NOMAD_NAMESPACE=shell", "NOMAD_HTTP_AUTH=shell:password", "NOMAD_CACERT=/absent",
			"PATH="+filepath.Dir(prod.Nomad.Path)+":"+os.Getenv("PATH"))
		harness.Must(t, os.WriteFile(filepath.Join(d.Home, "prod-token"), []byte(prod.Token+"\n"), 0o600))
		d.WriteConfig(fmt.Sprintf(`
[clusters.prod]
address = %q
token_command = "cat ~/prod-token"
color = "red"

[clusters.staging]
address = %q
token_env = "STAGING_TOKEN"
read_only = true
`, prod.proxy.URL, staging.proxy.URL) + moreConfig)
		t.Cleanup(func() {
			prod.expectNoOtherCredentials(t)
			staging.expectNoOtherCredentials(t)
			expectInNoFile(t, d.StateDir, prod.Token, staging.Token, "prod-token")
		})
		return d
	}

	t.Run("one verdict over all", func(t *testing.T) {
		d := newDrover(t, "").With("DROVER_CLUSTER=gone")
		d.Run("check", "-all", "-grace", "0s").Expect(2, "CRITICAL: prod: placement-blocked big", "staging  ok").ExpectNone(prod.Token)
		d.Run("check", "-all", "-ignore", "placement-blocked,below-count,deployment-stuck").Expect(0, "OK: 2 clusters")

		d = newDrover(t, fmt.Sprintf("[clusters.down]\naddress = %q\n[clusters.locked]\naddress = %q\ntoken_command = 'echo $WHY >&2; exit 2'\n",
			harness.RefusingAddr(t), prod.proxy.URL))
		var report struct {
			Status   string
			Clusters []struct{ Cluster, Status string }
		}
		d.With("WHY=sealed").Run("check", "-all", "-json", "-ignore", "placement-blocked,below-count,deployment-stuck").Expect(3, "sealed", "refused").DecodeJSON(&report)
		if got := fmt.Sprint(report); got != "{unknown [{down unknown} {locked unknown} {prod ok} {staging ok}]}" {
			t.Errorf("got %s", got)
		}
	})

	t.Run("flags win and the token stays home", func(t *testing.T) {
		d := newDrover(t, "")
		d.Run("check", "-cluster", "prod", "-address", staging.proxy.URL).Expect(3, "does not get its name or its token", "needs an ACL token")
		d.Run("check", "-cluster", "prod", "-address", staging.proxy.URL, "-token", staging.Token).Expect(0).ExpectNone("on cluster prod")
		d.Run("drain", "c1", "-cluster", "staging", "-yes").Expect(1, "read-only")
	})

	t.Run("plans, pasted commands and a roll's command", func(t *testing.T) {
		d := newDrover(t, "")
		var report struct {
			Plan struct {
				Cluster string
				Steps   []struct{ Command string }
			}
		}
		d.Run("stop", "big", "-cluster", "prod", "-dry-run").Expect(0, "on cluster prod")
		d.Run("drain", "c1", "-cluster", "prod", "-dry-run", "-json").Expect(0).ExpectNone(prod.Token, "prod-token").DecodeJSON(&report)
		if report.Plan.Cluster != "prod" {
			t.Errorf("the plan is for %q", report.Plan.Cluster)
		}
		d.Shell("echo y | " + report.Plan.Steps[0].Command)
		if prod.Node("c1").SchedulingEligibility != "ineligible" || staging.Node("c1").SchedulingEligibility != "eligible" {
			t.Errorf("%s did not drain prod's node alone", report.Plan.Steps[0].Command)
		}
		d.Run("wait", "c1", "-cluster", "prod").Expect(0, "on cluster prod")
		prod.CancelDrain("c1")
		prod.SetEligible("c1", true)

		const command = `nomad job status big && test "$DROVER_CLUSTER" = prod`
		d.With("DROVER_CLUSTER=prod").Run("roll", "c1", "-yes", "-anyway", "-expect", "none", "-exec", command).Expect(0)
		if audit := d.Shell(`cat "$XDG_STATE_HOME/drover/audit.jsonl"`); !strings.Contains(audit, `"cluster_name":"prod"`) {
			t.Errorf("the audit log lacks the name:\n%s", audit)
		}
	})

	t.Run("switching", func(t *testing.T) {
		d := newDrover(t, fmt.Sprintf(`
[clusters.asks]
address = %q
token_command = 'printf "Pass%%s: " phrase >/dev/tty && read -r answer </dev/tty && cat ~/"$answer"'
`, prod.proxy.URL))
		screen := d.Open(80, 24, "-cluster", "staging", "-grace", "0s")
		screen.AwaitLine("drover", "staging", "read-only", "live")
		screen.Press("3", "space", "c")
		screen.AwaitLine("prod", "critical", "big")
		screen.AwaitLine("staging (here)", "ok")
		screen.AwaitLine("asks", "unknown", "token_command")
		if strings.Contains(screen.RawOutput(), "Passphrase") {
			screen.Fatalf("a token command prompted over the dashboard")
		}

		screen.Type("k\r3E")
		screen.AwaitLine("drover", "prod", "live")
		screen.Await("9000 MB")
		screen.AwaitGone("read-only")
		screen.Press("3")
		screen.Await("c1")
		screen.Press("E")
		screen.AwaitLine("prod", "c1", "ineligible")
		screen.Await("Y confirm")
		release := prod.proxy.Stall("/v1/node/")
		screen.Press("Y")
		screen.AwaitGone("Y confirm")
		screen.Press("c", "j", "enter")
		screen.Await("An action is running")
		release()
		screen.AwaitLine("staging", "ok")
		screen.Press("esc")
		screen.Await("Verified")
		harness.Await(t, "staging to be left alone", func() bool { return staging.proxy.CountInFlight("/") == 0 })
		d.RunUntil(func(r harness.Result) bool { return strings.Contains(r.Stdout, "big") }, "report", "-cluster", "prod", "-grace", "0s")

		screen.Press("c", "G", "enter")
		screen.Await("Passphrase:")
		screen.Type("wrong\r")
		screen.Await("The switch failed", "token_command")
		screen.AwaitLine("drover", "prod", "live")
		screen.Press("c", "G", "enter")
		harness.Await(t, "the second prompt", func() bool { return strings.Count(screen.RawOutput(), "Passphrase:") == 2 })
		screen.Type("prod-token\r")
		screen.AwaitLine("drover", "asks", "live")
		screen.Press("q")
		if code := screen.Wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		d.Run("report", "-cluster", "staging", "-grace", "0s").Expect(0).ExpectNone("big")
		replay := d.Open(80, 24, "replay", "-cluster", "prod", "-grace", "0s")
		replay.AwaitLine("prod", "PAST")
		replay.Await("big")
	})
}

func expectInNoFile(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(string(data), secret) }) {
			t.Errorf("%s holds a token", path)
		}
		return nil
	})
}

func TestSwitchingToARegionThatThenDies(t *testing.T) {
	t.Parallel()
	home := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(0)})
	east := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(0), Region: "east", FederateWith: home.Cluster})
	east.Submit(sandbox.Job{Name: "eastern"})
	harness.Await(t, "the regions to meet", func() bool {
		regions, _ := home.API.Regions().List()
		return len(regions) == 2
	})
	d := harness.NewDrover(t)
	d.WriteConfig(fmt.Sprintf("[clusters.prod]\naddress = %q\n", home.Addr))

	screen := d.Open(80, 24, "-cluster", "prod", "-grace", "0s")
	screen.Await("live")
	d.RunUntil(func(r harness.Result) bool { return strings.Contains(r.Stdout, "Incidents on prod") }, "report", "-cluster", "prod")
	screen.Press("c")
	screen.AwaitLine("east", "critical", "eastern")
	screen.Press("j", "enter")
	screen.AwaitLine("drover", "prod/east", "live")
	screen.Await("eastern")
	d.RunUntil(func(r harness.Result) bool { return strings.Contains(r.Stdout, "eastern") }, "report", "-cluster", "prod", "-region", "east", "-grace", "0s")
	d.RunUntil(func(r harness.Result) bool {
		return strings.Contains(r.Stdout, "NOMAD_ADDR="+home.Addr+" NOMAD_REGION=east nomad ")
	}, "check", "-at", "now", "-cluster", "prod", "-region", "east", "-grace", "0s")
	screen.Press("c")
	screen.AwaitLine("prod", " ok ")

	// The regions share an address, and each one's report has only its own actions.
	d.Run("stop", "eastern", "-cluster", "prod", "-region", "east", "-yes", "-m", "only in the east").Expect(0, "on cluster prod/east")
	d.Run("report", "-cluster", "prod", "-region", "east").Expect(0, "Incidents on prod/east", "only in the east")
	d.Run("report", "-cluster", "prod").Expect(0).ExpectNone("only in the east")

	east.Kill("s1")
	screen.AwaitLine("east (here)", "unknown")
	screen.Press("k", "enter")
	screen.AwaitGone("prod/east")
	screen.Await("live")
}

func TestABadConfigBreaksOnlyWhatNamesACluster(t *testing.T) {
	t.Parallel()
	d := harness.NewDrover(t)
	d.Run("check", "-all").Expect(3, "no cluster is named in")
	d.Run("check", "-all", "-json").Expect(3, `"status": "unknown"`, `"clusters": []`)
	d.Run("drain", "c1", "-cluster", "").Expect(2, "-cluster is empty")
	d.With("DROVER_CLUSTER= ").Run("drain", "c1").Expect(2, "DROVER_CLUSTER is blank")

	d.WriteConfig(fmt.Sprintf("[clusters.prod]\naddress = %q\n", harness.RefusingAddr(t)))
	d.Run("__complete", "--", "check", "-cluster", "p").Expect(0, "prod")
	d.Run("drain", "c1", "-cluster", "prd").Expect(2, `did you mean "prod"?`)
	d.Run("report", "-cluster", "prod").Expect(1, "no history")
	d.Run("print-token", "-cluster", "prod").Expect(1, "cluster prod has no token")
	d.Run("print-token").Expect(2, "-cluster")
	for _, flag := range []string{"-watch", "-at=5m", "-address=a", "-token=a", "-region=a", "-cluster=prod", "-insecure"} {
		d.Run("check", "-all", flag).Expect(3, "cannot go with -all")
	}

	d.WriteConfig("[clusters.prod]\naddrss = 'a'\n")
	d.Run("check", "-cluster", "prod").Expect(3, "config.toml, line 2", `"address"`)
	d.Run("check", "-all").Expect(3, "config.toml, line 2")
	d.Run("check").Expect(3, "refused").ExpectNone("config.toml")
	d.With("DROVER_CLUSTER=prod").Run("version").Expect(0)
}
