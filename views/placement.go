package views

import (
	"cmp"
	"fmt"
	"strings"

	"drover/cluster"
	"drover/human"
)

// placementCounts gives all of the scheduler's figures, for an evaluation's detail:
// "1 of group app: 3 nodes tried, 3 short of memory".
func placementCounts(failure cluster.PlacementFailure) string {
	tried := human.Count(failure.NodesEvaluated, "node")
	parts := []string{fmt.Sprintf("%d of group %s: %s tried", failure.Unplaced, failure.Group, tried)}
	for _, constraint := range failure.Filtered {
		parts = append(parts, fmt.Sprintf("%d ruled out by %s", constraint.Nodes, constraint.Name))
	}
	for _, resource := range failure.Exhausted {
		parts = append(parts, fmt.Sprintf("%d short of %s", resource.Nodes, resource.Name))
	}
	for _, quota := range failure.Quotas {
		parts = append(parts, "quota "+quota)
	}
	return strings.Join(parts, ", ")
}

// placementReasons gives only the reasons, to end a sentence of a timeline:
// "memory ran out on 3 nodes".
func placementReasons(failure cluster.PlacementFailure) string {
	var parts []string
	for _, resource := range failure.Exhausted {
		parts = append(parts, resource.Name+" ran out on "+human.Count(resource.Nodes, "node"))
	}
	for _, constraint := range failure.Filtered {
		parts = append(parts, constraint.Name+" ruled out "+human.Count(constraint.Nodes, "node"))
	}
	parts = append(parts, failure.Quotas...)
	return cmp.Or(strings.Join(parts, ", "), "no node was available")
}
