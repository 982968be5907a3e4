package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/watch"
)

// atFlag lets check and why look at history, in place of the cluster or beside it.
type atFlag struct {
	at      *time.Time // nil for a command that lacks the flag
	history historyFlags
}

func (f *atFlag) define(fs *flag.FlagSet) {
	f.at = timeFlag(fs, "at", "answer from history, as of this `TIME`, such as 15m (ago) or 02:04")
	f.history.defineForReading(fs)
	f.history.defineOff(fs, "without -at, count only what Nomad still has")
}

func (f *atFlag) isSet() bool { return f.at != nil && !f.at.IsZero() }

// liveOptions have a look at the present take in what history knows. They write nothing.
// With no folder to read, the look goes by what Nomad has.
func (f *atFlag) liveOptions(c *connection, poll bool) watch.Options {
	options := c.monitorOptions(poll)
	if f.history.isOff {
		return options
	}
	dir, err := f.history.folderToRead(c)
	if err == nil && (c.named == nil || isFolderOf(c, dir)) {
		options.ReadRecording = func(ctx context.Context, live *cluster.Snapshot, start time.Time) cluster.Recording {
			return history.ReadRecording(ctx, dir, live, start, history.DefaultLimits.MaxAge)
		}
	}
	return options
}

// snapshot connects to nothing. The time that it returns is the one to judge the snapshot at.
func (f *atFlag) snapshot(in *invocation) (*cluster.Snapshot, time.Time, error) {
	dir, err := f.history.folderToRead(&in.connection)
	if err != nil {
		return nil, *f.at, err
	}
	reader, err := openHistory(in, dir)
	if err != nil {
		return nil, *f.at, err
	}
	at, err := reader.Overview().Locate(*f.at)
	if err != nil {
		return nil, at, err
	}
	*f.at = at // which the output names
	if recorded := reader.At(at); recorded != nil {
		snap := new(*recorded)
		snap.Connection.Prefixes = in.recordedPrefixes(dir)
		if snap.HasPendingReads() {
			// A look at the present would have waited for them.
			snap.Loading = slices.Concat(snap.Loading, []string{history.PendingReads})
		}
		return snap.WithScope(in.scope()), at, nil
	}
	overview := reader.Overview()
	problem := "nothing was recorded at " + at.Format(time.DateTime)
	for _, gap := range overview.Gaps {
		if gap.Contains(at) {
			problem = fmt.Sprintf("nothing was recorded from %s to %s", gap.From.Format(time.DateTime), gap.To.Format(time.DateTime))
		}
	}
	for _, damage := range overview.Damage {
		problem += "; " + damage
	}
	return nil, at, errors.New(problem)
}

// pastLine begins what check and why print of the past. It is empty for the present.
func (f *atFlag) pastLine() string {
	if !f.isSet() {
		return ""
	}
	return "From history, as of " + f.at.Format(time.DateTime+" MST") + ". This is not the present.\n"
}

// pastTime is for JSON. It is zero for the present.
func (f *atFlag) pastTime() time.Time {
	if !f.isSet() {
		return time.Time{}
	}
	return lineTime(*f.at)
}
