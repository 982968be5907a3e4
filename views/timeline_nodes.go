package views

import (
	"strings"

	"drover/cluster"
	"drover/theme"
)

// nodeEventTexts reword the messages of Nomad's node events.
var nodeEventTexts = map[string]Line{
	cluster.NodeEventsMissing:                  missingEventsText,
	"Node registered":                          Plain("joined the cluster"),
	"Node re-registered":                       Plain("joined the cluster again"),
	"Node reregistered by heartbeat":           Text(theme.Good, "was heard from again"),
	"Node heartbeat missed":                    Text(theme.Critical, "missed its heartbeat"),
	"Node drain strategy set":                  Text(theme.Bold, "began to drain"),
	"Node drain strategy updated":              Plain("had its drain changed"),
	"Node drain disabled":                      Text(theme.Bold, "had its drain cancelled"),
	"Node drain complete":                      Text(theme.Bold, "had its drain called complete by Nomad"),
	"Node marked as eligible for scheduling":   Plain("became eligible for work"),
	"Node marked as ineligible for scheduling": Plain("became ineligible for work"),
}

// nodeEventText completes a sentence that starts with a node's name.
func nodeEventText(event cluster.NodeEvent) Line {
	if event.DeadlineReached {
		return Text(theme.Warning, "reached its drain's deadline, which stopped what was left")
	}
	if text, ok := nodeEventTexts[event.Message]; ok {
		return text
	}
	return withReason(Plain(strings.ToLower(event.Subsystem)), event.Message)
}
