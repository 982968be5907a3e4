package theme

// Style is what a piece of text means: one tone, plus any emphases. It is one
// byte, because every span of every frame carries one.
type Style uint8

// The tones.
const (
	Plain    Style = iota
	Dim            // labels, IDs, and finished work
	Border         // borders, and the empty part of a bar
	Accent         // keys, commands and the cursor
	Good           // healthy, done, safe
	Warning        // needs attention
	Critical       // does harm now
	Neutral        // tells things apart, and means neither good nor bad

	toneCount = 8
	toneMask  = toneCount - 1
)

// The emphases.
const (
	Bold     Style = toneCount << iota
	Match          // what a search found
	Selected       // the row under the cursor
	Bar            // part of a bar, which is never reversed: full would look empty
	Banner         // the tone fills the background

	styleCount = toneCount << iota
)

// Tone returns the style without its emphases.
func (s Style) Tone() Style { return s & toneMask }

// WithTone returns the style with another tone and the same emphases.
func (s Style) WithTone(tone Style) Style { return s&^toneMask | tone }

// Has reports whether the style has the emphasis.
func (s Style) Has(emphasis Style) bool { return s&emphasis != 0 }
