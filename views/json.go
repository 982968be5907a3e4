package views

import (
	"cmp"
	"strconv"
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

// JSONPath draws the way to line n of JSON that is indented by two, as jq writes it.
func JSONPath(lines []string, n int) Line {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	path := ""
	for n < len(lines) && indentOf(lines[n]) > 0 {
		depth := indentOf(lines[n])
		// Of the lines at this depth up to n, each that is no closing bracket starts a member.
		var key string
		members := 0
		for ; n > 0 && indentOf(lines[n]) >= depth; n-- {
			if text := lines[n][depth:]; !strings.ContainsAny(text[:1], " ]}") {
				if end := stringEnd(text); members == 0 && strings.HasPrefix(text[end:], ":") {
					key = "." + text[1:end-1]
				}
				members++
			}
		}
		path = cmp.Or(key, "["+strconv.Itoa(members-1)+"]") + path
	}
	return Text(theme.Dim, cmp.Or(path, "."))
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
