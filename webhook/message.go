// Package webhook posts the findings that open, get worse and clear to a URL, and says
// when drover cannot see. docs/record.md describes the messages.
package webhook

import (
	"regexp"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// event is what a message announces.
type event string

const (
	opened   event = "opened"
	worsened event = "worsened"
	cleared  event = "cleared"
	blind    event = "blind"
	seeing   event = "seeing"
)

// message is the body of a post. It leaves out a finding's causes, which may quote a
// task's log or a check's output.
type message struct {
	Text    string    `json:"text"`
	Event   event     `json:"event"`
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster"`
	*alert
	Summary       string   `json:"summary,omitempty"`
	Fix           string   `json:"fix,omitempty"`
	LastedSeconds *int64   `json:"lasted_seconds,omitempty"`
	Incomplete    []string `json:"incomplete,omitempty"`

	sight sight // of blind and seeing
}

// alert is a finding that has been announced.
type alert struct {
	ID       string          `json:"id"`
	Rule     rules.Rule      `json:"rule"`
	Severity rules.Severity  `json:"severity"`
	Subject  cluster.Subject `json:"subject"`
	Since    time.Time       `json:"since"`
	Owner    string          `json:"owner,omitempty"`
	// Row finds it again after a restart, when another rule may explain the same trouble.
	Row string `json:"row"`
}

func (a *alert) name() string { return a.Subject.QualifiedName() }

func (m *message) setText() {
	var title string
	var lines []string
	switch m.Event {
	case blind:
		title = "drover cannot see all of the cluster, so its silence means nothing"
		lines = []string{"cannot read: " + strings.Join(m.Incomplete, "; ")}
	case seeing:
		title = "drover can see the whole cluster again"
	case cleared:
		title = "Cleared after " + human.Duration(time.Duration(*m.LastedSeconds)*time.Second) + ": " + m.Rule.Title()
		lines = []string{m.name()}
	default:
		title = strings.ToUpper(m.Severity.String()) + ": " + m.Rule.Title()
		if m.Event == worsened {
			title += ", and it is getting worse"
		}
		lines = []string{m.name() + ": " + m.Summary, "fix: " + m.Fix}
	}
	if m.alert != nil && m.Owner != "" {
		lines = append(lines, "owner: "+m.Owner)
	}
	lines = append(lines, "cluster: "+m.Cluster)
	for i, line := range lines {
		lines[i] = asChatText(line)
	}
	m.Text = title + "\n```\n" + strings.Join(lines, "\n") + "\n```"
}

// chatEscaper keeps text inside its code block, where neither Slack nor Mattermost reads
// Markdown. Both read <!channel> and <URL|label> even there.
var chatEscaper = strings.NewReplacer("`", "'", "&", "&amp;", "<", "&lt;", ">", "&gt;")

// mentionStart is an @ that begins a word, unlike that of web@prod.
var mentionStart = regexp.MustCompile(`\B@`)

func asChatText(text string) string {
	const zeroWidthSpace = "\u200b"
	return mentionStart.ReplaceAllString(chatEscaper.Replace(cluster.Clean(text)), "@"+zeroWidthSpace)
}
