package nomad

import (
	"cmp"
	"context"
	"strings"
	"time"

	"drover/cluster"
)

// Servers is what the servers say about themselves. A part that the token may
// not read is empty, or holds Nomad's default.
type Servers struct {
	Region, Version string
	Settings        cluster.Settings
}

// Servers reads the region, the version and the settings.
func (c *Client) Servers(ctx context.Context) (Servers, error) {
	var self struct {
		Config struct {
			Region  string
			Version struct{ Version string }
			Server  struct{ EvalGCThreshold, BatchEvalGCThreshold, JobGCThreshold string }
		}
	}
	var gossip struct {
		ServerRegion string
		Members      []struct {
			Status string
			Tags   struct{ Region, Build string }
		}
	}
	err := c.Get(ctx, "/v1/agent/self", nil, &self)
	if err == nil || declined(err) {
		err = c.Get(ctx, "/v1/agent/members", nil, &gossip)
	}
	if err != nil && !declined(err) {
		return Servers{}, err
	}
	s := Servers{Region: cmp.Or(c.config.Region, self.Config.Region, gossip.ServerRegion), Settings: cluster.DefaultSettings()}
	for _, m := range gossip.Members {
		if m.Status == "alive" && m.Tags.Region == s.Region {
			s.Version, _, _ = strings.Cut(m.Tags.Build, ":")
		}
	}
	s.Version = cmp.Or(s.Version, self.Config.Version.Version)
	configured := func(text string, otherwise time.Duration) time.Duration {
		d, _ := time.ParseDuration(text)
		return cmp.Or(d, otherwise)
	}
	gc := self.Config.Server
	s.Settings.EvalGC = configured(gc.EvalGCThreshold, s.Settings.EvalGC)
	s.Settings.BatchEvalGC = configured(gc.BatchEvalGCThreshold, s.Settings.BatchEvalGC)
	s.Settings.JobGC = configured(gc.JobGCThreshold, s.Settings.JobGC)
	s.Settings.BrokerPaused, err = c.BrokerPaused(ctx)
	return s, err
}

// BrokerPaused reports whether scheduling is known to be paused. Reading that
// takes operator:read; without it the answer is false.
func (c *Client) BrokerPaused(ctx context.Context) (bool, error) {
	var reply struct {
		SchedulerConfig struct{ PauseEvalBroker bool }
	}
	if err := c.Get(ctx, "/v1/operator/scheduler/configuration", nil, &reply); err != nil && !declined(err) {
		return false, err
	}
	return reply.SchedulerConfig.PauseEvalBroker, nil
}
