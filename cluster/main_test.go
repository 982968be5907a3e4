package cluster

import (
	"testing"

	"drover/rapidtest"
)

func TestMain(m *testing.M) {
	rapidtest.FixSeed()
	m.Run()
}
