package actions

// Deed is the former name of AuditRecord.
type Deed = AuditRecord
