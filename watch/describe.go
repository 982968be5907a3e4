package watch

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// Each describeXChange function words the difference between two versions of a
// record. It takes a nil old for a record that is new, and returns an event with
// no text when nothing worth showing has changed.

// changeList collects the phrases of one event.
type changeList struct {
	phrases    []string
	hasProblem bool
}

func (c *changeList) add(phrase string) { c.phrases = append(c.phrases, phrase) }

func (c *changeList) addProblem(phrase string) {
	c.add(phrase)
	c.hasProblem = true
}

func (c *changeList) text() string { return strings.Join(c.phrases, "; ") }

// colonPrefixed returns ": reason", or nothing without a reason.
func colonPrefixed(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

func describeJobChange(old, j *cluster.Job) cluster.Event {
	e := cluster.Event{Subject: j.Key().Subject(), Job: j.Key()}
	switch {
	case old != nil && old.JobModifyIndex == j.JobModifyIndex:
	case j.Stop && (old == nil || !old.Stop):
		e.Text = "stopped"
	case old == nil && j.ParentID != "":
		e.Text = "launched"
	case old == nil:
		e.Text = "submitted"
	case j.Spec != nil && j.Spec != old.Spec:
		e.Text = fmt.Sprintf("changed to version %d", j.Spec.Version)
	default:
		e.Text = "changed"
	}
	return e
}

func describeEvalChange(old, eval *cluster.Eval) cluster.Event {
	e := cluster.Event{Time: eval.Modified, Subject: eval.Subject(), Job: eval.JobKey(), NodeID: eval.NodeID}
	switch {
	case old != nil && old.Status == eval.Status:
	case eval.Status == cluster.EvalComplete && len(eval.Failures) > 0:
		e.Text = placementFailureText(eval.Failures[0])
		e.IsProblem = true
	case eval.Status == cluster.EvalComplete:
		e.Text = "evaluated for " + eval.TriggeredBy
	case eval.Status == cluster.EvalBlocked:
		e.Text = "blocked until there is room"
		e.IsProblem = true
	case eval.Status == cluster.EvalFailed:
		e.Text = "evaluation failed" + colonPrefixed(eval.StatusDescription)
		e.IsProblem = true
	case eval.Status == cluster.EvalPending && eval.WaitUntil.After(eval.Created):
		e.Text = "will be evaluated again in " + human.Duration(eval.WaitUntil.Sub(eval.Created).Round(time.Second))
	}
	return e
}

func placementFailureText(f cluster.PlacementFailure) string {
	reason := "no eligible node"
	if obstacles := slices.Concat(f.Exhausted, f.Filtered); len(obstacles) > 0 {
		reason = obstacles[0].Name
	}
	return fmt.Sprintf("cannot place %d of %s: %s", f.Unplaced, f.Group, reason)
}

func describeDeploymentChange(old, d *cluster.Deployment) cluster.Event {
	e := cluster.Event{Time: d.Modified, Subject: d.Subject(), Job: d.JobKey()}
	e.IsProblem = d.Status == cluster.DeploymentFailed
	if old == nil || old.Status != d.Status || old.StatusDescription != d.StatusDescription {
		e.Text = fmt.Sprintf("version %d: %s", d.JobVersion, cmp.Or(d.StatusDescription, string(d.Status)))
	}
	return e
}

func serviceEvent(s *cluster.Service, verb string) cluster.Event {
	address := net.JoinHostPort(s.Address, strconv.Itoa(s.Port))
	return cluster.Event{Subject: s.Subject(), Job: s.JobKey(), NodeID: s.NodeID, Text: verb + " at " + address}
}
