package views

import (
	"drover/search"
	"drover/theme"
)

// PaletteEntry is something that the palette offers.
type PaletteEntry struct {
	Kind string // such as view, action or job
	Name string
	Key  string // that does the same; it may be empty
	// Target names the rows that it works on, if any.
	Target      string
	Description string
	WhyOff      string
}

// PaletteFooterHeight is the room under the entries, where the chosen one is said in full.
const PaletteFooterHeight = 3

// Palette draws entries, of which one is under the cursor.
func (f Frame) Palette(entries []PaletteEntry, cursor int, query search.Query) []Line {
	const (
		kindWidth    = len("cluster")
		minNameWidth = 20
	)
	nameWidth := minNameWidth
	for _, e := range entries {
		nameWidth = max(nameWidth, min(Plain(e.Name).Width(), f.Width*2/5))
	}
	lines := make([]Line, len(entries))
	for i, e := range entries {
		name := Plain(e.Name)
		key := Text(theme.Accent, e.Key)
		if e.WhyOff != "" {
			name = dimmed(e.Name)
			key = dimmed(e.Key)
		}
		name = name.Highlight(query.Highlight(search.Name, name.String()))
		left := JoinNonEmpty(Spaces(columnGap),
			PadRight(dimmed(e.Kind), kindWidth), PadRight(f.TruncateMiddle(name, nameWidth), nameWidth), f.paletteNote(e))
		line := f.narrowed(gutterWidth+tableRightMargin).AlignLeftAndRight(left, key)
		lines[i] = f.ListItem(line, i == cursor, false)
	}
	chosen := f.WrapInBox(f.Theme.Boxes.Inset, f.paletteSentence(entries[cursor]))
	lines = append(ExactHeight(lines, f.Height-PaletteFooterHeight), f.HorizontalLine(nil, nil))
	return append(lines, chosen...)
}

func (f Frame) paletteNote(e PaletteEntry) Line {
	if e.WhyOff != "" {
		return dimmed("off: " + e.WhyOff)
	}
	return f.JoinWithDots(withLabel("on", e.Target), dimmed(e.Description))
}

func (f Frame) paletteSentence(e PaletteEntry) Line {
	heading := Text(theme.Bold, e.Name)
	switch {
	case e.WhyOff != "":
		return heading.Add(theme.Warning, " is off: ").Add(theme.Plain, e.WhyOff)
	case e.Target != "":
		heading = heading.Add(theme.Plain, " on ").Add(theme.Bold, e.Target)
	}
	return withReason(heading, e.Description)
}
