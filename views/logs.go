package views

import (
	"hash/fnv"

	"drover/cluster"
	"drover/theme"
)

// stderrMark stands before a line of stderr where both streams are shown.
const stderrMark = "!"

// LogLine draws a line of a log, under a label labelWidth cells wide.
func (f Frame) LogLine(l cluster.LogLine, labelWidth int, bothStreams bool) Passage {
	var p Passage
	if width := min(labelWidth, f.Width/3); width > 0 {
		p.Lead = Pad(f.CutMiddle(Text(sourceTone(l.Source.Label), l.Source.Label), width), width+1)
	}
	switch {
	case bothStreams && l.Source.Stream == cluster.Stderr && !l.Remark:
		p.Lead = p.Lead.Add(theme.Warning|theme.Bold, stderrMark+" ")
	case bothStreams || labelWidth > 0:
		p.Lead = p.Lead.Add(theme.Border, f.Theme.Divider+" ")
	}
	if p.Body = Plain(l.Text); l.Remark {
		p.Body = Text(theme.Dim, "["+l.Text+"]")
	}
	return p
}

// sourceTone gives a source a colour that passes no judgement.
func sourceTone(label string) theme.Style {
	tones := []theme.Style{theme.Accent, theme.Other, theme.Dim}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(label))
	return tones[int(hash.Sum32()>>1)%len(tones)]
}

// Streams names the streams in view, with the mark that tells them apart.
func Streams(streams []cluster.Stream) Line {
	if len(streams) == 1 {
		return Plain(string(streams[0]))
	}
	return Plain("stdout + ").Add(theme.Warning|theme.Bold, stderrMark).Add(theme.Plain, "stderr")
}

// Choices lists names with the chosen one in brackets, such as the tasks of an
// allocation. Those before it give way when there are too many.
func (f Frame) Choices(names []string, chosen, width int) Line {
	parts := make([]Line, len(names))
	for i, name := range names {
		if parts[i] = Text(theme.Dim, name); i == chosen {
			parts[i] = Text(theme.Accent|theme.Bold, "["+name+"]")
		}
	}
	from := 0
	for from < chosen && Separate(Spaces(1), parts[from:chosen+1]...).Width() >= width {
		from++
	}
	return f.Cut(Separate(Spaces(1), parts[from:]...), width)
}
