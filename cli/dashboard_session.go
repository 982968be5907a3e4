package cli

import (
	"context"
	"os"
	"time"

	"drover/actions"
	"drover/nomad"
	"drover/theme"
	"drover/tui"
	"drover/views"
	"drover/watch"
)

// dashboardSession is all that the dashboard has of one cluster and region. A switch
// closes it and opens another, with a new screen, so that nothing passes between them.
type dashboardSession struct {
	options       tui.Options
	connection    *connection
	mirror        *watch.Mirror
	stopRecording func()
}

// sessionOpener holds what every session of one run shares.
type sessionOpener struct {
	in        *invocation
	clusters  *knownClusters
	recording *historyFlags
}

// open runs while the screen is closed, so a token command may prompt.
func (o *sessionOpener) open(ctx context.Context, id views.ClusterID) (*dashboardSession, error) {
	in := o.in
	c, label := o.clusters.connectionTo(id)
	c.terminal = in.terminal
	client, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	in.signals.catchHangUp()
	limitHeapGrowth(growthWhileListing)
	mirror := watch.Start(ctx, client, c.monitorOptions(o.clusters.poll))
	if err := awaitFirstSnapshot(ctx, in, mirror); err != nil {
		mirror.Close()
		c.close()
		limitHeapGrowth(growthWhileRunning)
		return nil, err
	}
	go reduceMemoryAfterStart(ctx, mirror)

	ruleOptions := c.withIgnores(o.clusters.rules)
	executorOptions := c.executorOptions(mirror)
	executorOptions.Grace = ruleOptions.Grace
	executor := actions.NewExecutor(client, executorOptions)
	in.signals.auditBeforeExit(executor)
	s := &dashboardSession{connection: c, mirror: mirror}
	s.options = tui.Options{
		Source:   mirror,
		Clock:    time.Now,
		Fetcher:  client,
		SetFocus: mirror.SetFocus,
		Executor: executor,
		Rules:    ruleOptions,
		ReadOnly: c.config.ReadOnly,
		Notice:   graceNotice(ruleOptions),
		Cluster:  label,
		Clusters: &clusterChoices{knownClusters: o.clusters, current: id, client: client},
		In:       in.stdin,
		Out:      in.stdout,
		Terminal: theme.Detect(os.Getenv),
	}
	s.stopRecording = o.recording.recordFor(ctx, c, &s.options)
	return s, nil
}

// openAgainIfDenied is open, and once more with a new token if one from earlier is refused.
func (o *sessionOpener) openAgainIfDenied(ctx context.Context, id views.ClusterID) (*dashboardSession, error) {
	c, _ := o.clusters.connectionTo(id)
	hadTokens := c.hasReadTokens()
	s, err := o.open(ctx, id)
	if nomad.IsDenied(err) && hadTokens {
		c.forgetTokens()
		return o.open(ctx, id)
	}
	return s, err
}

func (s *dashboardSession) close() {
	s.stopRecording()
	s.mirror.Close()
	s.connection.close()
}
