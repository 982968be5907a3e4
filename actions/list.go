package actions

import (
	"cmp"
	"math"
	"slices"
)

// all lists every action, in the order in which the dashboard shows their keys.
var all = []*Action{
	killAction,
	restartAction,
	drainAction,
	rollAction,
	waitAction,
	eligibilityAction,
	cleanupAction,
	scaleAction,
	stopAction,
	startAction,
	revertAction,
	promoteAction,
	abortAction,
	pauseDeploymentAction,
	resumeDeploymentAction,
	rerunAction,
	nudgeDrainAction,
	evaluateAction,
	promoteDeploymentAction,
	failDeploymentAction,
	resumeBrokerAction,
	stopDuplicateAction,
	stopChildAction,
	deleteRegistrationAction,
	purgeNodeAction,
	systemGCAction,
}

// All lists every action, in the order in which the dashboard shows their keys.
func All() []*Action { return slices.Clone(all) }

// WithCommand lists the actions that have a command, in the order of help.
func WithCommand() []*Action {
	commands := filter(all, func(a *Action) bool { return a.Command != nil })
	rank := func(a *Action) int { return cmp.Or(a.Command.helpRank, math.MaxInt) }
	slices.SortStableFunc(commands, func(a, b *Action) int { return cmp.Compare(rank(a), rank(b)) })
	return commands
}

// actionOf finds the action that declares a request's type, or returns nil.
func actionOf(req Request) *Action {
	for _, action := range all {
		if action.isOwnRequest(req) {
			return action
		}
	}
	return nil
}
