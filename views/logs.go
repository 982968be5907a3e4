package views

import (
	"hash/fnv"

	"drover/cluster"
	"drover/theme"
)

// stderrMark goes before a line of stderr where both streams are shown.
const stderrMark = "!"

// LogLine draws a line of a log, after the label of its source in a column
// labelWidth cells wide.
func (f Frame) LogLine(l cluster.LogLine, labelWidth int, showsBothStreams bool) PagerLine {
	var prefix Line
	if width := min(labelWidth, f.Width/3); width > 0 {
		label := Text(sourceTone(l.Source.Label), l.Source.Label)
		prefix = PadRight(f.TruncateMiddle(label, width), width+1)
	}
	switch {
	case showsBothStreams && l.Source.Stream == cluster.Stderr && !l.IsNotice:
		prefix = prefix.Add(theme.Warning|theme.Bold, stderrMark+" ")
	case showsBothStreams || labelWidth > 0:
		prefix = prefix.Add(theme.Border, f.Theme.VerticalLine+" ")
	}
	if l.IsNotice {
		return PagerLine{Prefix: prefix, Body: dimmed("[" + l.Text + "]")}
	}
	return PagerLine{Prefix: prefix, Body: Plain(l.Text)}
}

// sourceTone gives each source of a log a steady tone that means neither good nor bad.
func sourceTone(label string) theme.Style {
	tones := []theme.Style{theme.Accent, theme.Neutral, theme.Dim}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(label))
	return tones[int(hash.Sum32()>>1)%len(tones)] // 31 bits fit an int everywhere
}

// StreamLegend names the streams in view, with the mark that tells them apart.
func StreamLegend(streams []cluster.LogStream) Line {
	if len(streams) == 1 {
		return Plain(string(streams[0]))
	}
	return Plain("stdout + ").Add(theme.Warning|theme.Bold, stderrMark).Add(theme.Plain, "stderr")
}
