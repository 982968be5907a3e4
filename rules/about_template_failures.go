package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// signalDeathTime is how soon after a signal a task must exit to have died of it.
const signalDeathTime = 2 * time.Second

// serversUnreachable matches a template that read a Nomad variable or service while
// the servers gave no answer.
var serversUnreachable = regexp.MustCompile(`(?s)^Template failed: nomad\..*(response code: 50\d|No cluster leader|connection refused)`)

// adviseOnTemplateFailure covers the ways in which a template ends a task that was running.
func adviseOnTemplateFailure(failure cluster.Failure) settingAdvice {
	task := failure.Task
	message := failure.Event.Message
	wasDownForSignal := strings.HasPrefix(message, "Template failed to send signals")
	switch {
	case diedOfTemplateSignal(task, failure.Event) || wasDownForSignal && everDiedOfTemplateSignal(task):
		return settingAdvice{
			summary: "its template's signal killed it",
			cause:   "task " + task.Name + ` exits when its template changes: change_mode = "signal" sends a change_signal that it does not handle`,
			change:  "set the change_signal of task " + task.Name + ` to one that it handles, or its change_mode to "restart"`,
		}
	case wasDownForSignal:
		return settingAdvice{
			summary: "its template could not signal it",
			cause:   `a template with change_mode = "signal" changed while task ` + task.Name + " could not be signalled, and Nomad fails the allocation for that",
			change:  "cure what had stopped task " + task.Name + `, or set its template's change_mode to "restart"`,
		}
	case serversUnreachable.MatchString(message):
		return settingAdvice{
			summary:      "its template lost the servers",
			cause:        "its template reads from Nomad's servers, and the client kills the task when the attempts in its template.nomad_retry are used up",
			change:       "see that the servers answer, and raise the clients' nomad_retry attempts to outlast an outage",
			isOutsideJob: true,
		}
	}
	return settingAdvice{}
}

// diedOfTemplateSignal reports whether an event is an exit that came straight after a template's signal.
func diedOfTemplateSignal(task cluster.Task, exit cluster.TaskEvent) bool {
	i := slices.Index(task.Events, exit)
	if i < 1 || exit.Type != cluster.TaskTerminated {
		return false
	}
	signal := task.Events[i-1]
	return signal.Type == cluster.TaskSignaling && strings.HasPrefix(signal.Message, "Template") && exit.Time.Sub(signal.Time) <= signalDeathTime
}

func everDiedOfTemplateSignal(task cluster.Task) bool {
	return slices.ContainsFunc(task.Events, func(e cluster.TaskEvent) bool { return diedOfTemplateSignal(task, e) })
}
