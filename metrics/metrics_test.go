package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"drover/cluster"
	"drover/monitor"
	"drover/rules"
)

func scrape(t *testing.T, b *cluster.Builder) string {
	t.Helper()
	var e Exporter
	snap := b.Snapshot()
	e.Update(monitor.Report{Snapshot: snap, Result: rules.Evaluate(snap, time.Now(), rules.Options{})})
	reply := httptest.NewRecorder()
	e.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatal(reply.Body.String())
	}
	return reply.Body.String()
}

func TestOddNamesStayLabels(t *testing.T) {
	b := cluster.NewBuilder()
	for _, id := range []string{"a\"} 1\nforged 1", "b\xff", "b\xfe"} {
		spec := &cluster.JobSpec{Groups: []*cluster.Group{{Name: "app", Count: 2}}}
		b.PutJob(&cluster.Job{Namespace: "default", ID: id, Type: cluster.ServiceJob, Spec: spec})
	}
	text := scrape(t, b)
	if strings.Contains(text, "\nforged") || !strings.Contains(text, `drover_copies_wanted{group="app",namespace="default",nomad_job="a\"} 1`) {
		t.Error(text)
	}
}

func TestABlindRecorderClaimsNothing(t *testing.T) {
	b := cluster.NewBuilder()
	if text := scrape(t, b); !strings.Contains(text, "drover_can_see 1") || !strings.Contains(text, `drover_findings{severity="critical"} 0`) {
		t.Error(text)
	}
	b.Connection.State = cluster.Stale
	if text := scrape(t, b); !strings.Contains(text, "drover_can_see 0") || strings.Contains(text, "drover_findings{") {
		t.Error(text)
	}
}
