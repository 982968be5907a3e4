package tui

import (
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

func TestTheMenuSaysWhyAnEntryIsOff(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("4 /payrec enter M")
		d.shows("Actions on payments-reconciler", "Set the number of copies", "off: it is not stopped", "off: no deployment is under way")

		// The letters of start are in restart too, which is on.
		d.press("start enter")
		d.shows("start is off: it is not stopped")
		d.lacks("Restart payments")
	})
}

func TestTheMenuWrapsALongReason(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		long := choice{name: "rerun", note: strings.Repeat("a long reason ", 8) + "ends here"}
		d.m.openPicker("Actions", []choice{{name: "stop"}, long}, 0)
		d.press("up")
		d.shows("ends here")
		d.press("esc")
		d.m.openPicker("Actions", append(slices.Repeat([]choice{{name: "stop"}}, 30), long), 29)
		d.press("down")
		d.shows("rerun", "ends here")
	})
}

func TestScalingFromTheMenuAsksForTheCount(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2 /payrec enter M scale enter")
		d.shows("Scale payments-reconciler.app from 2", "Number of copies:")
		d.press("+1 enter")
		d.shows("without a sign", "count: none")
		d.press("c 1 enter")
		d.shows("from 2 to 1", "payments-reconciler.app[1]", "Y runs this plan")
	})
}

func TestTheMenuDoesNotPickOneOfSeveralMarkedJobs(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		d.press("4 space space M stop enter")
		d.shows("stop is off: it takes one job")
	})
}
