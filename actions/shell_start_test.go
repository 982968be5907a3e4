package actions

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestWhyShellNeverStarted(t *testing.T) {
	const failed = `OCI runtime exec failed: exec failed: unable to start container process: exec: "/bin/sh": `
	for _, c := range []struct {
		exitCode     int
		output, want string
	}{
		{126, failed + "stat /bin/sh: no such file or directory: unknown\r\n", "has no /bin/sh"},
		{127, failed + "stat /bin/sh: no such file or directory\r\n", "has no /bin/sh"},
		{126, failed + "permission denied: unknown\r\n", "permission denied"},
		{127, "$ lss\r\nlss: no such file\r\n" + strings.Repeat("x", 2000), "<nil>"},
		{0, failed + "no such file", "<nil>"},
	} {
		output := &firstOutput{Writer: io.Discard}
		fmt.Fprint(output, c.output[:5])
		fmt.Fprint(output, c.output[5:])
		if got := fmt.Sprint(whyShellNeverStarted(c.exitCode, output.kept)); !strings.Contains(got, c.want) {
			t.Errorf("exit code %d after %.40q gives %q, want %q", c.exitCode, c.output, got, c.want)
		}
	}
}
