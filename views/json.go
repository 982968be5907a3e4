package views

import (
	"cmp"
	"strconv"
	"strings"

	"drover/theme"
)

// JSONLine draws one line of indented JSON.
func JSONLine(line string) PagerLine {
	const maxIndent = 40 // more would leave a wrapped value no room
	indent := indentOf(line)
	text := line[indent:]
	var body Line
	if key, rest, ok := cutJSONKey(text); ok {
		body = Text(theme.Accent, key).Add(theme.Dim, ":")
		text = rest
	}
	value, hasComma := strings.CutSuffix(text, ",")
	body = body.Add(jsonValueTone(strings.TrimSpace(value)), value)
	if hasComma {
		body = body.Add(theme.Dim, ",")
	}
	return PagerLine{Prefix: Spaces(min(indent, maxIndent)), Body: body}
}

func jsonValueTone(value string) theme.Style {
	switch {
	case value == "" || value == "null" || value == `""` || strings.ContainsAny(value[:1], "[]{}"):
		return theme.Dim
	case value[0] == '"':
		return theme.Plain
	}
	return theme.Neutral
}

// JSONPath draws the path to line n of indented JSON, as jq writes it.
func JSONPath(lines []string, n int) Line {
	path := ""
	for n < len(lines) && indentOf(lines[n]) > 0 {
		var step string
		step, n = jsonPathStep(lines, n)
		path = step + path
	}
	return dimmed(cmp.Or(path, "."))
}

// jsonPathStep returns the ".key" or "[index]" of the member that line n belongs
// to, and the line that opens the object or array around it.
func jsonPathStep(lines []string, n int) (step string, parentLine int) {
	indent := indentOf(lines[n])
	memberCount := 0
	for ; n > 0 && indentOf(lines[n]) >= indent; n-- {
		text := lines[n][indent:]
		// A deeper line or a closing bracket does not start a member.
		if strings.ContainsAny(text[:1], " ]}") {
			continue
		}
		if key, _, ok := cutJSONKey(text); ok && memberCount == 0 {
			step = "." + key[1:len(key)-1]
		}
		memberCount++
	}
	return cmp.Or(step, "["+strconv.Itoa(memberCount-1)+"]"), n
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// cutJSONKey splits `"key": value` at the colon. The key keeps its quotes.
func cutJSONKey(text string) (key, rest string, ok bool) {
	end := jsonStringLen(text)
	rest, ok = strings.CutPrefix(text[end:], ":")
	return text[:end], rest, ok
}

// jsonStringLen returns the length of the JSON string that text starts with, or 0.
func jsonStringLen(text string) int {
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
