package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func (w *world) register(a *cluster.Alloc, name string) {
	w.services = append(w.services, &cluster.Service{ID: w.id(), Name: name, Namespace: a.Namespace, JobID: a.JobID, AllocID: a.ID, NodeID: a.NodeID})
}

func (w *world) seeDeregistration(a *cluster.Alloc, age time.Duration) {
	subject := cluster.Subject{Kind: cluster.KindService}
	w.events = append(w.events, cluster.Event{Time: ago(age), Subject: subject, Job: a.JobKey(), NodeID: a.NodeID, Text: "deregistered at 10.0.0.1:80"})
}

func TestServiceMissing(t *testing.T) {
	cases := []ruleCase{
		{
			name: "the only copy", setup: func(*world) {}, want: Critical, contains: words("service web is not registered", "web.app[0] on c1", "alloc restart"),
			cure: func(w *world) { w.register(w.web0, "web") },
		},
		{name: "one of two", setup: func(w *world) { w.register(secondCopy(w), "web") }, want: Warning, contains: words("lacks 1 copy")},
		{name: "one service of two", want: Critical, contains: words("service admin"), setup: func(w *world) {
			group(w.web).Services = append(group(w.web).Services, cluster.ServiceSpec{Name: "admin"})
			w.register(w.web0, "web")
		}},
		{name: "seen to go just now", setup: func(w *world) { w.seeDeregistration(w.web0, 10*second) }, want: Info},
		{name: "seen to go a while ago", setup: func(w *world) { w.seeDeregistration(w.web0, minute) }, want: Critical},
		{name: "one of two may be about to restart", want: Info, contains: words("shutdown_delay"), setup: func(w *world) {
			group(w.web).ShutdownDelay = minute
			w.register(secondCopy(w), "web")
		}},
		{name: "not during the delay before a restart", setup: func(w *world) {
			group(w.web).ShutdownDelay = 2 * minute
			w.seeDeregistration(w.web0, minute)
		}},
		{name: "not while a restart waits for the task", setup: func(w *world) {
			addEvents(&w.web0.Tasks[0], cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Time: ago(minute)})
		}},
		{name: "not a name with a variable", setup: func(w *world) {
			group(w.web).Services[0].Name = "${NOMAD_JOB_NAME}"
			group(w.web).Services = append(group(w.web).Services, group(w.web).Services[0])
			w.register(w.web0, "web")
		}},
		{name: "not a task that has finished", setup: func(w *world) { group(w.web).Services[0].Task = "setup" }},
		{name: "not a copy that has just changed", setup: func(w *world) { w.web0.Modified = ago(second) }},
		{name: "not a copy that is stopping", setup: func(w *world) { kill(w.web0, minute, hour) }},
		{name: "not in Consul", setup: func(w *world) { group(w.web).Services[0].IsConsul = true }},
		{name: "not while the catalogue is unread", setup: func(w *world) { w.HasServices = false }},
	}
	for i, c := range cases {
		cases[i].setup = func(w *world) {
			w.HasServices = true
			group(w.web).Services = []cluster.ServiceSpec{{Name: "web"}}
			c.setup(w)
		}
	}
	runRuleCases(t, ServiceMissing, cases)
}
