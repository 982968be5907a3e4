package chaos

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
)

// script is all that a seed decides.
type script struct {
	seed    uint64
	action  *action
	strikes []*strike
}

// strike is one fault at one moment.
type strike struct {
	fault  *fault
	moment moment
	// pause holds drover's request back after the fault, as a slow link or an
	// operator who reads the plan would. Without it drover may be ahead of Nomad.
	pause time.Duration
	// dice makes the fault's own choices.
	dice dice
}

// moment is a point in a run, counted in drover's requests so that it does not
// depend on the speed of the machine. The zero value is before drover starts.
type moment struct {
	// writes is how many changes drover has sent, and requests how many requests
	// since the last of them. With no requests, the moment is that change itself.
	writes, requests int
}

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.writes, other.writes), cmp.Compare(m.requests, other.requests))
}

func (m moment) String() string {
	switch {
	case m == moment{}:
		return "before the start"
	case m.writes == 0:
		return fmt.Sprint("at request ", m.requests)
	case m.requests == 0:
		return fmt.Sprint("at write ", m.writes)
	}
	return fmt.Sprintf("at request %d after write %d", m.requests, m.writes)
}

const (
	// planningRequests is about how many requests drover makes before its first step.
	planningRequests = 45
	// pauseTime is long enough for a check to run and for a client to report.
	pauseTime = 1700 * time.Millisecond
)

func newScript(seed uint64) script {
	d := dice(fmt.Sprint(seed))
	s := script{seed: seed, action: pickNamed(d, actions, func(a *action) (string, int) { return a.name, 1 })}
	fitting := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return f.fits != nil && !f.fits(s.action) })
	for i := range pick(d, "faults", 0, 1, 1, 1, 2, 2, 2, 2, 3, 3) {
		d := dice(fmt.Sprint(seed, " fault ", i))
		s.strikes = append(s.strikes, &strike{
			fault:  pickNamed(d, fitting, func(f *fault) (string, int) { return f.name, f.weight }),
			moment: pickMoment(d, s.action),
			pause:  pick(d, "pause", 0, pauseTime, pauseTime, pauseTime),
			dice:   d,
		})
	}
	return s
}

func pickMoment(d dice, a *action) moment {
	const phases = 10
	phase := d.roll("phase", phases)
	writes := 0
	if a.writes > 0 {
		writes = 1 + d.roll("writes", a.writes)
	}
	switch {
	case phase == 0:
		return moment{}
	case phase <= 3:
		return moment{requests: 1 + d.roll("requests", planningRequests)}
	case writes == 0:
		return moment{requests: planningRequests/2 + d.roll("requests", a.requests)}
	case phase == 4:
		return moment{writes: writes}
	}
	return moment{writes: writes, requests: 1 + d.roll("requests", a.requests)}
}

func (s script) String() string {
	parts := []string{s.action.name}
	for _, strike := range s.strikes {
		parts = append(parts, fmt.Sprint(strike.fault.name, " ", strike.moment))
	}
	return strings.Join(parts, "; ")
}

// dice gives the same answer to the same question, whatever was asked before.
type dice string

func (d dice) hash(question string) uint64 {
	sum := sha256.Sum256([]byte(string(d) + "/" + question))
	return binary.BigEndian.Uint64(sum[:])
}

// roll is at least 0 and less than n.
func (d dice) roll(question string, n int) int { return int(d.hash(question) % uint64(n)) }

func pick[T any](d dice, question string, choices ...T) T {
	return choices[d.roll(question, len(choices))]
}

// pickNamed takes the entry whose name has the highest hash, so that a new entry in the
// table changes only the seeds that choose it. An entry has as many tries as its weight.
func pickNamed[T any](d dice, table []T, describe func(T) (name string, weight int)) T {
	best := func(entry T) uint64 {
		name, weight := describe(entry)
		hash := d.hash(name)
		for try := 1; try < weight; try++ {
			hash = max(hash, d.hash(fmt.Sprint(name, try)))
		}
		return hash
	}
	return slices.MaxFunc(table, func(a, b T) int { return cmp.Compare(best(a), best(b)) })
}
