package theme

import "charm.land/lipgloss/v2"

// palette is the Lip Gloss styles for one kind of terminal.
type palette struct {
	tones [toneCount]lipgloss.Style
	// selected marks the row under the cursor, with a background or in reverse.
	selected lipgloss.Style
	// selectedPlain replaces a selected background for text in the Plain tone. It
	// sets the foreground too: if light or dark was guessed wrong, the terminal's
	// own foreground is unreadable on that background.
	selectedPlain  lipgloss.Style
	isCriticalBold bool
}

var (
	bold      = lipgloss.NewStyle().Bold(true)
	faint     = lipgloss.NewStyle().Faint(true)
	reverse   = lipgloss.NewStyle().Reverse(true)
	underline = lipgloss.NewStyle().Underline(true)
)

func paletteFor(term Terminal) *palette {
	switch {
	case term.Colours == NoColour:
		return noColourPalette()
	case term.Colours == Colours16 && term.HasLightBackground:
		return light16Palette()
	case term.Colours == Colours16:
		return dark16Palette()
	case term.HasLightBackground:
		return light256Palette()
	}
	return dark256Palette()
}

func dark256Palette() *palette {
	selected := lipgloss.NewStyle().Background(lipgloss.ANSIColor(236))
	return &palette{
		tones: [toneCount]lipgloss.Style{
			Dim:      foreground256(246),
			Border:   foreground256(239),
			Accent:   foreground256(75),
			Good:     foreground256(114),
			Warning:  foreground256(179),
			Critical: foreground256(203),
			Neutral:  foreground256(176),
		},
		selected:      selected,
		selectedPlain: selected.Foreground(lipgloss.ANSIColor(255)),
	}
}

func light256Palette() *palette {
	selected := lipgloss.NewStyle().Background(lipgloss.ANSIColor(254))
	return &palette{
		tones: [toneCount]lipgloss.Style{
			Dim:      foreground256(242),
			Border:   foreground256(250),
			Accent:   foreground256(25),
			Good:     foreground256(28),
			Warning:  foreground256(130),
			Critical: foreground256(160),
			Neutral:  foreground256(90),
		},
		selected:      selected,
		selectedPlain: selected.Foreground(lipgloss.ANSIColor(232)),
	}
}

func foreground256(colour lipgloss.ANSIColor) lipgloss.Style {
	return lipgloss.NewStyle().Foreground(colour)
}

// dark16Palette uses faint for grey, because bright black is the background in
// some terminals.
func dark16Palette() *palette {
	return &palette{
		tones: [toneCount]lipgloss.Style{
			Dim:      faint,
			Border:   faint,
			Accent:   lipgloss.NewStyle().Foreground(lipgloss.Cyan),
			Good:     lipgloss.NewStyle().Foreground(lipgloss.Green),
			Warning:  lipgloss.NewStyle().Foreground(lipgloss.Yellow),
			Critical: lipgloss.NewStyle().Foreground(lipgloss.Red),
			Neutral:  lipgloss.NewStyle().Foreground(lipgloss.Magenta),
		},
		selected: reverse,
	}
}

// light16Palette keeps yellow and cyan, which are hard to read on white, off the
// tones that matter most.
func light16Palette() *palette {
	p := dark16Palette()
	p.tones[Accent] = lipgloss.NewStyle().Foreground(lipgloss.Blue)
	p.tones[Warning] = lipgloss.NewStyle().Foreground(lipgloss.Magenta)
	p.tones[Neutral] = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	return p
}

func noColourPalette() *palette {
	return &palette{
		tones:          [toneCount]lipgloss.Style{Dim: faint, Border: faint},
		selected:       reverse,
		isCriticalBold: true,
	}
}

// layers returns the Lip Gloss styles that together draw s. No two of them set
// the same attribute.
func (p *palette) layers(s Style) []*lipgloss.Style {
	layers := p.colourLayers(s)
	if s.Has(Bold) || s.Has(Match) || p.isCriticalBold && s.Tone() == Critical {
		layers = append(layers, &bold)
	}
	if s.Has(Match) {
		layers = append(layers, &underline)
	}
	return layers
}

// colourLayers returns the layers for the tone and the selection.
func (p *palette) colourLayers(s Style) []*lipgloss.Style {
	tone := &p.tones[s.Tone()]
	isReversed := p.selected.GetReverse()
	switch {
	case s.Has(Banner):
		return []*lipgloss.Style{tone, &reverse}
	case !s.Has(Selected), isReversed && s.Has(Bar):
		return []*lipgloss.Style{tone}
	case isReversed:
		// In reverse, the tone's colour would become the background.
		return []*lipgloss.Style{&p.selected}
	case s.Tone() == Plain:
		return []*lipgloss.Style{&p.selectedPlain}
	}
	return []*lipgloss.Style{tone, &p.selected}
}
