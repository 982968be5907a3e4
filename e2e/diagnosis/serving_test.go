package diagnosis_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/poller"
	"drover/rules"
	"drover/sandbox"
	"drover/watch"
)

// servingScene is a scene with a mirror whose poller runs.
type servingScene struct {
	*scene
	mirror *watch.Mirror
}

func (s *scene) startPolling() servingScene {
	client, err := nomad.New(nomad.Config{Address: s.Addr})
	harness.Must(s.t, err)
	s.t.Cleanup(client.Close)
	options := watch.Options{Poller: poller.New(poller.Options{ConsulAddress: s.ConsulAddr})}
	mirror := watch.Start(s.t.Context(), client, options)
	s.t.Cleanup(mirror.Close)
	return servingScene{scene: s, mirror: mirror}
}

// awaitServing waits until a copy has an answer, for a reason that holds the text.
func (s servingScene) awaitServing(allocID string, answer cluster.Answer, reason string) cluster.Serving {
	s.t.Helper()
	ctx := s.Context()
	var got cluster.Serving
	for snap := s.mirror.Latest(); ; {
		if a := snap.Alloc(allocID); a != nil {
			got = snap.Serving(a)
		}
		if got.Answer == answer && strings.Contains(got.Reason, reason) {
			return got
		}
		next, err := s.mirror.Next(ctx, snap)
		if err != nil {
			s.t.Fatalf("the copy is %s (%s), want %s (%s): %v", got.Answer, got.Reason, answer, reason, err)
		}
		snap = next
	}
}

// awaitUnchecked waits until check lists an entry that holds the text.
func awaitUnchecked(drover *harness.Drover, text string) {
	holdsText := func(u cluster.Unchecked) bool { return strings.Contains(u.What+u.Why+u.Cure, text) }
	drover.RunUntil(func(result harness.Result) bool {
		var r struct{ Unchecked []cluster.Unchecked }
		result.DecodeJSON(&r)
		return slices.ContainsFunc(r.Unchecked, holdsText)
	}, "check", "-json")
}

func TestServingAndUsage(t *testing.T) {
	s := newScene(t, sandbox.Options{Consul: true, ClientHCL: []string{sandbox.ReportUsageHCL}}).startPolling()
	inNomad := sandbox.Job{Name: "web", Node: "c1", Service: "web", HTTPCheckPath: "/", Script: sandbox.HTTPServerScript, MemoryMB: 256}
	inConsul := inNomad
	inConsul.Name = "orders"
	inConsul.Service = "orders"
	inConsul.ServiceProvider = "consul"
	inConsul.Node = "c2"
	idle := sandbox.Job{Name: "idle", Node: "c1"}
	// The use is far above the limit, since the exact figure differs between versions.
	hungry := sandbox.Job{Name: "hungry", Node: "c1", MemoryMB: 32, Script: `perl -e '$x = "x"; $x x= 64 << 20; sleep 7200' & wait`}
	s.Deploy(inNomad, inConsul, idle, hungry)
	web := s.Allocs(inNomad)[0].ID
	orders := s.Allocs(inConsul)[0].ID

	for _, allocID := range []string{web, orders} {
		s.awaitServing(allocID, cluster.Yes, "")
		harness.Must(t, s.SetHTTPFailing(allocID, true))
	}
	for _, allocID := range []string{web, orders} {
		failure := s.awaitServing(allocID, cluster.No, "check ready fails").FailingCheck
		if failure.StatusCode < 500 || !failure.HasPassed || failure.IsConsul != (allocID == orders) {
			t.Errorf("the failure is %+v", failure)
		}
		harness.Must(t, s.SetHTTPFailing(allocID, false))
	}
	s.awaitServing(web, cluster.Yes, "")
	s.awaitServing(orders, cluster.Yes, "")

	// Consul takes several seconds to miss an agent, which the steps in between use.
	s.Kill("consul-c2")
	s.awaitFinding(rules.NearLimit, "hungry", "memory = 32")
	hungry.MemoryMB = 256
	s.Submit(hungry)
	s.await(func(r report) bool { return r.find(rules.NearLimit, "of task main") == nil })
	awaitUnchecked(s.drover.With("CONSUL_HTTP_ADDR"), "set CONSUL_HTTP_ADDR")

	s.Freeze("c1")
	s.awaitServing(web, cluster.CannotTell, "the node does not answer")
	s.Thaw("c1")
	s.awaitServing(web, cluster.Yes, "")

	// Consul stops routing to a node whose agent has died, whatever its checks last said.
	s.awaitServing(orders, cluster.No, "Serf Health Status")
	s.Kill("consul-server")
	s.awaitServing(orders, cluster.CannotTell, "no answer from Consul")
	awaitUnchecked(s.drover, "no answer from Consul")

	// By now the copy is old enough for drover to expect its registration.
	s.loseRegistrationAndCure("web")
}

func (s *scene) loseRegistrationAndCure(service string) {
	var registrations []*api.ServiceRegistration
	isRegistered := func() bool {
		var err error
		registrations, _, err = s.API.Services().Get(service, sandbox.QueryOptions(s.Context(), ""))
		return err == nil && len(registrations) == 1
	}
	harness.Await(s.t, "the registration", isRegistered)
	_, err := s.API.Services().Delete(service, registrations[0].ID, sandbox.WriteOptions(s.Context(), ""))
	harness.Must(s.t, err)
	s.applyFix(s.awaitFinding(rules.ServiceMissing, "is not registered", `"severity":"critical"`), "nomad alloc restart")
	harness.Await(s.t, "a new registration", isRegistered)
}
