package investigate

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/klauspost/compress/zstd"

	"drover/e2e/harness"
	"drover/sandbox"
)

// chat keeps what is posted to it.
type chat struct {
	url    string
	mu     sync.Mutex
	events []string // "opened web team-a"
}

func startChat(t *testing.T) *chat {
	c := &chat{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var m struct {
			Event, Owner string
			Subject      struct{ Name string }
		}
		if err := json.Unmarshal(body, &m); err != nil || strings.Contains(string(body), canary) {
			t.Errorf("%v in %s", err, body)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.events = append(c.events, strings.TrimSpace(m.Event+" "+m.Subject.Name+" "+m.Owner))
	}))
	t.Cleanup(server.Close)
	c.url = server.URL + "/hooks/" + canary
	return c
}

func (c *chat) await(t *testing.T, event string) []string {
	t.Helper()
	var events []string
	harness.Await(t, event, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		events = slices.Clone(c.events)
		return slices.Contains(events, event)
	})
	return events
}

const canary = "canary7f3a"

// textOfFiles is all that is under a folder, with segments decompressed.
func textOfFiles(t *testing.T, dir string) string {
	var all strings.Builder
	harness.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		raw, err := os.ReadFile(path)
		all.WriteString(path + string(raw))
		if _, compressed, _ := strings.Cut(string(raw), "\n"); strings.HasSuffix(path, ".segment") {
			text, err := zstd.NewReader(strings.NewReader(compressed), zstd.WithDecoderConcurrency(1))
			harness.Must(t, err)
			defer text.Close()
			_, _ = io.Copy(&all, text) // one that was cut short ends in an error
		}
		return err
	}))
	return all.String()
}

func TestRecordPagesOnceAcrossAKillAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	web := sandbox.Job{
		Name: "web", Service: "web", HTTPCheckPath: "/", Meta: map[string]string{"owner": "team-a", "key": canary},
		Script: strings.Replace(sandbox.HTTPServerScript, "out of order", canary, 1),
		Env:    map[string]string{"KEY": canary}, Template: canary,
	}
	report := sandbox.Job{Name: "report", Type: "batch", Script: "echo error: " + canary + "; exit 1", Restart: sandbox.NoRestarts()}
	report.Edit = func(job *api.Job) { job.ParameterizedJob = &api.ParameterizedJobConfig{Payload: "required"} }
	c.Deploy(web)
	c.Submit(report)
	room := startChat(t)
	drover := c.Drover().With("DROVER_WEBHOOK=" + room.url)

	first := drover.Start("record", "-grace", "0s")
	first.Await("watching")
	drover.RunUntil(func(r harness.Result) bool { return r.Code == 0 }, "report")
	harness.Must(t, c.SetHTTPFailing(c.Allocs(web)[0].ID, true))
	room.await(t, "opened web team-a")
	harness.Await(t, "the note of the delivery", func() bool {
		notes, _ := filepath.Glob(filepath.Join(drover.StateDir, "drover/history/*/webhook-*.json"))
		return len(notes) > 0
	})
	first.Signal(syscall.SIGKILL)
	first.Wait()

	second := drover.Start("record", "-grace", "0s")
	second.Await("opened critical check-failing web")
	_, _, err := c.LiveAPI().Jobs().Dispatch("report", nil, []byte(canary), "", nil)
	harness.Must(t, err)
	second.Await("report")
	isCritical := func(r harness.Result) bool { return r.Code == 2 && strings.Contains(r.Stdout, "503") }
	drover.RunUntil(isCritical, "check", "-at", "2s", "-grace", "0s").Expect(2, "This is not the present", "check-failing")
	drover.RunUntil(isCritical, "why", "web", "-at", "2s", "-grace", "0s").Expect(2, "0 of 1 serving")
	c.Stop(web)
	room.await(t, "cleared web team-a")
	c.Kill("s1")
	events := room.await(t, "blind")
	if opens := slices.DeleteFunc(events, func(e string) bool { return e != "opened web team-a" }); len(opens) != 1 {
		t.Errorf("web was announced %d times", len(opens))
	}
	second.Signal(syscall.SIGTERM)
	result := second.Wait()
	result.Expect(0)

	stored := textOfFiles(t, drover.StateDir)
	if strings.Contains(stored+result.Stdout+result.Stderr, canary) || !strings.Contains(stored, `"status_code":503`) {
		t.Errorf("the files hold the secret, or lack the failing check:\n%s", stored)
	}

	// No server is left to ask.
	drover.Run("report", "-grace", "0s").Expect(0, "web: check failing", "0 of 1 for web", "team-a", "nothing was recorded", "drover could not read")
	drover.Run("check", "-at", "2d").Expect(3, "outside history")
}

