package cli

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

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

func TestEveryFlagRefusesABlankValue(t *testing.T) {
	for _, cmd := range commands() {
		cmd.flagSet().VisitAll(func(f *flag.Flag) {
			for _, blank := range []string{"", " ", "\n", `""`, "\u200b"} {
				_, err := parseFlags(cmd.flagSet(), []string{"-" + f.Name + "=" + blank})
				if mayBeBlank := f.Name == "m" || f.Name == "debug"; isUsageError(err) == mayBeBlank {
					t.Errorf("%s -%s=%q: got %v", cmd.title(), f.Name, blank, err)
				}
			}
		})
	}
}

func TestAnEmptyVariableIsUnsetAndABlankOneIsRefused(t *testing.T) {
	for value, isRefused := range map[string]bool{"": false, " ": true, `""`: true} {
		t.Setenv("NOMAD_NAMESPACE", value)
		var c connection
		c.define(flag.NewFlagSet("", flag.ContinueOnError))
		if err := c.checkVariables(); isUsageError(err) != isRefused {
			t.Errorf("%q: got %v", value, err)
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
		_ = printHelp(&out, cmd)
		for line := range strings.Lines(out.String()) {
			if indent := len(line) - len(strings.TrimLeft(line, " ")); indent > 2 && indent != 28 {
				t.Errorf("%s: %q is indented by %d", cmd.title(), line, indent)
			}
		}
	}
}

func TestHelpNeverBreaksAFlagAtItsHyphen(t *testing.T) {
	for _, cmd := range commands() {
		var out strings.Builder
		_ = printHelp(&out, cmd)
		if strings.Contains(out.String(), "-\n") {
			t.Errorf("%s: a line ends in a hyphen:\n%s", cmd.title(), out.String())
		}
	}
}

func TestVersionBeforeACommandChoosesNodes(t *testing.T) {
	for line, want := range map[string]string{"-version": "version", "-version check": "version", "-version 1.9 roll": "roll"} {
		if cmd, _ := findCommand(strings.Fields(line)); cmd.name != want {
			t.Errorf("%s: got %q", line, cmd.name)
		}
	}
}
