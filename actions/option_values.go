package actions

import (
	"errors"
	"flag"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/human"
)

// boolField binds an option that is on or off.
func boolField(field *bool) flag.Value { return (*boolValue)(field) }

type boolValue bool

func (v *boolValue) IsBoolFlag() bool { return true }
func (v *boolValue) String() string   { return strconv.FormatBool(bool(*v)) }

func (v *boolValue) Set(text string) error {
	isOn, err := strconv.ParseBool(text)
	if err != nil {
		return errors.New("it must be true or false")
	}
	*v = boolValue(isOn)
	return nil
}

// intField binds an option that is a whole number.
func intField(field *int) flag.Value { return (*intValue)(field) }

type intValue int

func (v *intValue) String() string { return strconv.Itoa(int(*v)) }

func (v *intValue) Set(text string) error {
	n, err := strconv.ParseInt(text, 0, strconv.IntSize) // as flag.Int does
	if err != nil {
		return errors.New("it must be a whole number")
	}
	*v = intValue(n)
	return nil
}

// stringField binds an option that is any text.
func stringField(field *string) flag.Value { return (*stringValue)(field) }

type stringValue string

func (v *stringValue) String() string { return string(*v) }

func (v *stringValue) Set(text string) error {
	*v = stringValue(text)
	return nil
}

// durationField binds an option that is a length of time, as people type one.
func durationField(field *time.Duration) flag.Value { return (*human.DurationFlag)(field) }

// Chooser is a flag's value that must be one of a few words.
type Chooser interface{ Choices() []string }

// choiceField binds an option that is one of a few words. Shells complete them.
func choiceField[T ~string](field *T, choices ...T) flag.Value {
	return choiceValue[T]{field: field, choices: choices}
}

type choiceValue[T ~string] struct {
	field   *T
	choices []T
}

func (v choiceValue[T]) String() string { return string(*v.field) }

func (v choiceValue[T]) Choices() []string {
	return mapSlice(v.choices, func(choice T) string { return string(choice) })
}

func (v choiceValue[T]) Set(text string) error {
	if !slices.Contains(v.choices, T(text)) {
		return errors.New("use " + strings.Join(v.Choices(), " or "))
	}
	*v.field = T(text)
	return nil
}

// listField binds an option that may be repeated, or given several values with commas between them.
func listField(field *[]string) flag.Value { return (*listValue)(field) }

type listValue []string

func (v *listValue) String() string { return strings.Join(*v, ",") }

func (v *listValue) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			return errors.New("one of its values is empty; is a variable unset?")
		}
		*v = append(*v, item)
	}
	return nil
}
