package views

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"drover/cluster"
	"drover/human"
	"drover/search"
	"drover/theme"
)

// FileRow is a row of a directory's list.
type FileRow struct {
	cluster.File
	// IsTemplate marks a row that leads straight to a rendered template, wherever that lies.
	IsTemplate bool
}

// Name is what the row shows, and what a search looks at.
func (r FileRow) Name() string {
	name := FileName(r.Path)
	if r.IsTemplate {
		name = quoteIfUnclear(r.Path)
	}
	if r.Kind == cluster.Directory {
		name += "/"
	}
	return name
}

// FileName is the last part of a path, quoted if it has white space that would not show.
func FileName(filePath string) string { return quoteIfUnclear(path.Base(filePath)) }

var fileColumns = []Column{
	{Title: "NAME", MinWidth: 24, TruncatesMiddle: true},
	{Title: "SIZE", MinWidth: 8, AlignsRight: true},
	{Title: "AGE", MinWidth: 4, AlignsRight: true},
	{Title: "NOTE", MinWidth: 4, Priority: GrowsFirst},
}

// FileTable draws the rows of a directory that are in view. Cursor is an index of those.
func (f Frame) FileTable(files []FileRow, cursor int, words search.TextQuery) []Line {
	rows := make([]Row, len(files))
	for i, file := range files {
		name := Plain(file.Name())
		var size, note Line
		switch {
		case file.IsTemplate && file.IsSecret():
			note = dimmed("rendered template, secret")
		case file.IsTemplate:
			note = Text(theme.Accent, "rendered template")
		case file.Kind == cluster.RegularFile:
			size = Plain(byteCount(file.Size))
		case file.Kind == cluster.Directory:
			name = name.WithEmphasis(theme.Bold)
			note = dimmed(directoryNote(file.Path))
		default:
			note = dimmed(string(file.Kind))
		}
		name = name.Highlight(words.Highlight(name.String()))
		rows[i] = Row{Cells: []Line{name, size, f.ageCell(file.Modified), note}, IsCurrent: i == cursor}
	}
	return f.Table(fileColumns, rows, f.SizeColumns(fileColumns, rows, nil))
}

// IsSecret reports whether the row lies in a task's secrets directory.
func (r FileRow) IsSecret() bool {
	task, rest, _ := strings.Cut(r.Path, "/")
	return task != "alloc" && strings.HasPrefix(rest, "secrets/")
}

// directoryNote says what Nomad keeps in one of the directories that it makes.
func directoryNote(dir string) string {
	top, rest, _ := strings.Cut(dir, "/")
	if top == "alloc" {
		return map[string]string{"": "shared by the tasks", "logs": "the tasks' logs", "data": "the ephemeral disk"}[rest]
	}
	return map[string]string{
		"":        "a task's own files",
		"local":   "templates and artifacts",
		"secrets": "Nomad gives only the names",
	}[rest]
}

func byteCount(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// maxFileLineBytes bounds what the pager wraps at once. A longer line goes on in the next.
const maxFileLineBytes = 8 << 10

// FileLines cuts a file's text into lines. They are numbered, unless its start was not read.
func FileLines(content cluster.FileContent) []FileLine {
	text := string(content.Data)
	// The limit may cut a line anywhere. What is left of it is kept only if there is no other.
	if _, rest, _ := strings.Cut(text, "\n"); content.Offset > 0 && rest != "" {
		text = rest
	}
	var lines []FileLine
	number := 0
	for line := range strings.Lines(text) {
		if content.Offset == 0 {
			number++
		}
		rest := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for label := number; ; label = 0 {
			end := min(len(rest), maxFileLineBytes)
			for end < len(rest) && end < maxFileLineBytes+utf8.UTFMax && !utf8.RuneStart(rest[end]) {
				end++
			}
			lines = append(lines, FileLine{Number: label, Text: rest[:end]})
			rest = rest[end:]
			if rest == "" {
				break
			}
		}
	}
	return lines
}

// FileLine is a line of a file, raw. Its Number is 0 if it has none to show.
type FileLine struct {
	Number int
	Text   string
}

// FileLine draws a line of a file, with room for a number of so many digits.
func (f Frame) FileLine(line FileLine, digits int) PagerLine {
	var number string
	if line.Number > 0 {
		number = strconv.Itoa(line.Number)
	}
	return PagerLine{
		Prefix: dimmed(fmt.Sprintf("%*s", digits, number)).Add(theme.Border, " "+f.Theme.VerticalLine+" "),
		Body:   Plain(strings.ReplaceAll(line.Text, "\t", "    ")),
	}
}

// WhyNoFileText says why a file that was read has no text to show, or is empty.
func WhyNoFileText(content cluster.FileContent) string {
	name := FileName(content.Path)
	switch {
	case content.Kind != cluster.RegularFile:
		return name + " is a " + string(content.Kind) + ", not a file that can be read."
	case content.IsBinary:
		return name + " is a binary file of " + byteCount(content.Size) + ", so it is not shown."
	case content.Size == 0:
		return name + " is empty."
	}
	return ""
}

// FilePartNotice says which part of a large file is shown.
func (f Frame) FilePartNotice(content cluster.FileContent) []Line {
	if !content.IsPartial() {
		return nil
	}
	shown, other := "first", "end"
	if content.Offset > 0 {
		shown, other = "last", "start"
	}
	size := byteCount(int64(len(content.Data)))
	return f.Notice(theme.Warning, fmt.Sprintf("This is the %s %s of %s. Press e for its %s.", shown, size, byteCount(content.Size), other))
}

// FileCaption gives a file's size and age.
func (f Frame) FileCaption(file cluster.File) Line {
	return f.JoinWithDots(dimmed(byteCount(file.Size)), dimmed("written "+f.Moment(file.Modified)))
}

// LeftOutFilesNotice says that a directory has more entries than were kept.
func (f Frame) LeftOutFilesNotice(list cluster.FileList) []Line {
	if list.LeftOut == 0 {
		return nil
	}
	total := human.Count(len(list.Files)+list.LeftOut, "entry")
	return f.Notice(theme.Warning, fmt.Sprintf("These are the first %d of %s, by name.", len(list.Files), total))
}
