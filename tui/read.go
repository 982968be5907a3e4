package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"
)

// A backgroundRead is the one read that a pane has under way. Starting another drops it.
type backgroundRead[V any] struct {
	ctx    context.Context // nil if none is under way
	cancel context.CancelFunc
}

type readMsg[V any] struct {
	ctx   context.Context // tells which read it is from
	value V
	err   error
}

// start runs read on another goroutine, where it must not touch the model or the pane.
func (r *backgroundRead[V]) start(m *model, read func(context.Context) (V, error)) tea.Cmd {
	r.stop()
	ctx, cancel := context.WithCancel(m.ctx)
	r.ctx = ctx
	r.cancel = cancel
	return func() tea.Msg {
		value, err := read(ctx)
		return readMsg[V]{ctx: ctx, value: value, err: err}
	}
}

// finish returns the result of the read under way, if that is what a message holds.
func (r *backgroundRead[V]) finish(msg tea.Msg) (result readMsg[V], ok bool) {
	result, ok = msg.(readMsg[V])
	if !ok || result.ctx != r.ctx {
		return result, false
	}
	r.stop()
	return result, true
}

func (r *backgroundRead[V]) isUnderWay() bool { return r.ctx != nil }

func (r *backgroundRead[V]) stop() {
	if r.cancel != nil {
		r.cancel()
	}
	*r = backgroundRead[V]{}
}
