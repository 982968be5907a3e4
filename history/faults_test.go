package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"drover/cluster"
	"drover/rules"
)

// testRecording writes one new allocation each second, so a snapshot's count tells its moment.
// So do the reschedules of its first allocation, which are written as patches.
type testRecording struct {
	*Writer
	t       testing.TB
	builder *cluster.Builder
	uptime  time.Duration
}

func newTestRecording(t testing.TB, dir string) *testRecording {
	r := &testRecording{Writer: NewWriter(dir, DefaultLimits), t: t, builder: cluster.NewBuilder()}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *testRecording) tick(at time.Time) error {
	r.builder.PutAlloc(&cluster.Alloc{ID: fmt.Sprint("alloc-", r.uptime), Name: at.String()})
	first := new(*r.builder.Alloc("alloc-0s"))
	first.Reschedules = append(slices.Clip(first.Reschedules), at)
	r.builder.PutAlloc(first)
	r.uptime += time.Second
	return r.Write(at, r.uptime, r.builder.Snapshot(), nil)
}

// isMoment reports whether a snapshot is the one after a number of ticks.
func isMoment(snap *cluster.Snapshot, ticks int) bool {
	return snap.AllocCount() == ticks && len(snap.Alloc("alloc-0s").Reschedules) == ticks
}

// record includes both ends.
func (r *testRecording) record(from, to int) {
	for n := from; n <= to; n++ {
		must(r.t, r.tick(second(n)))
	}
}

func open(t *testing.T, dir string) *Reader {
	t.Helper()
	r, err := Open(dir)
	must(t, err)
	return r
}

func expectGaps(t *testing.T, r *Reader, want ...Span) {
	t.Helper()
	gaps := r.Overview().Gaps
	isSame := len(gaps) == len(want)
	for i := 0; isSame && i < len(want); i++ {
		isSame = gaps[i].From.Equal(want[i].From) && gaps[i].To.Equal(want[i].To)
	}
	if !isSame {
		t.Errorf("the gaps are %v, not %v", gaps, want)
	}
}

// spoil rewrites a folder's only segment.
func spoil(t *testing.T, dir string, change func([]byte) []byte) (path string) {
	files, err := listSegments(dir)
	must(t, err)
	path = files[0].path + segmentSuffix
	raw, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(raw), 0o600))
	return path
}

func TestAFileCutAnywhereLosesOnlyItsLastMoment(t *testing.T) {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	var sizes []int64 // after each moment
	for n := range 4 {
		w.record(n, n)
		info, err := w.segment.file.Stat()
		must(t, err)
		sizes = append(sizes, info.Size())
	}
	for size := sizes[3]; size >= 0; size -= 3 {
		must(t, os.Truncate(w.segment.path+segmentSuffix, size))
		r := open(t, dir)
		for n, needed := range sizes {
			snap := r.At(second(n))
			if (snap != nil) != (size >= needed) || snap != nil && !isMoment(snap, n+1) {
				t.Fatalf("cut at %d of %v, second %d gives %v", size, sizes, n, snap)
			}
		}
		if damage := r.Overview().Damage; len(damage) > 0 {
			t.Fatalf("cut at %d: %v", size, damage)
		}
	}
}

func TestDamageIsNamedAndNeverChangesThePast(t *testing.T) {
	for offset := 0; offset < 700; offset += 7 {
		dir := t.TempDir()
		w := newTestRecording(t, dir)
		w.record(0, 19)
		must(t, w.Close())
		w.uptime += time.Minute
		w.record(80, 81)
		path := spoil(t, dir, func(raw []byte) []byte {
			raw[offset] ^= 0x55
			return raw
		})
		r := open(t, dir)
		isWhole := true
		for n := range 20 {
			snap := r.At(second(n))
			isWhole = isWhole && snap != nil
			if snap != nil && !isMoment(snap, n+1) {
				t.Fatalf("byte %d: second %d has %d allocations", offset, n, snap.AllocCount())
			}
		}
		if damage := fmt.Sprint(r.Overview().Damage); !isWhole && !strings.Contains(damage, path) || r.At(second(81)) == nil {
			t.Fatalf("byte %d: %s", offset, damage)
		}
	}
}

func TestANewerFormatAndAnOversizedRecordAreRefused(t *testing.T) {
	dir := t.TempDir()
	newTestRecording(t, dir).record(0, 0)
	spoil(t, dir, func([]byte) []byte { return []byte("drover history 2\nanything") })
	if _, err := Open(dir); !errors.As(err, new(*NewerFormatError)) {
		t.Errorf("got %v", err)
	}
	spoil(t, dir, func([]byte) []byte { return segmentOf(bytes.Repeat([]byte("x"), 2*maxLineBytes)) })
	if damage := fmt.Sprint(open(t, dir).Overview().Damage); !strings.Contains(damage, "larger than 4 MiB") {
		t.Error(damage)
	}
}

