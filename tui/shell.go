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
	allocName string
	exitCode  int
	err       error
}

// allocsOf lists the allocations of a node or a job, or the one that a subject is.
func (m *model) allocsOf(s cluster.Subject) []*cluster.Alloc {
	if a := m.snap.Alloc(s.ID); a != nil {
		return []*cluster.Alloc{a}
	}
	if s.Kind == cluster.KindNode {
		return m.snap.NodeAllocs(s.ID)
	}
	return m.snap.JobAllocs(s.JobKey())
}

func isRunning(t cluster.Task) bool { return t.State == cluster.TaskRunning }

func hasRunningTask(a *cluster.Alloc) bool {
	return a.IsLive() && slices.ContainsFunc(a.Tasks, isRunning)
}

func (m *model) whyNoShell() string {
	allocs := m.allocsOf(m.allocNodeOrJob(m.topPane().subject()))
	return reasonUnless(slices.ContainsFunc(allocs, hasRunningTask), "A shell needs a running task, and this has none.")
}

// openShell asks which task, unless the selected allocation runs only a main
// one: a sidecar may be all that runs while the task that was meant restarts.
func (m *model) openShell() tea.Cmd {
	selected := m.allocNodeOrJob(m.topPane().subject())
	var choices []choice
	var likeliest, mainTasks int
	for _, a := range m.allocsOf(selected) {
		group, _ := m.snap.SpecOf(a)
		for _, name := range m.snap.TaskNames(a) {
			if task, _ := a.Task(name); !a.IsLive() || !isRunning(task) {
				continue
			}
			c := choice{name: name, onChoose: func() tea.Cmd { return m.runShell(a, name) }}
			spec, known := group.Task(name)
			if known {
				c.note = views.TaskRoleLabel(spec)
			}
			if spec.Role == cluster.RoleMain || len(a.Tasks) == 1 {
				mainTasks++
			}
			if a.ID != selected.ID {
				c.name = a.ShownName() + " " + name
				c.note = cluster.ShortID(a.ID) + " on " + a.NodeName
			} else if name == m.snap.MostRelevantTask(a) {
				likeliest = len(choices)
			}
			choices = append(choices, c)
		}
	}
	if selected.Kind == cluster.KindAlloc && len(choices) == 1 && mainTasks == 1 {
		return choices[0].onChoose()
	}
	return m.openPicker("Shell in", choices, likeliest)
}

func (m *model) runShell(a *cluster.Alloc, task string) tea.Cmd {
	shell := actions.Shell{Alloc: a, Task: task, Term: cmp.Or(os.Getenv("TERM"), "xterm")}
	session := &shellSession{ctx: m.ctx, executor: m.executor, shell: shell}
	return tea.Exec(session, func(err error) tea.Msg {
		return shellEndedMsg{allocName: a.ShownName(), exitCode: session.exitCode, err: cmp.Or(session.err, err)}
	})
}

func (m *model) showShellResult(ended shellEndedMsg) {
	switch {
	case errors.Is(ended.err, errDisconnected):
		m.showMessage("Disconnected from the shell in " + ended.allocName + ".")
	case ended.err != nil:
		m.showWarning("No shell: " + ended.err.Error())
	default:
		m.showMessage(fmt.Sprintf("The shell in %s exited with code %d.", ended.allocName, ended.exitCode))
	}
}
