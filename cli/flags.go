package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// parseFlags sets the flags wherever they stand among the arguments, and returns
// the rest. It goes on past a mistake, so that a command still knows whether to
// report it as JSON, and returns the first.
func parseFlags(fs *flag.FlagSet, args []string) ([]string, error) {
	var rest []string
	var first error
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rest, args[i+1:]...), first
		}
		name, hasValue, isFlag := splitFlag(args[i])
		if !isFlag {
			rest = append(rest, args[i])
			continue
		}
		f := fs.Lookup(name)
		_, value, _ := strings.Cut(args[i], "=")
		switch {
		case f == nil:
			first = cmp.Or(first, unknownFlag(fs, name))
			continue
		case hasValue:
		case !takesValue(f):
			value = "true"
		case i+1 == len(args) || namesFlag(fs, args[i+1]):
			// "-m -dry-run" must not swallow the flag that would have made it harmless.
			first = cmp.Or(first, usagef("-%s needs a value", name))
			continue
		default:
			i++
			value = args[i]
		}
		if err := fs.Set(name, value); err != nil {
			first = cmp.Or(first, badValue(f, value, err))
		}
	}
	return rest, first
}

// splitFlag accepts one dash or two, and the long dash that word processors
// make of them.
func splitFlag(arg string) (name string, hasValue, isFlag bool) {
	name = strings.TrimLeft(arg, "-–—")
	if name == arg || name == "" {
		return "", false, false
	}
	name, _, hasValue = strings.Cut(name, "=")
	return name, hasValue, true
}

func namesFlag(fs *flag.FlagSet, arg string) bool {
	name, _, isFlag := splitFlag(arg)
	return isFlag && fs.Lookup(name) != nil
}

func takesValue(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !b.IsBoolFlag()
}

func unknownFlag(fs *flag.FlagSet, name string) error {
	if name == "h" || name == "help" {
		return flag.ErrHelp
	}
	var names []string
	fs.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	if near := nearest(strings.ToLower(name), names); near != "" {
		return usagef("unknown flag -%s; did you mean -%s?", name, near)
	}
	return usagef("unknown flag -%s; see %s -help", name, fs.Name())
}

func badValue(f *flag.Flag, value string, err error) error {
	// These are all that the standard flag types say.
	if text := err.Error(); text == "parse error" || text == "value out of range" {
		if err = errors.New("it must be a whole number"); !takesValue(f) {
			err = errors.New("it must be true or false")
		}
	}
	return usagef("bad -%s %q: %v", f.Name, value, err)
}

// given reports whether a flag was on the command line.
func given(fs *flag.FlagSet, name string) bool {
	found := false
	fs.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// durationFlag declares a flag that takes a length of time, as people type one.
func durationFlag(fs *flag.FlagSet, name string, initial time.Duration, usage string) *time.Duration {
	fs.Var((*durationValue)(&initial), name, usage)
	return &initial
}

type durationValue time.Duration

func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(*d).String())
}

func (d *durationValue) Set(text string) error {
	parsed, err := parseDuration(text)
	if err == nil {
		*d = durationValue(parsed)
	}
	return err
}

var (
	spelledUnit = regexp.MustCompile(`(h)(?:ours?|rs?)|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|(d)ays?`)
	leadingDays = regexp.MustCompile(`^([0-9]{1,4}(?:\.[0-9]+)?)d`)
)

// parseDuration adds days and spelled-out units to Go's syntax. It refuses a bare
// number: 90 seconds and 90 minutes are very different deadlines.
func parseDuration(text string) (time.Duration, error) {
	s := spelledUnit.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), "")), "$1$2$3$4")
	if strings.HasPrefix(s, "-") {
		return 0, errors.New("it cannot be negative")
	}
	if s != "" && strings.Trim(s, "0123456789.") == "" && strings.Trim(s, "0.") != "" {
		return 0, fmt.Errorf("it needs a unit: %[1]ss, %[1]sm or %[1]sh", s)
	}
	var days float64
	if m := leadingDays.FindStringSubmatch(s); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64)
		s = cmp.Or(s[len(m[0]):], "0")
	}
	rest, err := time.ParseDuration(s)
	total := time.Duration(days*24*float64(time.Hour)) + rest
	if err != nil || rest < 0 || total < 0 {
		return 0, errors.New("write a length of time such as 90s, 15m, 1h30m or 2d")
	}
	return total, nil
}
