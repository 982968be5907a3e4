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

// The functions here word the difference between two states of a record. Each
// returns an event with no text when nothing worth telling has changed, and takes
// a nil old for a record that is new.

// tell adds an event to the feed.
func (s *store) tell(e cluster.Event) {
	if e.Text == "" || !s.listedOnce {
		return
	}
	if e.Time.IsZero() {
		e.Time = s.now()
	}
	if node := s.Node(e.NodeID); node != nil {
		e.NodeName = node.Name
	}
	s.AddEvent(e)
}

// tellRecentPast opens the feed with the last change to each recently changed
// record, since drover is usually started after the trouble has.
func (s *store) tellRecentPast() {
	const most = 200
	since := s.now().Add(-time.Hour)
	snapshot := s.snapshot()
	var past []cluster.Event
	trim := func() {
		slices.SortStableFunc(past, func(a, b cluster.Event) int { return a.Time.Compare(b.Time) })
		if len(past) > most {
			past = slices.Delete(past, 0, len(past)-most)
			since = past[0].Time
		}
	}
	note := func(at time.Time, news func() cluster.Event) {
		if at.After(since) {
			if e := news(); e.Text != "" {
				past = append(past, e)
			}
			if len(past) > 4*most {
				trim()
			}
		}
	}
	for _, n := range snapshot.Nodes() {
		note(n.LastDrain.UpdatedAt, func() cluster.Event { return nodeEvent(n, n.LastDrain.UpdatedAt, false, drainText(n)) })
	}
	for e := range snapshot.Evals() {
		note(e.Modified, func() cluster.Event { return evalNews(nil, e) })
	}
	for a := range snapshot.Allocs() {
		note(a.Modified, func() cluster.Event { return allocNews(nil, a) })
	}
	trim()
	for _, e := range past {
		s.tell(e)
	}
}

func allocEvent(a *cluster.Alloc, at time.Time, trouble bool, text string) cluster.Event {
	return cluster.Event{Time: at, Subject: a.Subject(), Job: a.Job(), NodeID: a.NodeID, NodeName: a.NodeName, Text: text, Trouble: trouble}
}

