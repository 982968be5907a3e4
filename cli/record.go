package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"drover/crash"
	"drover/history"
	"drover/metrics"
	"drover/monitor"
	"drover/nomad"
	"drover/rules"
	"drover/watch"
	"drover/webhook"
)

// recordOptions are record's own flags.
type recordOptions struct {
	history        historyFlags
	rules          rules.Options
	json           bool
	poll           *bool
	metricsAddress string
	webhookURL     string
}

func recordCommand() *command {
	return &command{
		name:    "record",
		summary: "Run unattended: record history, print what check -watch prints, and feed Prometheus or a webhook",
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			o := &recordOptions{poll: pollFlag(fs)}
			o.history.defineForWriting(fs)
			ruleFlags(fs, &o.rules)
			fs.BoolVar(&o.json, "json", false, "print one JSON object a line")
			fs.StringVar(&o.metricsAddress, "metrics", "", "serve Prometheus metrics on `HOST:PORT`")
			fs.StringVar(&o.webhookURL, "webhook", "", "post each finding that opens, gets worse or clears to this `URL` ($DROVER_WEBHOOK)")
			return o.run
		},
	}
}

// recording is what a run of record feeds. A part that is turned off is nil.
type recording struct {
	in          *invocation
	recorder    *history.Recorder
	sender      *webhook.Sender
	exporter    metrics.Exporter
	isFailing   bool // the recorder, as last announced
	hasNoStdout bool
}

func (o *recordOptions) run(ctx context.Context, in *invocation) (int, error) {
	if len(in.args) > 0 {
		// One that was meant for -webhook must not be repeated.
		return exitUsage, usagef("record takes no arguments; see drover record -help")
	}
	webhookURL, err := o.parseWebhookURL()
	if err != nil {
		return exitUsage, err
	}
	in.config.ReadOnly = true
	client, err := in.connect(ctx)
	if err != nil {
		return exitFailed, err
	}
	dir, err := o.makeFolder(in, !o.history.isOff || webhookURL != nil)
	if err != nil {
		return exitFailed, err
	}
	listener, err := o.listen(ctx)
	if err != nil {
		return exitFailed, err
	}
	mirror := watch.Start(ctx, client, in.monitorOptions(*o.poll))
	defer mirror.Close()
	r := &recording{in: in}
	if !o.history.isOff {
		r.recorder = history.StartRecorder(mirror, dir, o.history.limits)
		defer func() { r.announceRecorder(r.recorder.Close()) }()
		r.exporter.HistoryErr = r.recorder.Err
		fmt.Fprintln(in.stderr, "drover: recording to", dir)
	}
	if webhookURL != nil {
		r.sender = webhook.Start(webhook.Options{URL: webhookURL, ClusterName: cmp.Or(in.label().String(), client.Address()), StateDir: dir, Warn: in.printError})
		defer r.sender.Close()
		r.exporter.WebhookWaiting = r.sender.Waiting
	}
	if listener != nil {
		defer r.serveMetrics(listener)()
	}
	err = o.follow(ctx, r, mirror)
	if errors.Is(ctx.Err(), context.Canceled) {
		err = nil // a signal is the usual way to end
	}
	return exitOK, err
}

func (o *recordOptions) parseWebhookURL() (*url.URL, error) {
	text := cmp.Or(o.webhookURL, os.Getenv("DROVER_WEBHOOK"))
	if text == "" {
		return nil, nil
	}
	u, err := webhook.ParseURL(text)
	if err != nil {
		return nil, usageError{err}
	}
	return u, nil
}

// makeFolder finds a folder that cannot be used at the start, and not in the first incident.
func (o *recordOptions) makeFolder(in *invocation, isNeeded bool) (string, error) {
	if !isNeeded {
		return "", nil
	}
	dir, err := o.history.folderToWrite(&in.connection)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the history's folder: %w", err)
	}
	return dir, nil
}

// listen returns nil without -metrics.
func (o *recordOptions) listen(ctx context.Context) (net.Listener, error) {
	if o.metricsAddress == "" {
		return nil, nil
	}
	if _, port, err := net.SplitHostPort(o.metricsAddress); err != nil || port == "" {
		return nil, usagef("bad -metrics %q: write HOST:PORT, such as 127.0.0.1:9464, or :9464 for every interface", o.metricsAddress)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.metricsAddress)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	return listener, nil
}

func (r *recording) serveMetrics(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: r.exporter.Handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	fmt.Fprintf(r.in.stderr, "drover: serving metrics at http://%s/metrics\n", listener.Addr())
	go func() {
		defer crash.Guard()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			r.in.printError(fmt.Errorf("metrics are no longer served: %w", err))
		}
	}()
	return func() { _ = server.Close() }
}

// follow goes on until it is told to stop. Unlike check -watch it outlasts a cluster that
// is down at the start, since being blind is what it must then announce.
func (o *recordOptions) follow(ctx context.Context, r *recording, mirror *watch.Mirror) error {
	snap, err := firstRead(ctx, defaultCheckTimeout, mirror.Checked)
	switch {
	case ctx.Err() != nil, nomad.IsDenied(err):
		return err
	case err != nil:
		r.in.printError(fmt.Errorf("%w; still trying", err))
	default:
		announceWatching(r.in, snap)
	}
	reports := monitor.New(mirror, time.Now, r.in.withIgnores(o.rules), monitor.Alerting)
	for {
		report, err := reports.Next(ctx)
		if err != nil {
			return err
		}
		r.update(report)
		for _, line := range reportLines(report) {
			// A log on a full disk must not end the alerts.
			err := line.write(r.in.stdout, o.json)
			if err != nil && !r.hasNoStdout {
				r.in.printError(fmt.Errorf("cannot print: %w", err))
			}
			r.hasNoStdout = err != nil
		}
	}
}

func (r *recording) update(report monitor.Report) {
	r.exporter.Update(report)
	if r.sender != nil {
		r.sender.Update(report)
	}
	if r.recorder != nil {
		r.recorder.SetFindings(report.Result)
		r.announceRecorder(r.recorder.Err())
	}
}

func (r *recording) announceRecorder(err error) {
	if err != nil && !r.isFailing {
		r.in.printError(fmt.Errorf("history is not being recorded: %w", err))
	} else if err == nil && r.isFailing {
		fmt.Fprintln(r.in.stderr, "drover: history is being recorded again")
	}
	r.isFailing = err != nil
}
