package views

import (
	"strings"

	"drover/theme"
)

// JSONLine draws one line of indented JSON.
func JSONLine(line string) Passage {
	const deepest = 40 // beyond it, the indent would leave a wrapped value no room
	text := strings.TrimLeft(line, " ")
	p := Passage{Lead: Spaces(min(len(line)-len(text), deepest))}
	if end := stringEnd(text); strings.HasPrefix(text[end:], ":") {
		p.Body, text = Text(theme.Accent, text[:end]).Add(theme.Dim, ":"), text[end+1:]
	}
	value, comma := strings.CutSuffix(text, ",")
	tone := theme.Other
	switch v := strings.TrimSpace(value); {
	case v == "" || v == "null" || v == `""` || strings.ContainsAny(v[:1], "[]{}"):
		tone = theme.Dim
	case v[0] == '"':
		tone = theme.Plain
	}
	if p.Body = p.Body.Add(tone, value); comma {
		p.Body = p.Body.Add(theme.Dim, ",")
	}
	return p
}

// stringEnd is the length of the JSON string that text starts with, or 0.
func stringEnd(text string) int {
	if !strings.HasPrefix(text, `"`) {
		return 0
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}
