package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/logs"
	"drover/nomad"
)

func openFilesKey() binding {
	return binding{
		keys: keys("f", "b"), footerLabel: "files", isOnDivider: true,
		help: "Browse its files and rendered templates. In a text, where f filters, press b",
		run:  (*model).openFiles, whyDisabled: (*model).whyNoFiles,
		isRelevant: func(m *model) bool { return m.past == nil && m.topPane().subject().Kind != cluster.KindNode },
	}
}

func (m *model) whyNoFiles() string {
	switch m.topPane().(type) {
	case *directoryPane, *filePane:
		return "This is it. Press esc to go back."
	}
	selected := m.allocNodeOrJob(m.topPane().subject())
	if job := m.snap.Job(selected.JobKey()); selected.Kind == cluster.KindJob && job != nil && job.IsParent() {
		return ""
	}
	return reasonUnless(len(m.allocsOf(selected)) > 0, noAllocsForFiles)
}

const noAllocsForFiles = "Only an allocation has files, and this has none."

// openFiles asks which allocation, if the selection has several. Those whose logs l
// would show come first.
func (m *model) openFiles() tea.Cmd {
	selected := m.allocNodeOrJob(m.topPane().subject())
	if m.past != nil {
		m.pushPane(filesNotRecorded("files of "+selected.ShownName(), selected))
		return nil
	}
	var choices []choice
	isListed := map[string]bool{}
	likeliest := logs.Choice{Subjects: []cluster.Subject{selected}}.Allocs(m.snap)
	for _, a := range slices.Concat(likeliest, m.allocsOf(selected)) {
		if isListed[a.ID] {
			continue
		}
		isListed[a.ID] = true
		choices = append(choices, choice{
			name:     a.Subject().ShownName() + " " + cluster.ShortID(a.ID),
			note:     fmt.Sprintf("%s on %s, v%d", a.ClientStatus, a.NodeName, a.JobVersion),
			onChoose: func() tea.Cmd { return m.openDirectory(a, "") },
		})
	}
	switch len(choices) {
	case 0:
		m.showWarning(noAllocsForFiles)
		return nil
	case 1:
		return choices[0].onChoose()
	}
	return m.openPicker("Files of which allocation", choices, 0)
}

func filesNotRecorded(title string, subject cluster.Subject) pane {
	return &notRecordedPane{name: title, object: subject, why: "Files are not recorded, since they may hold secrets."}
}

// whyFilesUnreadable says in a sentence or two why a directory or a file could not be read.
func whyFilesUnreadable(snap *cluster.Snapshot, a *cluster.Alloc, err error) string {
	if latest := snap.Alloc(a.ID); latest != nil {
		a = latest
	}
	isPending := a.ClientStatus == cluster.ClientPending
	switch {
	case nomad.IsDenied(err) && !errors.Is(err, nomad.ErrTokenInvalid):
		return "This token may not read files: it lacks read-fs in namespace " + a.Namespace + "."
	case errors.Is(err, nomad.ErrSecretFile):
		return "Nomad gives nobody the files in a task's secrets/ or private/ directory. Only a shell in the task (s) can read them."
	case errors.Is(err, nomad.ErrOutsideAlloc):
		return "This link leads out of the allocation's directory, and Nomad does not follow it there."
	case errors.Is(err, nomad.ErrFileForbidden):
		return "The Nomad agent on " + a.NodeName + " runs as a user who may not open this."
	case errors.Is(err, nomad.ErrNoSuchFile) && isPending:
		return "It is not there yet: the allocation is still starting."
	case errors.Is(err, nomad.ErrNoSuchFile):
		return "It is not there: it was removed or never written, or it is a link to nothing."
	case errors.Is(err, nomad.ErrCollected) && isPending:
		return "Node " + a.NodeName + " has not made this allocation's directory yet."
	case errors.Is(err, context.DeadlineExceeded) && !snap.Node(a.NodeID).IsDown():
		return "Node " + a.NodeName + " did not answer within " + human.Duration(nomad.FileTimeout) + ". Press r to try again."
	case errors.Is(err, nomad.ErrLostTouch) && !snap.Node(a.NodeID).IsDown():
		return "The connection to node " + a.NodeName + " broke. Press r to try again."
	}
	return logs.WhyUnreadable(snap, a, "files", err)
}
