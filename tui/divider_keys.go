package tui

import (
	"slices"

	"drover/views"
)

// dividerHints names the keys that stand on the divider above the footer, where they
// show however full the footer is.
func (m *model) dividerHints() []views.Line {
	if m.prompt != nil {
		return nil
	}
	var hints []views.Line
	var taken []string
	for _, b := range m.activeBindings() {
		free := slices.IndexFunc(b.keys, func(key string) bool { return !slices.Contains(taken, key) })
		taken = append(taken, b.keys...)
		if b.isOnDivider && free >= 0 && m.belongsInFooter(b) {
			hints = append(hints, views.KeyHint(b.keys[free], b.footerLabel))
		}
	}
	return hints
}
