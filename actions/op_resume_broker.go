package actions

import (
	"context"
	"net/http"
	"net/url"

	"drover/nomad"
)

// OpResumeBroker resumes the evaluation broker.
var OpResumeBroker = declareOp(operation{name: "resume-broker", permission: operatorWrite, run: (*stepRun).resumeBroker})

// resumeBroker sends back every setting as it came, known to drover or not,
// because Nomad replaces the configuration whole.
func (s *stepRun) resumeBroker(ctx context.Context) error {
	var config nomad.SchedulerConfig
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		config, err = s.client.SchedulerConfig(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if !config.IsBrokerPaused() {
		return stepSkipped("it is not paused")
	}
	var reply struct{ Updated *bool }
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   nomad.SchedulerConfigPath,
		query:  url.Values{"cas": {config.ModifyIndex()}},
		body:   config.WithBrokerResumed(),
		reply:  &reply,
		tookEffect: func(ctx context.Context) (bool, error) {
			if reply.Updated != nil && !*reply.Updated {
				return false, stepFailed("somebody changed the scheduler's settings at the same moment, " +
					"so Nomad kept theirs")
			}
			isPaused, err := s.client.IsBrokerPaused(ctx)
			return err == nil && !isPaused, err
		},
	})
}
