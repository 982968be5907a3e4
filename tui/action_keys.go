package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/views"
)

const scopeAction keyScope = "To act (each key only opens a plan)"

// A requestMaker turns what is selected into a request, or says why it cannot. The
// request names its targets by ID, so nothing that moves afterwards changes them.
type requestMaker func(m *model) (req actions.Request, whyOff string)

var fixKey = actions.Key{Name: "F", Label: "fix", Help: "Apply the suggested fix"}

// actionKeys binds the fix, and every action that declares a key.
func actionKeys() []binding {
	bindings := []binding{openPlanKey(fixKey, (*model).fixRequest)}
	for _, action := range actions.All() {
		if action.Key == nil {
			continue
		}
		b := openPlanKey(*action.Key, func(m *model) (actions.Request, string) {
			return action.FromSelection(m.actionSelection())
		})
		b.isRelevant = func(m *model) bool { return m.showsInFooter(action) }
		bindings = append(bindings, b)
	}
	return bindings
}

func (m *model) tabNameAndNumber(name string) string {
	return fmt.Sprintf("%s (%d)", name, m.tabIndex(name)+1)
}

func openPlanKey(key actions.Key, makeRequest requestMaker) binding {
	return binding{
		keys: keys(key.Name), footerLabel: key.Label, help: key.Help, changesCluster: true,
		whyDisabled: func(m *model) string {
			_, whyOff := makeRequest(m)
			return whyOff
		},
		run: func(m *model) tea.Cmd {
			req, _ := makeRequest(m)
			return m.openPlan(req)
		},
	}
}

func (m *model) actionSelection() actions.Selection {
	viewNames := map[cluster.Kind]string{
		cluster.KindAlloc: m.tabNameAndNumber(allocsTab),
		cluster.KindNode:  m.tabNameAndNumber(nodesTab),
		cluster.KindJob:   m.tabNameAndNumber(jobsTab),
	}
	rows := m.targets()
	return actions.Selection{
		Snapshot: m.snap, Rows: rows, Job: jobOf(m.snap, rows[0]), Finding: m.selectedFinding(), ViewNames: viewNames,
	}
}

func (m *model) showsInFooter(action *actions.Action) bool {
	switch action.Key.Footer {
	case actions.ShowAlways:
		return true
	case actions.ShowOnTargetKinds:
		return m.selectedFinding() == nil && action.Targets.Takes(m.topPane().subject().Kind)
	default:
		return m.selectedFinding() == nil
	}
}

// fixRequest is the fix of the selected problem, or of a problem of the selected row.
func (m *model) fixRequest() (req actions.Request, whyOff string) {
	finding := m.selectedFinding()
	if finding == nil {
		if list := m.topList(); list != nil && len(list.markedSubjects()) > 0 {
			return nil, "F fixes one problem at a time. Press esc to clear the marks."
		}
		subject := m.topPane().subject()
		if e := m.snap.Eval(subject.ID); e != nil && e.Status == cluster.EvalBlocked {
			subject = e.JobKey().Subject()
		}
		finding = views.FirstFixable(views.FindingsAbout(m.diagnosis.result, subject))
	}
	if finding == nil {
		return nil, "There is no fix on offer for this row."
	}
	if req := actions.ForFix(finding.Fix); req != nil {
		return req, ""
	}
	return nil, "drover cannot do this for you: " + finding.Fix.Summary + "."
}
