package cluster

// LogStream is one of a task's two logs.
type LogStream string

// The streams.
const (
	Stdout LogStream = "stdout"
	Stderr LogStream = "stderr"
)

// LogSource is where a log line came from.
type LogSource struct {
	AllocID string
	Stream  LogStream
	Label   string // tells it from the others in a merged log; empty if alone
}

// LogLine is one line of a log. Unlike other text here, it is clean already.
type LogLine struct {
	Source   *LogSource
	Text     string
	IsNotice bool // drover's own words, such as where lines are missing
}

// String is the line as a file or a pipe gets it, after its label if it has one.
func (l LogLine) String() string {
	text := l.Text
	if l.IsNotice {
		text = "[" + text + "]"
	}
	if l.Source.Label == "" {
		return text
	}
	return l.Source.Label + " | " + text
}
