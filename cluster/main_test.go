package cluster

import (
	"flag"
	"testing"
)

// The seed is fixed so that a failure repeats; -rapid.seed picks another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
