package rules

import "strings"

// dropRepeatsOfSummary takes out of the causes each clause that only says what the summary
// does, since the two are read together. Rules write their causes in full, because other
// findings quote them under another summary.
func (f *Finding) dropRepeatsOfSummary() {
	for i := 0; i < len(f.Causes); i++ {
		text := withoutClause(f.Causes[i].Text, f.Summary, f.Subject.ShownName())
		if text != "" {
			f.Causes[i].Text = text
			continue
		}
		depth := f.Causes[i].Depth
		for j := i + 1; j < len(f.Causes) && f.Causes[j].Depth > depth; j++ {
			f.Causes[j].Depth--
		}
		f.Causes = append(f.Causes[:i], f.Causes[i+1:]...)
		i--
	}
}

// withoutClause leaves text as it is unless clause stands alone in it, perhaps after its subject.
func withoutClause(text, clause, subject string) string {
	before, after, isFound := strings.Cut(text, clause)
	if !isFound || clause == "" {
		return text
	}
	for _, lead := range []string{"it ", "the ", subject + " "} {
		before = strings.TrimSuffix(before, lead)
	}
	if earlier, followsColon := strings.CutSuffix(before, ": "); followsColon {
		if after == "" || strings.HasPrefix(after, ": ") || strings.HasPrefix(after, " (") {
			return earlier + after
		}
	}
	if before != "" {
		return text
	}
	for _, link := range []string{": ", ", and ", ", so "} {
		if rest, isLinked := strings.CutPrefix(after, link); isLinked {
			return rest
		}
	}
	if after == "" {
		return ""
	}
	return text
}
