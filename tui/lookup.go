package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/clock"
	"drover/cluster"
)

const (
	// cursorRest is how long the cursor must stay on a row before its node is asked anything.
	cursorRest  = 150 * time.Millisecond
	lookupRetry = 5 * time.Second
)

// A lookup keeps asking about one key, until the key changes. It holds only an
// answer to the current key, so nothing shows under the wrong row.
type lookup[K comparable, V any] struct {
	key    K // zero for none
	answer *V
	ctx    context.Context
	cancel context.CancelFunc
	// ask also says when to ask again, with 0 for never. It must not hold a
	// snapshot, which would keep seconds of replaced records in memory.
	ask func(context.Context) (V, time.Duration)
}

type answerMsg[V any] struct {
	ctx    context.Context // the question's
	answer V
	again  time.Duration
}

func (l *lookup[K, V]) update(m *model, msg tea.Msg, key K, ask func(context.Context) (V, time.Duration)) tea.Cmd {
	var none K
	l.ask = ask
	if key != l.key {
		if l.cancel != nil {
			l.cancel()
		}
		if l.key, l.answer, l.ctx, l.cancel = key, nil, nil, nil; key == none {
			return nil
		}
		l.ctx, l.cancel = context.WithCancel(m.ctx)
		return l.after(cursorRest)
	}
	if msg, ok := msg.(answerMsg[V]); ok && msg.ctx == l.ctx {
		if l.answer = &msg.answer; msg.again > 0 {
			return l.after(msg.again)
		}
	}
	return nil
}

func (l *lookup[K, V]) after(d time.Duration) tea.Cmd {
	ctx, ask := l.ctx, l.ask
	return func() tea.Msg {
		if clock.Sleep(ctx, d) != nil {
			return nil
		}
		answer, again := ask(ctx)
		return answerMsg[V]{ctx, answer, again}
	}
}

// detailed is the subject whose detail is in view, or zero.
func (m *model) detailed() cluster.Subject {
	switch top := m.top().(type) {
	case table, *detailPane:
		return top.subject()
	}
	return cluster.Subject{}
}
