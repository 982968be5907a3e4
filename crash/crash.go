// Package crash gives the terminal back before a panic ends the program.
//
// Bubble Tea does that only for its own goroutines. After a panic in any other,
// the trace would land on the alternate screen of a terminal left in raw mode.
package crash

import "sync/atomic"

var (
	restoreTerminal atomic.Pointer[func()]
	crashed         atomic.Bool
)

// OnPanic has restore run before a guarded goroutine's panic goes on, until
// cancel. Once a panic is under way, cancel never returns, so that the program
// cannot exit as if all were well.
func OnPanic(restore func()) (cancel func()) {
	restoreTerminal.Store(&restore)
	return func() {
		restoreTerminal.Store(nil)
		if crashed.Load() {
			select {}
		}
	}
}

// Guard is deferred at the top of a goroutine.
func Guard() {
	if value := recover(); value != nil {
		crashed.Store(true)
		if restore := restoreTerminal.Swap(nil); restore != nil {
			(*restore)()
		}
		panic(value)
	}
}
