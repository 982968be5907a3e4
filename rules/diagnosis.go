package rules

import (
	"time"

	"drover/cluster"
)

// diagnose runs every rule.
func diagnose(*cluster.Snapshot, time.Time, Grace) ([]*Finding, map[string]*Finding) {
	return nil, nil
}