func allocNews(old, a *cluster.Alloc) cluster.Event {
	var news []string
	trouble := false
	isNew := old == nil
	if isNew {
		old = &cluster.Alloc{Desired: cluster.DesiredRun, Client: cluster.ClientPending, Health: a.Health, Migrate: a.Migrate}
	}
	if a.Migrate && !old.Migrate && !a.MeantToStop() {
		news = append(news, "released to move")
	}
	if a.MeantToStop() && !old.MeantToStop() && !a.Terminal() {
		news = append(news, "told to "+string(a.Desired)+because(strings.TrimPrefix(strings.TrimPrefix(a.DesiredDescription, "alloc "), "is ")))
	}
	restarting := false
	for _, t := range a.Tasks {
		if was, ok := old.Task(t.Name); ok && t.Restarts > was.Restarts {
			exit, failed := restartReason(t)
			restarting, trouble = true, trouble || failed
			news = append(news, fmt.Sprintf("%s restarts (%s)", t.Name, exit))
		}
	}
	switch {
	case a.Client == old.Client, a.Client == cluster.ClientPending && (restarting || a.MeantToStop()):
	case a.Client == cluster.ClientFailed:
		news, trouble = append(news, "failed"+because(failureReason(a))), true
	case a.Client == cluster.ClientComplete && a.MeantToStop():
		news = append(news, "stopped")
	case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		news, trouble = append(news, string(a.Client)+": its node does not answer"), true
	default:
		news = append(news, string(a.Client))
	}
	if a.Health != old.Health && a.Health == cluster.Healthy {
		news = append(news, "healthy")
	} else if a.Health != old.Health && a.Health == cluster.Unhealthy {
		news, trouble = append(news, "unhealthy"), true
	}
	if isNew && len(news) == 0 {
		news = append(news, "placed")
	}
	return allocEvent(a, a.Modified, trouble, strings.Join(news, "; "))
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// failureReason names the task that made an allocation fail, and how.
func failureReason(a *cluster.Alloc) string {
	failure, ok := a.LastFailure()
	if !ok {
		return ""
	}
	return failure.Task.Name + ", " + failure.Detail()
}

// restartReason says why a task last restarted, and whether that was a failure.
func restartReason(t cluster.Task) (reason string, failed bool) {
	for i, e := range slices.Backward(t.Events) {
		if e.Type != cluster.TaskRestarting {
			continue
		}
		if failure, ok := t.RestartCause(i); ok {
			return failure.Detail(), true
		}
		if _, ok := t.Last(cluster.TaskRestartSignaled); ok {
			return "on request", false
		}
		break
	}
	return "no reason given", true
}

func nodeEvent(n *cluster.Node, at time.Time, trouble bool, text string) cluster.Event {
	return cluster.Event{Time: at, Subject: n.Subject(), NodeID: n.ID, NodeName: n.Name, Text: text, Trouble: trouble}
}

func nodeNews(old, n *cluster.Node, now time.Time) cluster.Event {
	if old == nil {
		return nodeEvent(n, now, false, "joined the cluster")
	}
	var news []string
	trouble := false
	if n.Status != old.Status {
		news, trouble = append(news, string(n.Status)), n.Down()
	}
	switch {
	case n.Draining != old.Draining || !n.LastDrain.StartedAt.Equal(old.LastDrain.StartedAt):
		news = append(news, drainText(n))
	case n.Drain != nil && old.Drain != nil && !n.Drain.ForceAt.Equal(old.Drain.ForceAt):
		news = append(news, "drain changed"+deadlineText(n.Drain))
	case n.Eligible && !old.Eligible:
		news = append(news, "made eligible")
	case !n.Eligible && old.Eligible:
		news = append(news, "made ineligible")
	}
	for _, d := range n.Drivers {
		if was, ok := old.Driver(d.Name); ok && was.Healthy && !d.Healthy {
			news, trouble = append(news, "driver "+d.Name+" unhealthy"+because(d.Description)), true
		} else if ok && !was.Healthy && d.Healthy {
			news = append(news, "driver "+d.Name+" healthy")
		}
	}
	return nodeEvent(n, now, trouble, strings.Join(news, "; "))
}

func drainText(n *cluster.Node) string {
	switch {
	case n.Draining:
		return "drain started" + deadlineText(n.Drain) + because(n.LastDrain.Meta["message"])
	case n.LastDrain.Status == cluster.DrainCanceled:
		return "drain cancelled"
	}
	return "Nomad calls the drain complete"
}

func deadlineText(d *cluster.Drain) string {
	switch {
	case d == nil:
		return ""
	case d.Deadline < 0:
		return ", forced"
	case d.Deadline == 0:
		return ", no deadline"
	}
	return ", deadline " + human.Duration(d.Deadline)
}

func jobNews(old, j *cluster.Job) cluster.Event {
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

func evalNews(old, v *cluster.Eval) cluster.Event {
	e := cluster.Event{Time: v.Modified, Subject: v.Subject(), Job: v.Job(), NodeID: v.NodeID}
	switch {
	case old != nil && old.Status == v.Status:
	case v.Status == cluster.EvalComplete && len(v.Failures) > 0:
		f := v.Failures[0]
		why := "no eligible node"
		if obstacles := slices.Concat(f.Exhausted, f.Filtered); len(obstacles) > 0 {
			why = obstacles[0].Name
		}
		e.Text, e.Trouble = fmt.Sprintf("cannot place %d of %s: %s", f.Unplaced, f.Group, why), true
	case v.Status == cluster.EvalComplete:
		e.Text = "evaluated for " + v.TriggeredBy
	case v.Status == cluster.EvalBlocked:
		e.Text, e.Trouble = "blocked until there is room", true
	case v.Status == cluster.EvalFailed:
		e.Text, e.Trouble = "evaluation failed"+because(v.StatusDescription), true
	case v.Status == cluster.EvalPending && v.WaitUntil.After(v.Created):
		e.Text = "will be evaluated again in " + human.Duration(v.WaitUntil.Sub(v.Created).Round(time.Second))
	}
	return e
}

func deploymentNews(old, d *cluster.Deployment) cluster.Event {
	e := cluster.Event{Time: d.Modified, Subject: d.Subject(), Job: d.Job(), Trouble: d.Status == cluster.DeploymentFailed}
	if old == nil || old.Status != d.Status || old.StatusDescription != d.StatusDescription {
		e.Text = fmt.Sprintf("version %d: %s", d.JobVersion, cmp.Or(d.StatusDescription, string(d.Status)))
	}
	return e
}

func serviceEvent(v *cluster.Service, what string) cluster.Event {
	return cluster.Event{Subject: v.Subject(), Job: v.Job(), NodeID: v.NodeID, Text: what + " at " + net.JoinHostPort(v.Address, strconv.Itoa(v.Port))}
}
