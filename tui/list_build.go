package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/rules"
	"drover/search"
)

// An ordinary list is built long before the next snapshot. A huge sorted one
// pauses between builds, so that it takes about a tenth of a core at most.
const (
	buildPauseFactor = 10
	minBuildPause    = 200 * time.Millisecond // a shorter one is skipped
	maxBuildPause    = time.Second
)

// trimAfter is how long a list that is out of view keeps rows that may be old.
const trimAfter = 30 * time.Second

// listInput is what rows are gathered from. All of it is safe to read on any goroutine.
type listInput struct {
	snap      *cluster.Snapshot
	result    rules.Result
	ownEvents []*cluster.Event
	now       time.Time
}

// A buildKey is everything that decides a list's rows. The zero value matches no build.
type buildKey struct {
	listOptions
	valid         bool
	momentID      uint64
	isPast        bool
	second        int64  // of the time, during a search: notes and since: change with it
	revision      uint64 // the snapshot's
	inputVersion  uint64
	usageRevision uint64 // of the readings that the rows are sorted by
	loaded        bool
}

func (k buildKey) isFor(snap *cluster.Snapshot) bool { return k.valid && k.revision == snap.Revision }

// rowsBuild is a build under way.
type rowsBuild struct {
	key    buildKey
	cancel context.CancelFunc
}

// rowsMsg is the result of a build.
type rowsMsg[T any] struct {
	search.Result[T]
	usage usageOfRows
	build *rowsBuild
	took  time.Duration
}

// pauseEndedMsg only makes Update run, so that a list that has paused is built again.
type pauseEndedMsg struct{}

// rowCache is what one build of a list leaves for the next, so that a key gathers
// nothing and a snapshot costs only the rows that it changed.
type rowCache[T comparable] struct {
	mu                 sync.Mutex // a build that was cancelled may still be running
	index              search.Index[T]
	loadedFor          buildKey // of its options, only the namespace is set
	searchDependencies []string // the listing's, when the rows were described
}

func (l *list[T]) rowsPending() bool { return l.isOutdated || l.builtFor.listOptions != l.listOptions }
func (l *list[T]) isBuilding() bool  { return l.currentBuild != nil }

// refresh starts a build if the rows no longer follow the cluster or the options.
func (l *list[T]) refresh(m *model, revealed bool) tea.Cmd {
	l.namespace = m.snap.Scope
	l.lastInView = m.clock()
	l.isTrimmed = false
	key := buildKey{listOptions: l.listOptions, valid: true, revision: m.snap.Revision, loaded: m.diagnosis.hasLoaded}
	key.momentID = m.momentID
	key.isPast = m.past != nil
	if l.hasTimes {
		l.query = search.ParseAt(l.search, m.now(), m.latestTimeOfDay())
	}
	if l.query.HasTextTerms() {
		key.second = m.now().Unix()
	}
	if l.inputVersion != nil {
		key.inputVersion = l.inputVersion(m)
	}
	l.takeReadingsIfDue(m)
	key.usageRevision = l.usage.readings.Revision
	upToDate := key == l.builtFor
	l.isOutdated = (l.isOutdated || revealed || key.momentID != l.builtFor.momentID) && !upToDate
	if l.currentBuild != nil {
		if l.currentBuild.key.listOptions == l.listOptions && l.currentBuild.key.momentID == key.momentID {
			return nil // a busy cluster must not keep a build from ever ending
		}
		l.close()
	}
	paused := !l.rowsPending() && m.clock().Before(l.pausedUntil)
	if upToDate || paused {
		return nil
	}
	return l.startBuild(m, key)
}

