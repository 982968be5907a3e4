package jobs

import (
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func scaleStory(s *scene) {
	web := withRelease(server("web", 1, func(g *api.TaskGroup) {
		g.Scaling = &api.ScalingPolicy{Min: new(int64(1)), Max: new(int64(900))}
	}), "a")
	s.Deploy(web)
	defer s.Stop(web)
	d := s.allowedTo("`scale`")

	s.allowedTo().Run("scale", "web", "2", "-yes").Expect(1, "this token lacks")
	d.Run("scale", "wbe", "2", "-yes").Expect(1, "no job matches wbe")
	d.Run("scale", "web", "two", "-yes").Expect(2, "whole number")
	d.Run("scale", "web", "0", "-yes", "-anyway").Expect(1, "allows 1 to 900")
	d.Run("scale", "web", "500", "-yes").Expect(1, "of 500 copies", "-anyway")
	s.expectVersion(web, 0)

	d.Run("scale", "web", "2", "-yes").Expect(0, "Scale web.app from 1 to 2", "Verified")
	s.expectServing(web, "a", "a")

	// Nomad would stop web.app[1], the only copy that serves.
	var first string
	for _, a := range s.Allocs(web) {
		if a.Name == "web.app[0]" {
			first = a.ID
		}
	}
	harness.Must(s.t, s.SetHTTPFailing(first, true))
	isRefused := func(r harness.Result) bool { return r.Code != 0 }
	d.RunUntil(isRefused, "scale", "web", "1", "-dry-run").Expect(1, "stops the last serving copy")
	harness.Must(s.t, s.SetHTTPFailing(first, false))
	d.RunUntil(func(r harness.Result) bool { return !isRefused(r) }, "scale", "web", "1", "-dry-run")

	d.Run("scale", "web", "1", "-yes").Expect(0, "web.app[1]")
	s.expectServing(web, "a")
}

// scaleRaceStory changes the job after drover's last look. Nomad 1.4 has no guard against that.
func scaleRaceStory(s *scene) {
	job := sandbox.Job{Name: "raced", Type: "batch", Edit: func(j *api.Job) { j.ParameterizedJob = &api.ParameterizedJobConfig{} }}
	s.Submit(job)
	proxy := harness.NewProxy(s.t, s.Addr)
	var once sync.Once
	proxy.Answer("/v1/job/raced/scale", func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { s.Submit(withRelease(job, "b")) })
		proxy.Forward(w, r)
	})
	result := s.allowedTo("`scale`").With("NOMAD_ADDR="+proxy.URL).Run("scale", "raced", "3", "-yes")
	if *s.info("raced").TaskGroups[0].Count == 3 {
		result.Expect(1, "someone else changed raced at the same moment")
	} else {
		result.Expect(1, "conflicting job modify index")
	}
}

func stopAndStartStory(s *scene) {
	job := withRelease(server("api", 1, func(g *api.TaskGroup) {
		g.ShutdownDelay = new(time.Second)
		g.Scaling = &api.ScalingPolicy{Min: new(int64(0)), Max: new(int64(3)), Enabled: new(true)}
	}), "a")
	s.Deploy(job)
	defer s.Stop(job)

	s.allowedTo("`stop`").Run("stop", "api", "-yes").Expect(0, "api is down until it is started again")
	s.expectServing(job)
	s.allowedTo("`scale`").Run("scale", "api", "2", "-yes").Expect(1, "it is stopped")

	s.allowedTo("`start`").Run("start", "api", "-yes").Expect(0, "Verified")
	s.expectServing(job, "a")
	if !*s.info("api").TaskGroups[0].Scaling.Enabled {
		s.t.Error("the start left the scaling policy disabled")
	}
}

func revertStory(s *scene) {
	job := server("shop", 1)
	s.Deploy(withRelease(job, "good"))
	defer s.Stop(job)
	s.Deploy(withRelease(job, "bad"))
	job.Count = 2
	s.Deploy(withRelease(job, "bad"))
	d := s.allowedTo("`revert`")

	d.Run("revert", "shop", "7", "-yes").Expect(1, "has no version 7", "v1 (stable) and v0 (stable)")
	d.Run("revert", "shop", "v2", "-yes").Expect(1, "at version 2 already")
	d.Run("revert", "shop", "-dry-run", "-json").Expect(0, "Env[RELEASE]: edited").ExpectNone("good", "hunter")
	screen := d.Open(100, 40, "revert", "shop")
	screen.Await("Revert shop to version 0", "Env[RELEASE]: bad => good", "Env[DB_PASSWORD]: edited, [hidden]", "goes back too, from 2 to 1", "[y/N]")
	s.expectVersion(job, 2)
	screen.Press("y", "enter")
	if code := screen.Wait(); code != 0 {
		screen.Fatalf("exit code %d", code)
	}
	s.expectServing(job, "good")
}

// deployCanary deploys release a, and then leaves release b with a healthy canary, whose ID it returns.
func (s *scene) deployCanary(job sandbox.Job) string {
	s.Deploy(withRelease(job, "a"))
	s.t.Cleanup(func() { s.Stop(job) })
	s.Submit(withRelease(job, "b"))
	var group *api.DeploymentState
	harness.Await(s.t, "a healthy canary", func() bool {
		d, _, err := s.API.Jobs().LatestDeployment(job.Name, nil)
		harness.Must(s.t, err)
		group = d.TaskGroups["app"]
		return d.JobVersion == 1 && group.HealthyAllocs == 1
	})
	return group.PlacedCanaries[0]
}

func oneCanary(g *api.TaskGroup) { g.Update.Canary = new(1) }

func promoteStory(s *scene) {
	job := server("cart", 1, oneCanary)
	canary := s.deployCanary(job)
	d := s.allowedTo("`promote`")
	s.allowedTo("`scale`").Run("scale", "cart", "2", "-yes").Expect(1, "its deployment of version 1 is running")

	harness.Must(s.t, s.SetHTTPFailing(canary, true))
	d.RunUntil(func(r harness.Result) bool { return r.Code != 0 }, "promote", "cart", "-dry-run").Expect(1, "is not serving")
	harness.Must(s.t, s.SetHTTPFailing(canary, false))
	d.RunUntil(func(r harness.Result) bool { return r.Code == 0 }, "promote", "cart", "-dry-run")

	d.Run("promote", "cart", "-yes").Expect(0, "Verified")
	s.expectServing(job, "b")
	d.Run("promote", "cart", "-yes").Expect(1, "no deployment under way")

	// Going back gets a canary too, which the revert promotes.
	s.allowedTo("`revert`").Run("revert", "cart", "-yes").Expect(0, "its canaries serve")
	s.expectServing(job, "a")
}

func abortStory(s *scene) {
	job := server("feed", 1, oneCanary)
	s.deployCanary(job)
	s.allowedTo("`abort`").Run("abort", "feed", "-yes").Expect(0, "stays at version 1", "drover revert feed")
	s.expectServing(job, "a")
	s.allowedTo("`scale`").Run("scale", "feed", "2", "-yes").Expect(1, "would roll that version out again")
}

func autoRevertStory(s *scene) {
	job := server("news", 1, oneCanary, func(g *api.TaskGroup) { g.Update.AutoRevert = new(true) })
	s.deployCanary(job)
	s.allowedTo("`abort`").Run("abort", "news", "-yes").Expect(0, "auto_revert takes the job back to version 0")
	s.expectVersion(job, 2)
	s.expectServing(job, "a")
}
