package main

import "strings"

// program says how to drive one of the programs under test.
type program struct {
	name, path string
	args       []string
	// readyText is on screen once the program takes keys.
	readyText string
	// allocsKey opens the list of allocations.
	allocsKey string
	// problemsKey opens the list of problems, if the program has one.
	problemsKey string
	// loadingText is on screen until the program has read everything.
	loadingText string
	// failedText is on the row of a failed allocation.
	failedText string
	// ranksMatches says that a search puts the best match first.
	ranksMatches bool
	// isVariant marks drover with other flags. Only its CPU and bytes are measured, and how soon a failure shows when busy.
	isVariant bool
}

func (b *bench) droverProgram() program {
	return program{
		name:         "drover",
		path:         b.droverPath,
		readyText:    "Allocs",
		allocsKey:    "2",
		problemsKey:  "1",
		loadingText:  "loading",
		failedText:   "failed",
		ranksMatches: true,
	}
}

func (b *bench) droverVariant(args ...string) program {
	p := b.droverProgram()
	p.name = "drover " + strings.Join(args, " ")
	p.args = args
	p.problemsKey = ""
	p.isVariant = true
	return p
}

// wanderProgram starts on its list of allocations, and has its filter narrow the list as drover's does.
func (b *bench) wanderProgram() program {
	return program{
		name:       "wander",
		path:       b.wanderPath,
		args:       []string{"--addr", b.relay.url, "--start-all-tasks", "--filter-with-context=false"},
		failedText: "dead",
	}
}
