package nomad

import (
	"context"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// SchedulerConfigPath is where the scheduler's configuration is read and replaced.
const SchedulerConfigPath = "/v1/operator/scheduler/configuration"

const pauseBrokerSetting = "PauseEvalBroker"

// SchedulerConfig is every setting of the scheduler as it came, known to drover
// or not, because Nomad replaces the configuration whole.
type SchedulerConfig map[string]jsontext.Value

// IsBrokerPaused reports whether scheduling is paused.
func (s SchedulerConfig) IsBrokerPaused() bool {
	return s[pauseBrokerSetting].Kind() == jsontext.KindTrue
}

// Preemption is zero for a configuration that was not read.
func (s SchedulerConfig) Preemption() cluster.Preemption {
	var config struct {
		ServiceSchedulerEnabled, BatchSchedulerEnabled, SystemSchedulerEnabled, SysBatchSchedulerEnabled bool
	}
	if err := json.Unmarshal(s["PreemptionConfig"], &config); err != nil {
		return cluster.Preemption{}
	}
	return cluster.Preemption{
		IsKnown:  true,
		Service:  config.ServiceSchedulerEnabled,
		Batch:    config.BatchSchedulerEnabled,
		System:   config.SystemSchedulerEnabled,
		Sysbatch: config.SysBatchSchedulerEnabled,
	}
}

// ModifyIndex is the value for the cas parameter of a change.
func (s SchedulerConfig) ModifyIndex() string { return string(s["ModifyIndex"]) }

// WithBrokerResumed returns a copy in which scheduling is not paused.
func (s SchedulerConfig) WithBrokerResumed() SchedulerConfig {
	resumed := SchedulerConfig{}
	maps.Copy(resumed, s)
	resumed[pauseBrokerSetting] = jsontext.Value("false")
	return resumed
}

// SchedulerConfig reads the scheduler's configuration, which takes operator:read.
func (c *Client) SchedulerConfig(ctx context.Context) (SchedulerConfig, error) {
	var reply struct{ SchedulerConfig SchedulerConfig }
	err := c.Get(ctx, SchedulerConfigPath, nil, &reply)
	return reply.SchedulerConfig, err
}

// SchedulerConfigIfAllowed is SchedulerConfig, but empty for a token that may not read it.
func (c *Client) SchedulerConfigIfAllowed(ctx context.Context) (SchedulerConfig, error) {
	config, err := c.SchedulerConfig(ctx)
	if err != nil && !isDeclined(err) {
		return nil, err
	}
	return config, nil
}

// IsBrokerPaused reports whether scheduling is known to be paused. Without
// operator:read the answer is false.
func (c *Client) IsBrokerPaused(ctx context.Context) (bool, error) {
	config, err := c.SchedulerConfigIfAllowed(ctx)
	return config.IsBrokerPaused(), err
}
