package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/views"
)

// shellEndedMsg comes when the dashboard has the terminal again.
type shellEndedMsg struct {
	shell actions.Shell
	code  int
	err   error
}

func (m *model) allocsOf(s cluster.Subject) []*cluster.Alloc {
	if a := m.snap.Alloc(s.ID); a != nil {
		return []*cluster.Alloc{a}
	}
	if s.Kind == cluster.KindNode {
		return m.snap.NodeAllocs(s.ID)
	}
	return m.snap.JobAllocs(s.JobKey())
}

func taskRuns(t cluster.Task) bool { return t.State == cluster.TaskRunning }

func hasRunningTask(a *cluster.Alloc) bool { return a.Live() && slices.ContainsFunc(a.Tasks, taskRuns) }

func (m *model) whyNoShell() string {
	if !slices.ContainsFunc(m.allocsOf(m.owner(m.top().subject())), hasRunningTask) {
		return "A shell needs a running task, and this has none."
	}
	return ""
}

// openShell asks which task, unless the selected allocation runs only a main
// one: a sidecar may be all that runs while the task that was meant restarts.
func (m *model) openShell() tea.Cmd {
	of := m.owner(m.top().subject())
	var choices []choice
	likeliest, mains := 0, 0
	for _, a := range m.allocsOf(of) {
		spec, _ := m.snap.SpecOf(a)
		for _, name := range m.snap.TaskNames(a) {
			if t, _ := a.Task(name); !a.Live() || !taskRuns(t) {
				continue
			}
			shell := actions.Shell{Alloc: a, Task: name, Term: cmp.Or(os.Getenv("TERM"), "xterm")}
			c := choice{name: name, take: func() tea.Cmd { return m.runShell(shell) }}
			t, known := spec.Task(name)
			if known {
				c.note = views.RoleOf(t)
			}
			if t.Role == cluster.RoleMain || len(a.Tasks) == 1 {
				mains++
			}
			if a.ID != of.ID {
				c.name, c.note = a.Name+" "+name, cluster.ShortID(a.ID)+" on "+a.NodeName
			} else if name == m.snap.TellingTask(a) {
				likeliest = len(choices)
			}
			choices = append(choices, c)
		}
	}
	if of.Kind == cluster.KindAlloc && len(choices) == 1 && mains == 1 {
		return choices[0].take()
	}
	return m.pick("Shell in", choices, likeliest)
}

func (m *model) runShell(shell actions.Shell) tea.Cmd {
	session := &shellSession{ctx: m.ctx, executor: m.executor, shell: shell}
	return tea.Exec(session, func(err error) tea.Msg { return shellEndedMsg{shell, session.code, cmp.Or(session.err, err)} })
}

func (e shellEndedMsg) report(m *model) {
	switch {
	case errors.Is(e.err, errDisconnected):
		m.say("Disconnected from the shell in " + e.shell.Alloc.Name + ".")
	case e.err != nil:
		m.warn("No shell: " + e.err.Error())
	default:
		m.say(fmt.Sprintf("The shell in %s exited with code %d.", e.shell.Alloc.Name, e.code))
	}
}
