package watch

import (
	"slices"
	"testing"
	"time"

	"drover/cluster"
	"drover/nomad"
)

func TestEveryDeclaredKindIsMirroredOnce(t *testing.T) {
	tables := newStore(time.Now).tables
	for _, kind := range nomad.Kinds() {
		if !slices.ContainsFunc(tables, func(table anyTable) bool { return table.spec() == kind }) {
			t.Errorf("newStore lacks an addTable line for %s", kind.Plural)
		}
	}
	if len(tables) != len(nomad.Kinds()) {
		t.Errorf("%d tables for %d kinds", len(tables), len(nomad.Kinds()))
	}
}

func TestAnEventOfAnUnknownKindIsAnError(t *testing.T) {
	if err := newStore(time.Now).applyEvent(nomad.Event{Kind: "qubit", Record: &cluster.Service{ID: "a"}}); err == nil {
		t.Error("the event was accepted")
	}
}
