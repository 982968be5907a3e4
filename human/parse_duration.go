package human

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	spelledUnit = regexp.MustCompile(`(h)(?:ours?|rs?)|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|(d)ays?`)
	leadingDays = regexp.MustCompile(`^([0-9]{1,4}(?:\.[0-9]+)?)d`)
)

// ParseDuration adds days and spelled-out units to Go's syntax. It refuses a bare
// number: 90 seconds and 90 minutes are very different deadlines.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	text = spelledUnit.ReplaceAllString(text, "$1$2$3$4")
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("it cannot be negative")
	}
	isBareNumber := strings.Trim(text, "0123456789.") == ""
	isZeroOrEmpty := strings.Trim(text, "0.") == ""
	if isBareNumber && !isZeroOrEmpty {
		return 0, fmt.Errorf("it needs a unit: %[1]ss, %[1]sm or %[1]sh", text)
	}
	var days float64
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		text = cmp.Or(text[len(match[0]):], "0")
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days*24*float64(time.Hour)) + rest
	if err != nil || rest < 0 || total < 0 {
		return 0, errors.New("write a length of time such as 90s, 15m, 1h30m or 2d")
	}
	return total, nil
}

// ExactDuration writes a duration without rounding, as a flag takes it: 90s is 1m30s, and an hour 1h.
func ExactDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// DurationFlag is a flag.Value that reads what ParseDuration does.
type DurationFlag time.Duration

// String is empty for zero, so that help shows no default.
func (d *DurationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return ExactDuration(time.Duration(*d))
}

// Set leaves the value as it is if the text is bad.
func (d *DurationFlag) Set(text string) error {
	parsed, err := ParseDuration(text)
	if err == nil {
		*d = DurationFlag(parsed)
	}
	return err
}
