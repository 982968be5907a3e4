// Package rapidtest sets up the packages that have property tests.
package rapidtest

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flag
)

// FixSeed makes rapid draw the same values on every run, so that a failure
// repeats. Call it from TestMain; -rapid.seed still picks another seed.
func FixSeed() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
