package logs

import (
	"strings"
	"testing"

	"drover/cluster"
	"drover/nomad"
)

func TestDisabledLogsAreNotSentToNomadsCommand(t *testing.T) {
	err := &nomad.Error{Body: `log entry for task "main" and log type "stderr" not found`}
	unchecked := Unchecked(cluster.JobKey{ID: "quiet"}, err)
	if !strings.Contains(unchecked.Why, "disabled") || strings.Contains(unchecked.Cure, "nomad alloc logs") {
		t.Errorf("it says %+v", unchecked)
	}
	if why := WhyUnreadable(cluster.NewBuilder().Snapshot(), &cluster.Alloc{}, "logs", err); !strings.Contains(why, "disabled") {
		t.Errorf("it says %q", why)
	}
}