func segmentOf(text []byte) []byte {
	compressor, _ := zstd.NewWriter(nil, zstd.WithWindowSize(compressWindow), zstd.WithEncoderConcurrency(1), zstd.WithSingleSegment(false))
	return compressor.EncodeAll(text, []byte("drover history 1\n"))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFullDiskIsAGapUntilThereIsRoom(t *testing.T) {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	w.record(0, 4)
	w.segment.lines.out = fullDisk{}
	for n := 5; n < 35; n++ {
		if err := w.tick(second(n)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("second %d: %v", n, err)
		}
	}
	w.record(35, 36)
	r := open(t, dir)
	expectGaps(t, r, Span{From: second(4), To: second(35)})
	if r.At(second(20)) != nil || !isMoment(r.At(second(36)), 37) {
		t.Error("the moments around the gap are wrong")
	}
}

func TestTwoWritersCoverForEachOther(t *testing.T) {
	dir := t.TempDir()
	blind := newTestRecording(t, dir)
	blind.record(0, 4)
	blind.builder.Connection.State = cluster.Stale
	blind.record(5, 20)
	newTestRecording(t, dir).record(3, 10)
	r := open(t, dir)
	expectGaps(t, r, Span{From: second(10), To: second(20)})
	if !r.At(second(7)).Connection.IsCurrent() || r.At(second(15)).Connection.IsCurrent() {
		t.Error("the writer that could see is not preferred")
	}
	at := second(0)
	for n := 1; n <= 20; n++ {
		at, _ = r.NextChange(at)
		if !at.Equal(second(n)) {
			t.Fatalf("step %d goes to %v", n, at)
		}
	}
}

func TestAClockThatJumps(t *testing.T) {
	const year = 365 * 24 * 3600
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	w.record(0, 2)
	w.record(year, year+1) // and is corrected at once
	w.record(5, 6)
	w.record(-100, -88) // for good
	r := open(t, dir)
	expectGaps(t, r, Span{From: second(-88), To: second(0)})
	if o := r.Overview(); !o.To.Equal(second(6)) || len(o.Damage) > 0 || !isMoment(r.At(second(6)), 7) {
		t.Errorf("%+v", o)
	}
}

func TestTheOldestGoesFirst(t *testing.T) {
	dir := t.TempDir()
	for i := range 4 {
		w := newTestRecording(t, dir)
		w.record(i*100, i*100+1)
		must(t, w.Close())
	}
	files, err := listSegments(dir)
	must(t, err)
	longAgo := time.Now().Add(-2 * DefaultLimits.MaxAge)
	must(t, os.Chtimes(files[0].path+segmentSuffix, longAgo, longAgo))
	for _, tc := range []struct {
		limits        Limits
		canTrustClock bool
		wantFrom      int
	}{
		{limits: DefaultLimits, wantFrom: 0},
		{limits: DefaultLimits, canTrustClock: true, wantFrom: 100},
		{limits: Limits{MaxAge: time.Hour, MaxBytes: files[3].size * 3 / 2}, wantFrom: 300},
	} {
		must(t, tc.limits.prune(dir, tc.canTrustClock))
		if from := open(t, dir).Overview().From; !from.Equal(second(tc.wantFrom)) {
			t.Errorf("%+v: history begins at %v", tc, from)
		}
	}
}

// FuzzReader puts right checksums on its lines, to get past them.
func FuzzReader(f *testing.F) {
	f.Add(`allocs {"id":"a","spec":{"tasks":[{"role":"main"}]}}` + "\nend-moment\n-allocs \"a\"\nghosts {}\nevents null\nend-moment")
	f.Add("status {}\nconsul\njobs {\"spec\":{\"groups\":[{}]}}\nnodes {} {}\nend-moment\nchecks {\"results\":[{}]}")
	f.Add(`allocs {"id":"a","tasks":[{"events":[{},{}]}]}` + "\nend-moment\n" +
		`~allocs "a" {"spec":{"count":1},"tasks":[{"events":{"drop":1,"add":[{"time":1}]}}]}` + "\n" + `~events "a" {"text":"b"}` + "\nend-moment")
	f.Add(`jobs {"spec":{"groups":[{}]}}` + "\nnodes {}\nend-moment\n" + `~jobs {} {"spec":{"groups":{"drop":1,"add":[{}]}}}` +
		"\n" + `~nodes "" {"meta":{"drop":["a"],"set":{"b":"c"}},"drain":null}` + "\nend-moment")
	f.Fuzz(func(t *testing.T, text string) {
		var lines bytes.Buffer
		w := lineWriter{out: &lines, at: testStart}
		for kind := range strings.SplitSeq(text, "\n") {
			w.at = w.at.Add(time.Second)
			w.begin(kind)
		}
		w.endLine()
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "a"+segmentSuffix), segmentOf(lines.Bytes()), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "a"+indexSuffix), lines.Bytes(), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "b"+segmentSuffix), []byte("drover history 1\n"+text), 0o600))
		r := open(t, dir)
		for at, ok := r.PreviousChange(w.at.Add(time.Hour)); ok; at, ok = r.PreviousChange(at) {
			if snap := r.At(at); snap != nil {
				rules.Evaluate(snap, at, rules.Options{})
			}
		}
		r.Overview()
	})
}