// startPrometheus returns its URL.
func startPrometheus(t *testing.T, target string) string {
	binary, err := sandbox.Source{}.ObtainPrometheus(t.Context(), func(step string) { t.Log(step) })
	harness.Must(t, err)
	alerts, err := filepath.Abs("../../deploy/drover-alerts.yml")
	harness.Must(t, err)
	dir := t.TempDir()
	config := fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
scrape_configs: [{job_name: drover, static_configs: [{targets: [%q]}]}]}`, alerts, target)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	harness.Must(t, err)
	cmd := exec.CommandContext(t.Context(), binary.Path, "--web.listen-address=127.0.0.1:0")
	cmd.Dir = dir
	cmd.Stderr = log
	harness.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		harness.Must(t, log.Close())
	})
	return "http://" + awaitListeningAddress(t, cmd.Process.Pid)
}

// awaitListeningAddress finds a process's port in /proc, since Prometheus does not log it.
func awaitListeningAddress(t *testing.T, pid int) string {
	listening := regexp.MustCompile(`(?m)^ *\d+: 0100007F:(\w{4}) \S+ 0A(?: +\S+){5} +(\d+)`)
	port := 0
	harness.Await(t, "Prometheus to listen", func() bool {
		sockets, _ := os.ReadFile("/proc/net/tcp")
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, socket := range listening.FindAllStringSubmatch(string(sockets), -1) {
			isSocket := func(file string) bool {
				target, _ := os.Readlink(file)
				return target == "socket:["+socket[2]+"]"
			}
			if slices.ContainsFunc(files, isSocket) {
				_, _ = fmt.Sscanf(socket[1], "%X", &port)
			}
		}
		return port != 0
	})
	return fmt.Sprintf("127.0.0.1:%d", port)
}

func awaitSeries(t *testing.T, prometheus, query string) {
	t.Helper()
	client := &http.Client{Timeout: 10 * time.Second}
	harness.Await(t, query, func() bool {
		reply, err := client.PostForm(prometheus+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return false
		}
		defer func() { _ = reply.Body.Close() }()
		var answer struct{ Data struct{ Result []any } }
		return json.NewDecoder(reply.Body).Decode(&answer) == nil && len(answer.Data.Result) > 0
	})
}

func TestTheShippedJobFeedsTheShippedAlertRules(t *testing.T) {
	t.Parallel()
	// The job needs Nomad 1.5, whichever version the other scenarios run on.
	newest := sandbox.Source{Version: sandbox.DefaultNomadVersion}
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: sandbox.DefaultClients(1), NomadSource: newest})
	c.CreateNamespace("shop")
	token := c.CreateToken("reader", `namespace "*" { capabilities = ["list-jobs", "read-job"] }
node { policy = "read" }`)
	secrets := &api.Variable{Path: "nomad/jobs/drover-record", Items: api.VariableItems{"token": token.SecretID}}
	_, _, err := c.LiveAPI().Variables().Create(secrets, nil)
	harness.Must(t, err)
	// The agents' user cannot reach the test's own copy.
	program, err := os.ReadFile(harness.BinaryPath(t))
	harness.Must(t, err)
	binary := filepath.Join(c.SharedDir, "drover")
	harness.Must(t, os.WriteFile(binary, program, 0o755))
	hcl, err := os.ReadFile("../../deploy/drover-record.nomad.hcl")
	harness.Must(t, err)
	job, err := c.LiveAPI().Jobs().ParseHCLOpts(&api.JobsParseRequest{
		JobHCL:    strings.Replace(string(hcl), `"record",`, `"record", "-grace", "0s",`, 1),
		Variables: fmt.Sprintf("address = %q\nbinary = %q\ndriver = \"raw_exec\"", c.Servers[0].Addr, binary),
	})
	harness.Must(t, err)
	_, _, err = c.LiveAPI().Jobs().Register(job, nil)
	harness.Must(t, err)
	c.Submit(sandbox.Job{Name: "big", Namespace: "shop", MemoryMB: 9000, Meta: map[string]string{"owner": "team-b"}})

	var services []*api.ServiceRegistration
	harness.Await(t, "the recorder's service", func() bool {
		services, _, _ = c.LiveAPI().Services().Get("drover-record", nil)
		return len(services) > 0
	})
	prometheus := startPrometheus(t, fmt.Sprintf("%s:%d", services[0].Address, services[0].Port))
	awaitSeries(t, prometheus, `ALERTS{alertname=~"Nomad.*", alertstate="firing", namespace="shop", subject="big", owner="team-b"}`)
	awaitSeries(t, prometheus, `drover_copies_wanted{nomad_job="big"} - drover_copies_serving == 1`)
	awaitSeries(t, prometheus, `drover_can_see * drover_history_recording == 1`)
	c.Kill("s1")
	awaitSeries(t, prometheus, `ALERTS{alertname="DroverBlind"}`)
}
