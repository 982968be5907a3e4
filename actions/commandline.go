package actions

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
)

// ArgsParser checks a command's arguments and flags once the flags are parsed.
// It reads nothing from Nomad. Every error is a usage error.
type ArgsParser func(args []string) (Resolver, error)

// Resolver finds the targets that a command line names, and returns its request.
// An error is a [*NameError], or else a usage error.
type Resolver func(*cluster.Snapshot) (Request, error)

// arguments lists the options that follow the target on the command line.
func (d *declaration[R]) arguments() []option[R] {
	return filter(d.options, func(o option[R]) bool { return o.argument != "" })
}

func (d *declaration[R]) usage() string {
	usage := d.targets.usage()
	for _, o := range d.arguments() {
		usage += " " + o.placeholder()
	}
	return usage
}

func (d *declaration[R]) defineFlags(fs *flag.FlagSet) ArgsParser {
	r := new(R)
	for _, o := range d.options {
		if o.flag != "" {
			fs.Var(o.value(r), o.flag, o.help)
			fs.Lookup(o.flag).DefValue = o.defaultText
		}
	}
	return func(args []string) (Resolver, error) {
		names, err := d.parseArgs(r, fs.Name(), args)
		if err != nil {
			return nil, err
		}
		if err := d.checkCommandLine(*r, fs, len(names)); err != nil {
			return nil, err
		}
		return func(snap *cluster.Snapshot) (Request, error) { return d.resolve(*r, snap, names) }, nil
	}
}

// parseArgs sets the options that are arguments, and returns the targets' names.
func (d *declaration[R]) parseArgs(r *R, command string, args []string) (names []string, err error) {
	if d.selector != nil && d.selector(r).isSet() {
		if len(args) > 0 {
			return nil, fmt.Errorf("%s takes either the names of nodes or %s, not both", command, d.selector(r))
		}
		return nil, nil
	}
	arguments := d.arguments()
	given := arguments
	if n := len(given); n > 0 && given[n-1].isOptional && len(args) == n {
		given = given[:n-1]
	}
	targetCount := len(args) - len(given)
	if !d.targets.allowsCount(targetCount) {
		expected := d.targets.describe()
		for _, o := range arguments {
			expected += ", then " + o.placeholder()
		}
		if d.selector != nil {
			expected += ", or a flag that chooses them, such as -all or -pool"
		}
		return nil, fmt.Errorf("%s takes %s; see %[1]s -help", command, expected)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
		return nil, errors.New("an argument is empty; is a variable unset?")
	}
	for i, o := range given {
		text := args[targetCount+i]
		if err := o.value(r).Set(text); err != nil {
			return nil, fmt.Errorf("bad %s %q: %w", o.argument, text, err)
		}
	}
	return args[:targetCount], nil
}

func (d *declaration[R]) checkCommandLine(r R, fs *flag.FlagSet, targetCount int) error {
	isGiven := map[string]bool{}
	fs.Visit(func(f *flag.Flag) { isGiven[f.Name] = true })
	var err error
	for _, o := range d.options {
		if o.check != nil && (isGiven[o.flag] || o.argument != "") {
			err = cmp.Or(err, o.check(r))
		}
	}
	err = cmp.Or(err, d.validateRequest(r))
	if d.validateTargetCount != nil {
		err = cmp.Or(err, d.validateTargetCount(r, targetCount))
	}
	return err
}

func (d *declaration[R]) resolve(r R, snap *cluster.Snapshot, names []string) (Request, error) {
	if len(names) == 0 {
		return r, nil
	}
	var targets []namedTarget
	for _, name := range names {
		subject, err := d.targets.Find(snap, name)
		if err != nil {
			return nil, err
		}
		targets = append(targets, namedTarget{Subject: subject, typedName: name})
	}
	if err := d.setTargets(&r, targets); err != nil {
		return nil, err
	}
	return r, nil
}

// flagConflict is the error for two flags that exclude each other.
func flagConflict(name, other string) error {
	return fmt.Errorf("-%s cannot go with -%s", name, other)
}
