package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// entry is a key of the file, with its value and its line.
type entry struct {
	key      string
	line     int
	value    any
	children []entry // of a table, in the file's order
}

func (e entry) isTable() bool {
	_, ok := e.value.(map[string]any)
	return ok
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", e.line, fmt.Sprintf(format, args...))
}

// parseTOML returns the keys at the top of the file.
func parseTOML(text string) ([]entry, error) {
	var top map[string]toml.Primitive
	meta, err := toml.Decode(text, &top)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		// The library's own line is off by one for a mistake at a line's end.
		line := 1 + strings.Count(text[:min(syntax.Position.Start, len(text))], "\n")
		return nil, fmt.Errorf("line %d: %s", line, describeSyntaxError(syntax))
	}
	if err != nil {
		return nil, err
	}
	return entriesOf(&meta, top)
}

// quotedValue matches where a syntax error repeats a value, which may be part of a secret.
var quotedValue = regexp.MustCompile(`"[^"]{3,}"`)

func describeSyntaxError(err toml.ParseError) string {
	if strings.Contains(err.Message, "has already been defined") {
		return err.Message
	}
	message := quotedValue.ReplaceAllString(err.Message, "other text")
	if strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal") {
		return message + "; text with backslashes goes in single quotes"
	}
	if quotedValue.MatchString(err.Message) || strings.HasPrefix(message, "expected value") {
		return `this is not a TOML value; text goes in straight quotes, as in region = "eu", and a switch is true or false`
	}
	return message
}

func entriesOf(meta *toml.MetaData, table map[string]toml.Primitive) ([]entry, error) {
	var entries []entry
	for key, raw := range table {
		e := entry{key: key}
		probe := &valueProbe{}
		position, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(raw, probe))
		e.value = probe.value
		e.line = position.Position.Line
		if e.isTable() {
			var inner map[string]toml.Primitive
			err := meta.PrimitiveDecode(raw, &inner)
			if err != nil {
				return nil, err
			}
			e.children, err = entriesOf(meta, inner)
			if err != nil {
				return nil, err
			}
		}
		// A table that only a dotted key implies has no line of its own.
		if e.line == 0 && len(e.children) > 0 {
			e.line = e.children[0].line
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.key, b.key)) })
	return entries, nil
}

// valueProbe takes any value and then fails, since the library gives a key's line only in an error.
type valueProbe struct{ value any }

func (p *valueProbe) UnmarshalTOML(value any) error {
	p.value = value
	return errors.ErrUnsupported
}
