// Package rules says what is wrong with a cluster, why, and what to do about it.
//
// Evaluate is pure: the same snapshot, time and options give the same findings.
// A Tracker turns successive results into changes.
//
// The files are of three kinds:
//
//   - rule_ID.go is one rule: its ID, its Definition and its checks. Its test is
//     beside it. rule_ghost_alloc.go is a short one to follow.
//   - about_TOPIC.go is what several rules know about Nomad. Screens and actions
//     share some of it: StopOf, LongestStop and DrainOf.
//   - The rest is machinery. catalogue.go lists the rules in order, walk.go visits
//     each job and group once for all of them, diagnosis.go is what a check calls
//     to report, and hide.go and fold.go turn the findings into rows.
//
// To add a rule, write its file and add a line to the list in catalogue.go.
package rules
