package views

import (
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

func (f Frame) findingDetail(finding *rules.Finding, _ rules.Result) Detail {
	body := f.Wrap(Text(theme.Bold, finding.Summary), 0)
	body = append(body, listUpTo(f.listLimit(maxListedItems), finding.Causes, f.causeLines)...)
	d := Detail{
		Title:        f.findingTitle(finding).Add(theme.Bold, " "+finding.Name()),
		Body:         body,
		MinBodyLines: len(body),
		Fix:          f.fixLines(finding.Fix),
	}
	if node := f.Snap.Node(finding.Subject.ID); node != nil && finding.Subject.Kind == cluster.KindNode {
		d.Fix = append(f.powerOffVerdict(node), d.Fix...)
	}
	if finding.IsWithinWait {
		d.Extra = f.Wrap(dimmed("It is too new to rank. It becomes a warning, or critical, if it lasts."), 0)
	}
	if len(finding.Related) > 0 {
		d.Extra = append(d.Extra, StateAndKey(strconv.Itoa(len(finding.Related))+" more with the same root cause", "r"))
		d.Extra = append(d.Extra, listUpTo(f.listLimit(maxListedItems), finding.Related, func(symptom *rules.Finding) []Line {
			return f.findingSentence(symptom, " "+symptom.Name())
		})...)
	}
	return d
}

func (f Frame) causeLines(cause rules.Cause) []Line {
	const maxDepth = 6
	branch := Spaces(2*min(cause.Depth, maxDepth)).Add(theme.Dim, f.Theme.TreeBranch+" ")
	return f.wrapAfterPrefix(branch, Plain(cause.Text))
}

// findingSentence draws a finding's title, then titleSuffix, then its summary.
func (f Frame) findingSentence(finding *rules.Finding, titleSuffix string) []Line {
	line := f.findingTitle(finding).Add(theme.Plain, titleSuffix).Add(theme.Plain, ": "+finding.Summary)
	return f.Wrap(line, 2)
}

func (f Frame) fixLines(fix rules.Fix) []Line {
	if fix.Summary == "" {
		return nil
	}
	label := Text(theme.Bold, f.byTense("Next: ", "The next step then: "))
	if fix.Remedy.Kind != rules.NoRemedy {
		label = Text(theme.Good|theme.Bold, f.byTense("Fix: ", "The fix then: "))
	}
	summary := Plain(fix.Summary)
	if fix.LosesWork {
		summary = summary.Add(theme.Warning, " (loses work)")
	}
	lines := f.wrapAfterPrefix(label, summary)
	// A command from the past would act on the present, and lacks the flags that name its cluster.
	if command := fix.BestCommand(); command != "" && !f.IsPast {
		lines = append(lines, f.shellCommand(command)...)
	}
	return lines
}

// problemsAndFix draws the findings about a subject, for its detail, and the first
// fix that drover can carry out.
func (f Frame) problemsAndFix(result rules.Result, subject cluster.Subject) (problems, fix []Line) {
	// On a short screen they must leave room for the rest of the detail.
	const minShown, rowsPerProblem = 3, 3
	maxShown := max(minShown, f.Height/rowsPerProblem)
	findings := FindingsAbout(result, subject)
	for _, finding := range firstN(findings, maxShown) {
		name := ""
		if finding.Subject != subject {
			name = " " + finding.Name()
		}
		problems = append(problems, f.findingSentence(finding, name)...)
	}
	if rest := len(findings) - maxShown; rest > 0 {
		problems = append(problems, dimmed("  and "+human.Count(rest, "more problem")))
	}
	if finding := FirstFixable(findings); finding != nil {
		fix = f.fixLines(finding.Fix)
	}
	return problems, fix
}

// FindingsAbout lists the findings that concern a subject, the most harmful first. For a
// job, that includes the findings on its allocations and deployments.
func FindingsAbout(result rules.Result, subject cluster.Subject) []*rules.Finding {
	var findings []*rules.Finding
	job := cluster.JobKey{Namespace: subject.Namespace, ID: subject.ID}
	for finding := range result.All() {
		s := &finding.Subject
		isSameSubject := s.Kind == subject.Kind && s.ID == subject.ID && s.Namespace == subject.Namespace
		if isSameSubject || subject.Kind == cluster.KindJob && finding.Job == job {
			findings = append(findings, finding)
		}
	}
	return findings
}

// FirstFixable returns the first finding whose fix drover can carry out, or nil.
func FirstFixable(findings []*rules.Finding) *rules.Finding {
	for _, finding := range findings {
		if finding.Fix.Remedy.Kind != rules.NoRemedy {
			return finding
		}
	}
	return nil
}
