package history

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"drover/cluster"
	"drover/rapidtest"
)

func TestMain(m *testing.M) {
	rapidtest.FixSeed()
	m.Run()
}

var testStart = time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)

func second(n int) time.Time { return testStart.Add(time.Duration(n) * time.Second) }

// notStored lists each field that history leaves out.
var notStored = []string{"CheckResult.Output", "Connection.Prefixes", "Connection.ClockSkew", "Status.Scope", "Node.Roll"}

func TestEveryFieldIsStoredOrKnownNotToBe(t *testing.T) {
	var compare func(record, stored reflect.Type)
	compare = func(record, stored reflect.Type) {
		switch kind := record.Kind(); {
		case record == stored:
		case stored.Kind() == reflect.Pointer:
			compare(record, stored.Elem())
		case kind == reflect.Pointer:
			compare(record.Elem(), stored)
		case kind == reflect.Slice || kind == reflect.Map:
			compare(record.Elem(), stored.Elem())
		case kind == reflect.Struct:
			for field := range record.Fields() {
				name := record.Name() + "." + field.Name
				if listed, ok := stored.FieldByName(field.Name); ok {
					compare(field.Type, listed.Type)
				} else if !slices.Contains(notStored, name) {
					t.Errorf("add %s (%v) to %v, or to notStored if it may hold a secret", name, field.Type, stored)
				}
			}
		}
	}
	converters := []any{statusConverter, consulConverter, ghostConverter, eventConverter}
	for _, table := range tables {
		converters = append(converters, table.(interface{ recordConverter() any }).recordConverter())
	}
	for _, c := range converters {
		compare(c.(interface{ types() (_, _ reflect.Type) }).types())
	}
}

func (t *storedTable[S, SK, K, R]) recordConverter() any { return t.records }

func (converter[R, S]) types() (record, stored reflect.Type) {
	return reflect.TypeFor[R](), reflect.TypeFor[S]()
}

func nextNumber(seed *int) int {
	*seed = (*seed*1103515245 + 12345) & 0x7fffffff
	return *seed >> 8
}

// fill sets every stored field of a value from a seed. Strings are few, so that keys collide.
func fill(v reflect.Value, seed *int) {
	n := nextNumber(seed)
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		if n%4 > 0 {
			v.Set(reflect.ValueOf(time.Unix(1700000000, int64(n))))
		}
	case kind == reflect.String:
		v.SetString([]string{"", "a", "b c", "é\n\"\x1b"}[n%4])
	case kind == reflect.Bool:
		v.SetBool(n%2 == 0)
	case kind == reflect.Uint8:
		v.SetUint(uint64(n % 3))
	case v.CanInt():
		v.SetInt(int64(n%100 - 10))
	case v.CanUint():
		v.SetUint(uint64(n) << 40)
	case kind == reflect.Interface:
		v.Set(reflect.ValueOf([]any{"text", true, 1.5}[n%3]))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), seed)
	case kind == reflect.Slice && n%4 > 0:
		v.Set(reflect.MakeSlice(v.Type(), n%4-1, n%4-1))
		for i := range v.Len() {
			fill(v.Index(i), seed)
		}
	case kind == reflect.Map && n%3 > 0:
		v.Set(reflect.MakeMap(v.Type()))
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item, seed)
		v.SetMapIndex(reflect.ValueOf("key"), item)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if !slices.Contains(notStored, v.Type().Name()+"."+field.Name) {
				fill(value, seed)
			}
		}
	}
}

func filled[R any](seed int) *R {
	record := new(R)
	fill(reflect.ValueOf(record).Elem(), &seed)
	return record
}

// alter changes some parts of a value as a cluster does, and nothing that it shares.
func alter(v reflect.Value, seed *int) {
	n := nextNumber(seed)
	switch kind := v.Kind(); {
	case hasFields(v.Type()):
		for field, value := range v.Fields() {
			isRare := value.Kind() == reflect.String && nextNumber(seed)%4 > 0 // so that most keys stay
			if !isRare && nextNumber(seed)%2 == 0 && !slices.Contains(notStored, v.Type().Name()+"."+field.Name) {
				alter(value, seed)
			}
		}
	case n%5 == 0 || kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
		v.SetZero()
		fill(v, seed)
	case kind == reflect.Pointer && !v.IsNil():
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		alter(copied.Elem(), seed)
		v.Set(copied)
	case kind == reflect.Pointer:
		fill(v, seed)
	case kind == reflect.Slice:
		alterList(v, seed)
	default:
		alterMap(v, seed)
	}
}

func alterList(v reflect.Value, seed *int) {
	if v.Len() > 0 && nextNumber(seed)%2 == 0 {
		v.Set(concat(v, reflect.Zero(v.Type())))
		alter(v.Index(nextNumber(seed)%v.Len()), seed)
		return
	}
	added := reflect.New(v.Type()).Elem()
	fill(added, seed)
	v.Set(concat(v.Slice(min(nextNumber(seed)%3, v.Len()), v.Len()), added))
}

func alterMap(v reflect.Value, seed *int) {
	altered := reflect.MakeMap(v.Type())
	for _, name := range []string{"key", "drop", ""} {
		key := reflect.ValueOf(name)
		item := reflect.New(v.Type().Elem()).Elem()
		item.Set(orZero(v.MapIndex(key), item.Type()))
		if nextNumber(seed)%2 == 0 {
			alter(item, seed)
		}
		if nextNumber(seed)%4 > 0 {
			altered.SetMapIndex(key, item)
		}
	}
	v.Set(altered)
}

