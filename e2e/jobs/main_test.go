// Package jobs tests scale, stop, start, revert, promote, abort and rerun on real agents.
package jobs

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// TestJobCommands runs every story on one cluster. Each has jobs of its own, and acts
// with the least policy that the manual gives.
func TestJobCommands(t *testing.T) {
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: sandbox.DefaultClients(1)})
	for name, story := range map[string]func(*scene){
		"scale":                  scaleStory,
		"scale during a write":   scaleRaceStory,
		"stop and start":         stopAndStartStory,
		"revert":                 revertStory,
		"promote":                promoteStory,
		"abort":                  abortStory,
		"abort with auto_revert": autoRevertStory,
		"rerun a sysbatch job":   rerunSysbatchStory,
		"the menu":               menuStory,
		"revert as the fix":      fixStory,
		"rerun a batch job":      rerunBatchStory,
		"rerun a dispatched run": rerunDispatchStory,
		"launch a periodic job":  launchStory,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(&scene{Cluster: c.ForSubtest(t), t: t})
		})
	}
}

// scene is one story's view of the cluster.
type scene struct {
	*harness.Cluster
	t      *testing.T
	tokens int
}

// capabilitiesFromManual reads the row of docs/access.md that begins with a text.
func (s *scene) capabilitiesFromManual(row string) []string {
	s.t.Helper()
	manual, err := os.ReadFile("../../docs/access.md")
	harness.Must(s.t, err)
	cells := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(row) + `[^|]*\|([^|]*)\|([^|]*)\|$`).FindStringSubmatch(string(manual))
	if cells == nil {
		s.t.Fatalf("the manual has no row for %s", row)
	}
	cell := cells[1]
	if s.NomadIsAtLeast("1.11.2") {
		cell = cells[2]
	}
	return regexp.MustCompile("[a-z]+-[a-z]+").FindAllString(cell, -1)
}

// allowedTo gives a drover whose token can read, and do what some rows of the manual say.
func (s *scene) allowedTo(rows ...string) *harness.Drover {
	s.t.Helper()
	capabilities := []string{"list-jobs", "read-job"}
	for _, row := range rows {
		capabilities = append(capabilities, s.capabilitiesFromManual(row)...)
	}
	policy := fmt.Sprintf("namespace \"*\" { capabilities = [\"%s\"] }\nnode { policy = \"read\" }", strings.Join(capabilities, `", "`))
	s.tokens++
	name := fmt.Sprint(strings.NewReplacer("/", "-", "_", "-").Replace(s.t.Name()), s.tokens)
	return s.Drover().With("NOMAD_TOKEN=" + s.CreateToken(name, policy).SecretID)
}

// server is a service that answers HTTP, and is healthy as soon as its check passes.
func server(name string, count int, edits ...func(*api.TaskGroup)) sandbox.Job {
	return sandbox.Job{
		Name: name, Count: count, Service: name, HTTPCheckPath: "/", Script: sandbox.HTTPServerScript,
		Edit: func(j *api.Job) {
			j.TaskGroups[0].Update.MinHealthyTime = new(100 * time.Millisecond)
			for _, edit := range edits {
				edit(j.TaskGroups[0])
			}
		},
	}
}

func withRelease(job sandbox.Job, release string) sandbox.Job {
	job.Env = map[string]string{"RELEASE": release, "DB_PASSWORD": "hunter-" + release}
	return job
}

func (s *scene) info(id string) *api.Job {
	s.t.Helper()
	job, _, err := s.API.Jobs().Info(id, nil)
	harness.Must(s.t, err)
	return job
}

func (s *scene) expectVersion(job sandbox.Job, want uint64) {
	s.t.Helper()
	if got := *s.info(job.Name).Version; got != want {
		s.t.Fatalf("%s is at version %d, want %d", job.Name, got, want)
	}
}

// expectServing asks every copy that has not ended, without waiting, and compares their releases.
func (s *scene) expectServing(job sandbox.Job, releases ...string) {
	s.t.Helper()
	var got []string
	for _, stub := range s.Allocs(job) {
		if stub.ClientStatus == "complete" || stub.ClientStatus == "failed" {
			continue
		}
		a, _, err := s.API.Allocations().Info(stub.ID, nil)
		harness.Must(s.t, err)
		port := a.AllocatedResources.Shared.Ports[0]
		request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, fmt.Sprintf("http://%s:%d/", port.HostIP, port.Value), nil)
		harness.Must(s.t, err)
		reply, err := http.DefaultClient.Do(request)
		harness.Must(s.t, err)
		harness.Must(s.t, reply.Body.Close())
		got = append(got, fmt.Sprint(a.Job.TaskGroups[0].Tasks[0].Env["RELEASE"], " ", reply.StatusCode))
	}
	var want []string
	for _, release := range releases {
		want = append(want, release+" 200")
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("the copies of %s answer %q, want %q", job.Name, got, want)
	}
}
