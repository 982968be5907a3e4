package jobs

import (
	"strings"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
)

func confirm(screen *harness.Screen, text string) {
	screen.Await(text, "Y confirm")
	screen.Press("Y")
}

// menuStory also shows that a job named like a command can be searched for.
func menuStory(s *scene) {
	job := server("promote", 1, oneCanary)
	s.deployCanary(job)
	screen := s.allowedTo("Pause and resume").Open(100, 30, "--", "promote")
	screen.Await("promote.app[0]")
	for _, step := range []struct{ entry, title, status string }{
		{"pause", "Pause the deployment of version 1 of promote", api.DeploymentStatusPaused},
		{"resume", "Resume the deployment of version 1 of promote", api.DeploymentStatusRunning},
	} {
		// The menu shows the snapshot of the moment when it was opened.
		harness.Await(s.t, "the entry to be on", func() bool {
			screen.Press("M")
			screen.Await("Actions on promote", "eligibility")
			isOn := !strings.Contains(screen.AwaitLine(step.entry+"  "), "off:")
			if !isOn {
				screen.Press("esc")
				screen.AwaitGone("Actions on promote")
			}
			return isOn
		})
		screen.Type(step.entry)
		screen.Press("enter")
		confirm(screen, step.title)
		harness.Await(s.t, "a deployment that is "+step.status, func() bool {
			d, _, err := s.API.Jobs().LatestDeployment(job.Name, nil)
			return err == nil && d.Status == step.status
		})
		screen.Await("Verified")
	}
}

// fixStory has a version that deploys cleanly, and then fails its check.
func fixStory(s *scene) {
	job := server("orders", 1)
	s.Deploy(withRelease(job, "good"))
	defer s.Stop(job)
	s.Deploy(withRelease(job, "bad"))
	harness.Must(s.t, s.SetHTTPFailing(s.AwaitRunning(job, 1)[0].ID, true))

	d := s.allowedTo("`revert`")
	suggestsRevert := func(r harness.Result) bool { return strings.Contains(r.Stdout, "drover revert orders@default 0") }
	d.RunUntil(suggestsRevert, "why", "orders", "-grace", "0s")

	screen := d.Open(100, 30, "-grace", "0s", "job:orders")
	screen.Await("orders.app[0]")
	screen.Press("4", "/")
	screen.Type("'orders")
	screen.Press("enter")
	screen.Await("revert orders to version 0")
	screen.Press("F")
	confirm(screen, "+ Env[RELEASE]: good")
	screen.Await("Verified")
	s.expectServing(job, "good")
}
