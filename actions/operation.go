package actions

import "context"

// Op names what a step does, as in JSON and the audit log.
type Op string

// operation declares one Op.
type operation struct {
	name Op
	// permission is what it needs beyond reading. One that only waits needs none.
	permission permission
	// run carries a step out, and returns nil once it has seen the effect. One
	// that changes something calls recheck and then send.
	run func(*stepRun, context.Context) error

	// stops declares what the operation stops, if anything. Its run must be safe to
	// repeat up to its first send, where the guard may hold it back.
	stops *stopping
	// onlyWaits marks an operation that changes nothing.
	onlyWaits bool
	// maxParallel bounds the targets that a batch with this operation works on at
	// once; 0 for all of them.
	maxParallel int
	// completesStop marks an operation without which an allocation that this run
	// has stopped would never come back. Nothing skips it then, not even the
	// operator's stop.
	completesStop bool
	// verifiesDrain marks the operation that ends the steps of a drain. By it, an
	// earlier wait on the same node knows that this plan drains the node.
	verifiesDrain bool
}

// operations holds what declareOp has declared.
var operations = map[Op]operation{}

// declareOp registers an operation, and returns its name for use in steps.
func declareOp(op operation) Op {
	if _, isTaken := operations[op.name]; isTaken {
		panic("the operation " + string(op.name) + " is declared twice")
	}
	if op.onlyWaits != (op.permission == permission{}) {
		panic("the operation " + string(op.name) + " must either only wait or name a permission")
	}
	operations[op.name] = op
	return op.name
}

// OnlyWaits reports whether the operation leaves the cluster as it is.
func (o Op) OnlyWaits() bool { return operations[o].onlyWaits }
