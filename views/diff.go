package views

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"drover/cluster"
	"drover/theme"
)

// diffContextLines is how many unchanged lines of a value stand around a changed one.
const diffContextLines = 2

// Diff draws what changed in a job. Each line starts with -, + or ~, so that it reads
// without colour.
func Diff(diff cluster.JobDiff, revealsSecrets bool) []PagerLine {
	var lines []PagerLine
	for i, change := range diff.Masked {
		isMasked := change != diff.Revealed[i]
		if revealsSecrets {
			change = diff.Revealed[i]
			isMasked = false
		}
		lines = append(lines, fieldDiff(change, isMasked)...)
	}
	return lines
}

func deletedLine(text string) PagerLine { return signedLine(theme.Critical, "-", text) }
func addedLine(text string) PagerLine   { return signedLine(theme.Good, "+", text) }
func editedLine(text string) PagerLine  { return signedLine(theme.Warning, "~", text) }

func signedLine(style theme.Style, sign, text string) PagerLine {
	return PagerLine{Prefix: Text(style|theme.Bold, sign+" "), Body: Text(style, text)}
}

func fieldDiff(c cluster.FieldChange, isMasked bool) []PagerLine {
	name := cmp.Or(c.ShortField, c.Field)
	hasNoValues := c.Old == "" && c.New == ""
	isMultiLine := strings.Contains(c.Old+c.New, "\n")
	heading := editedLine
	switch c.Type {
	case "added":
		heading = addedLine
	case "deleted":
		heading = deletedLine
	}
	switch {
	case hasNoValues:
		return []PagerLine{heading(name + ": " + c.Type)}
	case c.Old == c.New:
		// Only what is masked differs.
		return []PagerLine{heading(name + ": " + c.Type + ", " + cluster.Masked)}
	case isMultiLine && isMasked:
		return append([]PagerLine{heading(name + ": partly " + cluster.Masked)}, lineDiff(c.Old, c.New)...)
	case isMultiLine:
		return append([]PagerLine{heading(name + ":")}, lineDiff(c.Old, c.New)...)
	case c.Type == "added" || c.Type == "deleted":
		return []PagerLine{heading(name + ": " + quoteIfUnclear(c.Old+c.New))}
	}
	return []PagerLine{deletedLine(name + ": " + quoteIfUnclear(c.Old)), addedLine(name + ": " + quoteIfUnclear(c.New))}
}

// quoteIfUnclear quotes a text that is empty, or has white space that would not show.
func quoteIfUnclear(text string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, "\t\r\n") {
		return strconv.Quote(text)
	}
	return text
}

// invisibleCharacters are spelled out in a line of a diff, since they may be all that changed.
var invisibleCharacters = strings.NewReplacer("\r", `\r`, "\t", `\t`)

// lineDiff compares two values line by line.
func lineDiff(before, after string) []PagerLine {
	const indent = "    "
	// It fails only for edits that do not fit the text, and these were made from it.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContextLines)
	endsDiffer := before != "" && after != "" && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n")
	var lines []PagerLine
	for _, hunk := range unified.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, PagerLine{Prefix: Spaces(2), Body: dimmed("  @ line " + strconv.Itoa(hunk.FromLine))})
		}
		for _, line := range hunk.Lines {
			text, hasLineBreak := strings.CutSuffix(line.Content, "\n")
			if endsDiffer && !hasLineBreak {
				text += " [no line break]"
			}
			text = indent + invisibleCharacters.Replace(text)
			switch line.Kind {
			case udiff.Delete:
				lines = append(lines, deletedLine(text))
			case udiff.Insert:
				lines = append(lines, addedLine(text))
			default:
				lines = append(lines, PagerLine{Prefix: Spaces(2), Body: dimmed(text)})
			}
		}
	}
	return lines
}

// wrapPagerLines draws lines outside a pager, and stops once it has more than limit rows.
func (f Frame) wrapPagerLines(lines []PagerLine, limit int) []Line {
	var rows []Line
	for _, line := range lines {
		if len(rows) > limit {
			break
		}
		rows = append(rows, f.wrapAfterPrefix(line.Prefix, line.Body)...)
	}
	return rows
}
