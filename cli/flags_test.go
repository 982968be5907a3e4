package cli

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour, "1d12h": 36 * time.Hour,
		"0.5d": 12 * time.Hour, "10 min": 10 * time.Minute, "2H": 2 * time.Hour, "1 hour 5 secs": time.Hour + 5*time.Second,
	} {
		if got, err := parseDuration(typed); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"90": "needs a unit: 90s, 90m or 90h", "-5m": "negative", "": "such as", "soon": "such as", "1d-3h": "such as", "1:30": "such as", "9999999d": "such as",
	} {
		if _, err := parseDuration(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

func TestFlagsStandAnywhere(t *testing.T) {
	for _, tc := range []struct {
		line, message, err string
		dry                bool
		rest               []string
	}{
		{line: "c1 -m hello c2 --dry-run", message: "hello", dry: true, rest: []string{"c1", "c2"}},
		{line: "--m=a=b -dry-run=false -- -dry-run", message: "a=b", rest: []string{"-dry-run"}},
		{line: "—dry-run -", dry: true, rest: []string{"-"}},
		{line: "-m -dry-run", dry: true, err: "-m needs a value"},
		{line: "-dryrun -m x", message: "x", err: "unknown flag -dryrun; did you mean -dry-run?"},
		{line: "-dry-run=maybe", err: `bad -dry-run "maybe": it must be true or false`},
		{line: "-password=hunter2", err: "unknown flag -password; see drover test -help"},
	} {
		fs := flag.NewFlagSet("drover test", flag.ContinueOnError)
		message, dry := fs.String("m", "", ""), fs.Bool("dry-run", false, "")
		rest, err := parseFlags(fs, strings.Fields(tc.line))
		said := ""
		if err != nil {
			said = err.Error()
		}
		if *message != tc.message || *dry != tc.dry || !slices.Equal(rest, tc.rest) || said != tc.err {
			t.Errorf("%s: got %q, %t, %q, %v", tc.line, *message, *dry, rest, err)
		}
	}
}

func TestTheCommandMayFollowFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-address a version": "version", "-read-only help": "help", "--version": "version",
		"-namespace version": "", "web help": "", "-- help": "", "": "",
	} {
		if cmd, _ := findCommand(strings.Fields(line)); cmd.name != want {
			t.Errorf("%s: got %q, want %q", line, cmd.name, want)
		}
	}
}

func TestReadOnlyVariableErrsOnTheSafeSide(t *testing.T) {
	for value, want := range map[string]bool{"": false, "0": false, "False": false, "1": true, "yes": true, "ture": true} {
		t.Setenv("DROVER_READ_ONLY", value)
		var c connection
		if c.define(flag.NewFlagSet("", flag.ContinueOnError)); c.config.ReadOnly != want {
			t.Errorf("%q: read-only is %t", value, !want)
		}
	}
}

func TestHelpKeepsItsDescriptionsInOneColumn(t *testing.T) {
	for _, cmd := range commands() {
		var out strings.Builder
		printHelp(&out, cmd)
		for line := range strings.Lines(out.String()) {
			if indent := len(line) - len(strings.TrimLeft(line, " ")); indent > 2 && indent != 28 {
				t.Errorf("%s: %q is indented by %d", cmd.title(), line, indent)
			}
		}
	}
}