func (l *list[T]) startBuild(m *model, key buildKey) tea.Cmd {
	ctx, cancel := context.WithCancel(m.ctx)
	build := &rowsBuild{key: key, cancel: cancel}
	l.currentBuild = build
	in := listInput{snap: m.snap, result: m.diagnosis.result, ownEvents: m.shownOwnEvents(), now: m.now()}
	frame := m.screenFrame()
	cellText := func(row T) string { return l.listing.CellText(frame, row) }
	sortedBy := m.snap.WithUsage(l.usage.readings)
	query := l.query
	if l.showHidden && !l.hasTimes {
		query = search.Parse("is:all " + l.search)
	}
	return func() tea.Msg {
		defer cancel()
		began := time.Now()
		found, err := l.findRows(ctx, in, key, query, cellText)
		if err != nil {
			return nil
		}
		l.listing.Sort(sortedBy, found.Rows, key.order)
		usage := l.usageOf(sortedBy, found.Rows, key.order)
		return rowsMsg[T]{Result: found, usage: usage, build: build, took: time.Since(began)}
	}
}

// close cancels the build under way.
func (l *list[T]) close() {
	if l.currentBuild != nil {
		l.currentBuild.cancel()
		l.currentBuild = nil
	}
}

// findRows runs off the UI goroutine.
func (l *list[T]) findRows(
	ctx context.Context, in listInput, key buildKey, query search.Query, cellText func(T) string,
) (search.Result[T], error) {
	cache := &l.cache
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if ctx.Err() != nil {
		return search.Result[T]{}, ctx.Err()
	}
	describe := func(row T) search.Row { return l.listing.SearchRow(in.snap, row) }
	sortsFirst := func(row T) bool { return l.sortsFirst != nil && l.sortsFirst(in, row) }
	// The other options leave the gathered rows as they are.
	key.listOptions = listOptions{namespace: key.namespace}
	key.usageRevision = 0
	if key != cache.loadedFor {
		if key.isPast != cache.loadedFor.isPast {
			cache.index.Reset() // cells may be worded otherwise in the past
		}
		if key.momentID != cache.loadedFor.momentID {
			cache.index.ForgetPriorities() // what sortsFirst said holds only as time moves on
		}
		l.forgetOldDescriptions(in.snap)
		cache.index.Load(l.allRows(in), describe, sortsFirst)
		cache.index.ReloadVolatile(describe)
		cache.loadedFor = key
	}
	return cache.index.Find(ctx, query, describe, cellText)
}

// forgetOldDescriptions makes the next load describe unchanged records again,
// unless the listing can tell that their descriptions still hold.
func (l *list[T]) forgetOldDescriptions(snap *cluster.Snapshot) {
	if l.listing.SearchDependencies == nil {
		l.cache.index.Reset()
		return
	}
	if basis := l.listing.SearchDependencies(snap); !slices.Equal(basis, l.cache.searchDependencies) {
		l.cache.index.Reset()
		l.cache.searchDependencies = basis
	}
}

func (l *list[T]) pauseAfterBuild(m *model, took time.Duration) tea.Cmd {
	pause := min(buildPauseFactor*took, maxBuildPause)
	if pause < minBuildPause {
		return nil
	}
	l.pausedUntil = m.clock().Add(pause)
	return tea.Tick(pause, func(time.Time) tea.Msg { return pauseEndedMsg{} })
}

// trimIfOutOfView leaves a list that nobody looks at only the rows that were on
// screen. On a busy cluster the others would keep a replaced copy of every record
// in memory.
func (l *list[T]) trimIfOutOfView(m *model) {
	if l.isTrimmed || l.currentBuild != nil || l.builtFor.isFor(m.snap) || m.clock().Sub(l.lastInView) < trimAfter {
		return
	}
	first := max(min(l.offset, l.cursor), l.cursor-l.pageSize()+1)
	end := min(first+l.pageSize(), len(l.rows))
	l.rows = slices.Clone(l.rows[first:end])
	l.cursor -= first
	l.offset = 0
	l.isTrimmed = true
	l.trimmedAbove += first

	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	l.cache.index = search.Index[T]{}
	l.cache.loadedFor = buildKey{}
}
