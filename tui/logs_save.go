package tui

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/human"
	"drover/search"
)

type logsSavedMsg struct {
	path  string
	lines int
	err   error
}

func (m *model) showSaveResult(s logsSavedMsg) {
	pathErr, isPathErr := errors.AsType[*fs.PathError](s.err)
	switch {
	case s.err == nil:
		m.showMessage(fmt.Sprintf("Saved %s to %s", human.Count(s.lines, "line"), s.path))
	case errors.Is(s.err, fs.ErrExist):
		m.showWarning("Not saved: that file exists already. Press S and choose another name.")
	case isPathErr:
		m.showWarning(fmt.Sprintf("Not saved: %v: %s", pathErr.Err, s.path))
	default:
		m.showWarning("Not saved: " + s.err.Error())
	}
}

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func (p *logPane) promptSave(m *model) tea.Cmd {
	const maxNameLength = 60
	name := strings.Trim(notInFileName.ReplaceAllString(p.subject().ShownName(), "-"), "-")
	if name == "" {
		name = "logs"
	}
	suggested := name[:min(len(name), maxNameLength)] + m.clock().Format("-20060102-150405") + ".log"
	m.openPrompt(prompt{label: "save to: ", hint: "ctrl+u clears", onEnter: p.saveTo}, suggested)
	return nil
}

func (p *logPane) saveTo(typedPath string) tea.Cmd {
	doc := p.shownDocument
	filter := p.filter.words
	return func() tea.Msg {
		path, err := absolutePath(strings.TrimSpace(typedPath))
		if err != nil {
			return logsSavedMsg{path: path, err: err}
		}
		lines, err := doc.save(path, filter)
		return logsSavedMsg{path: path, lines: lines, err: err}
	}
}

func absolutePath(path string) (string, error) {
	if path == "" {
		return "", errors.New("the file needs a name")
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(path)
}

// save writes the lines that pass a filter to a file that must not exist. Logs
// hold secrets, so only its owner may read it.
func (d logDocument) save(path string, filter search.TextQuery) (count int, err error) {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	for _, line := range d.lines {
		if !filter.Matches(line.Source.Label, line.Text) {
			continue
		}
		_, _ = out.WriteString(line.String() + "\n") // Flush reports it
		count++
	}
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		return 0, errors.Join(err, os.Remove(path))
	}
	return count, nil
}
