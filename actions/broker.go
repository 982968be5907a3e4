package actions

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// wholeCluster is the target of a call that names nothing.
var wholeCluster = Target{Kind: cluster.KindCluster, Name: "the cluster"}

func (ResumeBroker) draft(p *planner) {
	p.title("resume-broker", "Resume the evaluation broker")
	p.add(Step{
		Op: OpResumeBroker, Target: p.target(wholeCluster), Summary: "resume the evaluation broker",
		Command: rules.Command("operator scheduler set-config -pause-eval-broker=false", ""),
	})
	waiting := 0
	for e := range p.snap.Evals() {
		if awaitsScheduler(e) {
			waiting++
		}
	}
	p.expect("Scheduling starts again in every namespace, with %s waiting. The scheduler's other settings stay.", human.Count(waiting, "evaluation"))
	p.warn("Somebody paused it, perhaps to get through an outage.")
}

// resumeBroker sends back every setting as it came, known to drover or not,
// because Nomad replaces the configuration whole.
func (s *step) resumeBroker(ctx context.Context) error {
	const path, paused = "/v1/operator/scheduler/configuration", "PauseEvalBroker"
	var current struct{ SchedulerConfig map[string]json.RawMessage }
	if err := s.check(ctx, func(ctx context.Context) error { return s.client.Get(ctx, path, nil, &current) }); err != nil {
		return err
	}
	config := current.SchedulerConfig
	if string(config[paused]) != "true" {
		return skipped("it is not paused")
	}
	config[paused] = json.RawMessage("false")
	var reply struct{ Updated *bool }
	return s.send(ctx, call{
		method: http.MethodPut, path: path, query: url.Values{"cas": {string(config["ModifyIndex"])}}, body: config, out: &reply,
		took: func(ctx context.Context) (bool, error) {
			if reply.Updated != nil && !*reply.Updated {
				return false, failed("somebody changed the scheduler's settings at the same moment, so Nomad kept theirs")
			}
			still, err := s.client.BrokerPaused(ctx)
			return err == nil && !still, err
		},
	})
}
