package views

import (
	"strings"
	"testing"

	"drover/cluster"
)

func TestDiffShowsEveryDifferenceWithoutColour(t *testing.T) {
	for _, tc := range []struct{ kind, before, after, want string }{
		{"edited", "10", "2", "- F: 10|+ F: 2"},
		{"edited", "a", "a ", `- F: a|+ F: "a "`},
		{"edited", "a", "", `- F: a|+ F: ""`},
		{"added", "", "x\x1b[2J", `+ F: x\x1b[2J`},
		{"deleted", "x", "", "- F: x"},
		{"edited", "", "", "~ F: edited"},
		{"edited", cluster.Masked, cluster.Masked, "~ F: edited, [hidden]"},
		{"added", "", "a\nb", "+ F:|+     a|+     b"},
		{"edited", "a\n", "a\r\n", `~ F:|-     a|+     a\r`},
		{"edited", "a\n", "a", "~ F:|-     a|+     a [no line break]"},
		{"edited", "1\n2\n3\n4\n", "1\n2\n3\nx\n", "~ F:|    @ line 2|      2|      3|-     4|+     x"},
	} {
		changes := []cluster.FieldChange{{Field: "F", Type: tc.kind, Old: tc.before, New: tc.after}}
		var lines []string
		for _, line := range Diff(cluster.JobDiff{Masked: changes, Revealed: changes}, false) {
			lines = append(lines, Join(line.Prefix, line.Body).String())
		}
		if got := strings.Join(lines, "|"); got != tc.want {
			t.Errorf("%q to %q: got %q, want %q", tc.before, tc.after, got, tc.want)
		}
	}
}

func TestALongLineOfAFileLosesNothing(t *testing.T) {
	long := "x" + strings.Repeat("注", maxFileLineBytes)
	lines := FileLines(cluster.FileContent{Data: []byte(long + "\r\n\nlast")})
	var joined strings.Builder
	for _, line := range lines[:len(lines)-2] {
		joined.WriteString(cluster.Clean(line.Text))
	}
	if joined.String() != long || lines[1].Number != 0 || lines[len(lines)-1] != (FileLine{Number: 3, Text: "last"}) {
		t.Errorf("got %d lines, and the last is %+v", len(lines), lines[len(lines)-1])
	}
}
