package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Result is the output and exit code of a run.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 if a signal ended the process or it still runs.
	Code int

	tb   testing.TB
	args []string
}

func (r Result) String() string {
	return fmt.Sprintf("drover %s\nexit code %d\n-- stdout\n%s-- stderr\n%s",
		strings.Join(r.args, " "), r.Code, r.Stdout, r.Stderr)
}

// Expect fails the test unless the exit code is code and each text is in stdout or stderr.
func (r Result) Expect(code int, texts ...string) Result {
	r.tb.Helper()
	if r.Code != code || !containsAll(r.Stdout+r.Stderr, texts) {
		r.tb.Fatalf("want exit code %d and %q from %v", code, texts, r)
	}
	return r
}

// ExpectNone fails the test if any text is in stdout or stderr.
func (r Result) ExpectNone(texts ...string) Result {
	r.tb.Helper()
	if containsAny(r.Stdout+r.Stderr, texts) {
		r.tb.Fatalf("want none of %q from %v", texts, r)
	}
	return r
}

// DecodeJSON decodes stdout into v.
func (r Result) DecodeJSON(v any) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), v); err != nil {
		r.tb.Fatalf("%v in the output of %v", err, r)
	}
}
