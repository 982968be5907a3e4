package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"drover/actions"
	"drover/cluster"
)

// printNameError is printError, but gives each match of an ambiguous name a line. It returns
// the same for a JSON report.
func (in *invocation) printNameError(err error) (problem string, matches []string) {
	nameErr, ok := errors.AsType[*actions.NameError](err)
	if !ok {
		in.printError(err)
		return cluster.Clean(in.redact(err.Error())), nil
	}
	fmt.Fprintln(in.stderr, "drover:", in.redact(nameErr.Error()))
	return in.redact(nameErr.Problem), nameErr.Matches
}

func writeIndentedJSON(w io.Writer, report any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
