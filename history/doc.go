// Package history records a cluster's snapshots in a folder, and gives back the
// snapshot of any recorded moment. docs/history-format.md describes the files.
//
// A Recorder writes, and a Reader reads. Every time is on the servers' clock.
package history
