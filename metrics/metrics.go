// Package metrics serves the latest findings to Prometheus. docs/record.md lists the metrics.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"drover/cluster"
	"drover/monitor"
	"drover/rules"
)

// Prometheus keeps the label "job" for itself.
var groupLabels = []string{"namespace", "nomad_job", "group"}

var (
	findingDesc = newDesc("drover_finding", "Open findings, one series for each root cause.",
		"rule", "severity", "kind", "namespace", "subject", "owner")
	findingsDesc  = newDesc("drover_findings", "Open findings of a severity.", "severity")
	servingDesc   = newDesc("drover_copies_serving", "Copies of a service's group that serve.", groupLabels...)
	unknownDesc   = newDesc("drover_copies_unknown", "Copies of which drover cannot tell whether they serve.", groupLabels...)
	wantedDesc    = newDesc("drover_copies_wanted", "Copies that a service's group asks for.", groupLabels...)
	canSeeDesc    = newDesc("drover_can_see", "1 if drover's picture of the cluster is current and whole.")
	uncheckedDesc = newDesc("drover_unchecked", "Things beyond the core data that are out of reach, such as Consul's checks.")
	evaluatedDesc = newDesc("drover_last_evaluation_timestamp_seconds", "When the rules last ran, on this machine's clock.")
	recordingDesc = newDesc("drover_history_recording", "1 if history is being written. Absent with -no-history.")
	waitingDesc   = newDesc("drover_webhook_waiting", "Messages that wait for the webhook. Absent without one.")
)

func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Exporter is a prometheus.Collector. Set its fields before Handler is called.
type Exporter struct {
	// These are nil for a part that is turned off.
	HistoryErr     func() error
	WebhookWaiting func() int

	latest atomic.Pointer[evaluation]
}

type evaluation struct {
	monitor.Report
	at time.Time
}

// Update replaces what is served.
func (e *Exporter) Update(report monitor.Report) {
	e.latest.Store(&evaluation{Report: report, at: time.Now()})
}

// Handler serves /metrics and nothing else.
func (e *Exporter) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(e, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return mux
}

// Describe names nothing, since which metrics there are varies.
func (e *Exporter) Describe(chan<- *prometheus.Desc) {}

// gauges adds up the values of each series, since two names may be one once they are cleaned.
type gauges map[series]float64

type series struct {
	desc       *prometheus.Desc
	labels     [6]string
	labelCount int
}

func (g gauges) add(desc *prometheus.Desc, value int, labels ...string) {
	s := series{desc: desc, labelCount: len(labels)}
	for i, label := range labels {
		s.labels[i] = cluster.Clean(label)
	}
	g[s] += float64(value)
}

func (g gauges) addBool(desc *prometheus.Desc, isTrue bool) {
	g.add(desc, 0)
	if isTrue {
		g.add(desc, 1)
	}
}

// Collect keeps the last findings while drover cannot see, so that no alert resolves for that.
func (e *Exporter) Collect(out chan<- prometheus.Metric) {
	g := gauges{}
	latest := e.latest.Load()
	g.addBool(canSeeDesc, latest != nil && len(latest.Result.Incomplete) == 0)
	if latest != nil {
		g.add(evaluatedDesc, int(latest.at.Unix()))
		g.add(uncheckedDesc, len(latest.Result.Unchecked))
		g.addFindings(latest.Report)
		g.addCopies(latest.Snapshot)
	}
	if e.HistoryErr != nil {
		g.addBool(recordingDesc, e.HistoryErr() == nil)
	}
	if e.WebhookWaiting != nil {
		g.add(waitingDesc, e.WebhookWaiting())
	}
	for s, value := range g {
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, s.labels[:s.labelCount]...)
	}
}

func (g gauges) addFindings(report monitor.Report) {
	for _, severity := range []rules.Severity{rules.Info, rules.Warning, rules.Critical} {
		count := report.Result.Count(severity)
		// A zero would say that all is well.
		if count > 0 || len(report.Result.Incomplete) == 0 {
			g.add(findingsDesc, count, severity.String())
		}
	}
	for _, f := range report.Result.Findings {
		subject := f.Subject
		g.add(findingDesc, 1, string(f.Rule), f.Severity.String(), string(subject.Kind), subject.Namespace, subject.Name, f.Owner(report.Snapshot))
	}
}

func (g gauges) addCopies(snap *cluster.Snapshot) {
	if !snap.Connection.IsCurrent() {
		return
	}
	for _, job := range snap.Jobs() {
		if job.Type != cluster.ServiceJob || job.Stop || job.Spec == nil || !snap.InScope(job.Namespace) {
			continue
		}
		for _, group := range job.Spec.Groups {
			count := snap.CountServing(job.Key(), group.Name)
			g.add(servingDesc, count.Yes, job.Namespace, job.ID, group.Name)
			g.add(unknownDesc, count.CannotTell, job.Namespace, job.ID, group.Name)
			g.add(wantedDesc, group.Count, job.Namespace, job.ID, group.Name)
		}
	}
}
