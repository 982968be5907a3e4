package cli

import (
	"cmp"
	"errors"
	"flag"
	"slices"
	"strings"
	"time"
	"unicode"

	"drover/human"
)

// parseFlags sets the flags wherever they stand among the arguments, and returns
// the rest. It goes on past a mistake, so that a command still knows whether to
// report it as JSON, and returns the first.
func parseFlags(fs *flag.FlagSet, args []string) ([]string, error) {
	var rest []string
	var firstErr error
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rest, args[i+1:]...), firstErr
		}
		arg, isFlag := parseFlagArg(args[i])
		if !isFlag {
			rest = append(rest, args[i])
			continue
		}
		f := fs.Lookup(arg.name)
		value := arg.value
		switch {
		case f == nil:
			firstErr = cmp.Or(firstErr, unknownFlagError(fs, arg.name))
			continue
		case arg.hasValue:
		case !takesValue(f):
			value = "true"
		case i+1 == len(args) || isKnownFlag(fs, args[i+1]):
			// "-m -dry-run" must not swallow the flag that would have made it harmless.
			firstErr = cmp.Or(firstErr, usagef("-%s needs a value", arg.name))
			continue
		default:
			i++
			value = args[i]
		}
		firstErr = cmp.Or(firstErr, setFlag(fs, f, value))
	}
	return rest, firstErr
}

// flagsThatMayBeBlank are those for which nothing is a value: no message, and no log.
var flagsThatMayBeBlank = []string{"m", "debug"}

// setFlag refuses a blank value. It usually comes from an unset variable, and would
// turn one namespace or group into all of them, or one cluster into another.
func setFlag(fs *flag.FlagSet, f *flag.Flag, value string) error {
	if isBlank(value) && !slices.Contains(flagsThatMayBeBlank, f.Name) {
		return usagef("-%s is empty; is a variable unset?", f.Name)
	}
	if err := fs.Set(f.Name, value); err != nil {
		return badValueError(f, value, err)
	}
	return nil
}

// isBlank reports whether text holds only spaces, invisible characters and quotes.
func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) && r != '"' && r != '\''
	})
}

// flagArg is an argument of the form -name or -name=value.
type flagArg struct {
	name     string
	value    string
	hasValue bool
}

// parseFlagArg accepts one dash or two, and the long dash that word processors
// make of them.
func parseFlagArg(arg string) (f flagArg, isFlag bool) {
	undashed := strings.TrimLeft(arg, "-–—")
	if undashed == arg || undashed == "" {
		return flagArg{}, false
	}
	f.name, f.value, f.hasValue = strings.Cut(undashed, "=")
	return f, true
}

func isKnownFlag(fs *flag.FlagSet, arg string) bool {
	f, isFlag := parseFlagArg(arg)
	return isFlag && fs.Lookup(f.name) != nil
}

func takesValue(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !b.IsBoolFlag()
}

func unknownFlagError(fs *flag.FlagSet, name string) error {
	if name == "h" || name == "help" {
		return flag.ErrHelp
	}
	if strings.Trim(name, "0123456789") == "" {
		return usagef("-%s is negative, and no argument may be; see %s -help", name, fs.Name())
	}
	var names []string
	fs.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	if meant := human.LikelyTypoOf(strings.ToLower(name), names); meant != "" {
		return usagef("unknown flag -%s; did you mean -%s?", name, meant)
	}
	return usagef("unknown flag -%s; see %s -help", name, fs.Name())
}

func badValueError(f *flag.Flag, value string, err error) error {
	// These are all that the standard flag types say.
	if text := err.Error(); text == "parse error" || text == "value out of range" {
		if takesValue(f) {
			err = errors.New("it must be a whole number")
		} else {
			err = errors.New("it must be true or false")
		}
	}
	return usagef("bad -%s %q: %v", f.Name, value, err)
}

// durationFlag declares a flag that takes a length of time, as people type one.
func durationFlag(fs *flag.FlagSet, name string, initial time.Duration, usage string) *time.Duration {
	fs.Var((*human.DurationFlag)(&initial), name, usage)
	return &initial
}