// testTable changes and lists a table of any kind.
type testTable struct {
	put, remove func(b *cluster.Builder, seed int)
	// alter changes parts of a record that is there, and leaves its key.
	alter   func(b *cluster.Builder, seed int)
	records func(*cluster.Snapshot) any
}

func testTableOf[K comparable, R any](t *cluster.Table[K, R]) testTable {
	return testTable{
		put:    func(b *cluster.Builder, seed int) { t.Put(b, filled[R](seed)) },
		remove: func(b *cluster.Builder, seed int) { t.Remove(b, t.Key(filled[R](seed))) },
		alter: func(b *cluster.Builder, seed int) {
			for old := range t.All(b.Snapshot()) {
				record := new(*old)
				alter(reflect.ValueOf(record).Elem(), &seed)
				if t.Key(record) == t.Key(old) {
					t.Put(b, record)
				}
			}
		},
		records: func(s *cluster.Snapshot) any {
			return slices.Collect(t.All(s))
		},
	}
}

var testTables = []testTable{
	testTableOf(cluster.NodeTable), testTableOf(cluster.JobTable), testTableOf(cluster.AllocTable), testTableOf(cluster.EvalTable),
	testTableOf(cluster.DeploymentTable), testTableOf(cluster.ServiceTable), testTableOf(cluster.JobHistoryTable),
	testTableOf(cluster.CSIVolumeTable), testTableOf(cluster.DynamicVolumeTable), testTableOf(cluster.StickyClaimsTable),
	testTableOf(cluster.CheckReadingTable), testTableOf(cluster.LimitReadingTable), testTableOf(cluster.PowerOffReadingTable),
	testTableOf(cluster.EarlierEventsTable), testTableOf(cluster.EarlierReschedulesTable), testTableOf(cluster.CollectedLaunchesTable),
}

func contents(s *cluster.Snapshot) map[string]any {
	all := map[string]any{
		"status": s.Status, "consul": s.Consul(),
		"events": slices.Concat(s.Events()), "ghosts": slices.Concat(s.GhostAllocs()),
	}
	for i, t := range testTables {
		all[fmt.Sprint("table ", i)] = t.records(s)
	}
	return all
}

// difference is empty if two snapshots hold the same.
func difference(got, want *cluster.Snapshot) string {
	if got == nil {
		return "there is no snapshot"
	}
	gotParts := contents(got)
	wantParts := contents(want)
	for _, name := range slices.Sorted(maps.Keys(wantParts)) {
		if !reflect.DeepEqual(gotParts[name], wantParts[name]) {
			return fmt.Sprintf("%s: got %+v, want %+v", name, gotParts[name], wantParts[name])
		}
	}
	return ""
}

// addAllocEvents adds one for each allocation, and some differ from it in any field.
func addAllocEvents(b *cluster.Builder, seed int) {
	for a := range b.Snapshot().Allocs() {
		e := eventOf(a)
		alter(reflect.ValueOf(e).Elem(), &seed)
		e.Subject.ID = a.ID
		b.AddEvent(*e)
	}
}

func changeAtRandom(t *rapid.T, b *cluster.Builder) *cluster.Builder {
	seed := rapid.IntRange(0, 1<<20).Draw(t, "seed")
	switch rapid.IntRange(0, 19).Draw(t, "change") {
	case 0:
		b.Status = *filled[cluster.Status](seed)
	case 1:
		b.AddEvent(*filled[cluster.Event](seed))
		addAllocEvents(b, seed)
	case 2:
		b.AddGhostAlloc(*filled[cluster.GhostAlloc](seed))
	case 3:
		b.ForgetGhostAllocs(func(g cluster.GhostAlloc) bool { return g.WhileUnwatched })
	case 4:
		b.SetConsul(filled[cluster.ConsulState](seed))
	case 5:
		b.SetConsul(nil)
	case 6:
		return cluster.NewBuilder() // as after a restored Raft snapshot, nothing need stay
	case 7, 8, 9:
		rapid.SampledFrom(testTables).Draw(t, "table").remove(b, seed)
	case 10, 11, 12, 13:
		for _, table := range testTables {
			table.alter(b, seed)
		}
	default:
		rapid.SampledFrom(testTables).Draw(t, "table").put(b, seed)
	}
	return b
}

func TestReplayingAnyMomentGivesTheSnapshotThatWasLive(t *testing.T) {
	if len(testTables) != len(tables) {
		t.Fatal("a stored table is not tested")
	}
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, err)
		limits := Limits{MaxAge: rapid.SampledFrom([]time.Duration{time.Minute, time.Hour}).Draw(t, "age"), MaxBytes: 1 << 30}
		w := NewWriter(dir, limits)
		b := cluster.NewBuilder()
		var live []*cluster.Snapshot
		for i := range rapid.IntRange(1, 20).Draw(t, "moments") {
			for range rapid.IntRange(0, 8).Draw(t, "changes") {
				b = changeAtRandom(t, b)
			}
			live = append(live, b.Snapshot())
			must(t, w.Write(second(i), time.Duration(i)*time.Second, live[i], nil))
		}
		if rapid.Bool().Draw(t, "is closed") {
			must(t, w.Close())
		}
		defer func() { must(t, w.Close()) }()
		r, err := Open(dir)
		must(t, err)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(live)-1), 10, 10).Draw(t, "looks") {
			if d := difference(r.At(second(i)), live[i]); d != "" {
				t.Fatalf("at second %d: %s", i, d)
			}
			r.ReadAhead(t.Context(), second(i))
		}
		if damage := r.Overview().Damage; len(damage) > 0 {
			t.Fatal(strings.Join(damage, "; "))
		}
	})
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
