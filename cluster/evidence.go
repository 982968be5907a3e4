package cluster

// evidenceTables hold what is read only for work that is in trouble: a job's
// versions, and the end of a failed task's log. STUB
type evidenceTables struct{}
