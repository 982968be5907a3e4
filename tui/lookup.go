package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/clock"
)

const (
	// lookupDelay is how long the cursor must stay on a row before its node is asked anything.
	lookupDelay         = 150 * time.Millisecond
	lookupRetryInterval = 5 * time.Second
)

// A fetchFunc reads a value, and says when to read it again, with 0 for never. It
// must not hold a snapshot, which would keep seconds of replaced records in memory.
type fetchFunc[V any] func(context.Context) (value V, repeatAfter time.Duration)

// A lookup keeps fetching the value for one key, until the key changes. It holds
// only the value for the current key, so nothing shows under the wrong row.
type lookup[K comparable, V any] struct {
	key    K               // zero for none
	value  *V              // nil until it has come
	ctx    context.Context // ends when the key changes
	cancel context.CancelFunc
}

// lookupMsg is the result of one fetch.
type lookupMsg[V any] struct {
	ctx         context.Context // tells which key it is for
	value       V
	repeatAfter time.Duration
}

func (l *lookup[K, V]) update(m *model, msg tea.Msg, key K, fetch fetchFunc[V]) tea.Cmd {
	if key != l.key {
		l.reset()
		var none K
		if key == none {
			return nil
		}
		l.key = key
		l.ctx, l.cancel = context.WithCancel(m.ctx)
		return l.fetchAfter(lookupDelay, fetch)
	}
	result, ok := msg.(lookupMsg[V])
	if !ok || result.ctx != l.ctx {
		return nil
	}
	l.value = &result.value
	if result.repeatAfter == 0 {
		return nil
	}
	return l.fetchAfter(result.repeatAfter, fetch)
}

func (l *lookup[K, V]) reset() {
	if l.cancel != nil {
		l.cancel()
	}
	*l = lookup[K, V]{}
}

func (l *lookup[K, V]) fetchAfter(delay time.Duration, fetch fetchFunc[V]) tea.Cmd {
	ctx := l.ctx
	return func() tea.Msg {
		if clock.Sleep(ctx, delay) != nil {
			return nil
		}
		value, repeatAfter := fetch(ctx)
		return lookupMsg[V]{ctx: ctx, value: value, repeatAfter: repeatAfter}
	}
}
