package nomad

import (
	"cmp"
	"context"
	"strings"
	"time"

	"drover/cluster"
)

// ServerInfo is what the servers say about themselves. A part that the token may
// not read is empty, or holds Nomad's default.
type ServerInfo struct {
	Region, Version string
	Settings        cluster.Settings
}

type agentSelfReply struct {
	Config struct {
		Region  string
		Version struct{ Version string }
		Server  struct{ EvalGCThreshold, BatchEvalGCThreshold, JobGCThreshold string }
	}
}

// ServerInfo reads the region, the version and the settings.
func (c *Client) ServerInfo(ctx context.Context) (ServerInfo, error) {
	var self agentSelfReply
	if err := c.Get(ctx, "/v1/agent/self", nil, &self); err != nil && !isDeclined(err) {
		return ServerInfo{}, err
	}
	var members agentMembersReply
	if err := c.Get(ctx, "/v1/agent/members", nil, &members); err != nil && !isDeclined(err) {
		return ServerInfo{}, err
	}
	scheduler, err := c.SchedulerConfigIfAllowed(ctx)
	if err != nil {
		return ServerInfo{}, err
	}
	region := cmp.Or(c.config.Region, self.Config.Region, members.ServerRegion)
	server := self.Config.Server
	defaults := cluster.DefaultSettings()
	return ServerInfo{
		Region:  region,
		Version: cmp.Or(members.versionIn(region), self.Config.Version.Version),
		Settings: cluster.Settings{
			BrokerPaused: scheduler.IsBrokerPaused(),
			Preemption:   scheduler.Preemption(),
			EvalGC:       parseDurationOr(server.EvalGCThreshold, defaults.EvalGC),
			BatchEvalGC:  parseDurationOr(server.BatchEvalGCThreshold, defaults.BatchEvalGC),
			JobGC:        parseDurationOr(server.JobGCThreshold, defaults.JobGC),
		},
	}, nil
}

// versionIn is the version of a live server of a region, or empty.
func (r *agentMembersReply) versionIn(region string) string {
	version := ""
	for _, member := range r.Members {
		if member.Status == cluster.ServerAlive && member.Tags.Region == region {
			version, _, _ = strings.Cut(member.Tags.Build, ":")
		}
	}
	return version
}

func parseDurationOr(text string, fallback time.Duration) time.Duration {
	parsed, _ := time.ParseDuration(text)
	return cmp.Or(parsed, fallback)
}
