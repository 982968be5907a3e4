package tui

// paletteWords are other words that people try for an entry, by its name. An entry needs
// none: its name and its description are searched too.
var paletteWords = map[string]string{
	problemsTab: "alerts, issues, findings, errors, incidents, home",
	allocsTab:   "allocations, tasks, pods, containers, instances",
	nodesTab:    "clients, hosts, machines, workers",
	jobsTab:     "services, deployments, cron, batch, periodic",
	evalsTab:    "evaluations, blocked, pending, scheduler, placement",
	eventsTab:   "history, changes, activity, audit",

	"Allocs by memory used":          "memory, mem, ram, hog, hot, top, usage, leak, stats",
	"Allocs by memory against limit": "memory, mem, ram, hog, oom, limit, usage",
	"Allocs by cpu used":             "cpu, hog, hot, top, load, busy, usage, stats",
	"Nodes by memory used":           "memory, mem, ram, hot, usage",
	"Nodes by cpu used":              "cpu, hot, load, busy, usage",

	"clusters":    "regions, switch, context, federation",
	"fix":         "repair, resolve, cure",
	"restart":     "bounce, reboot, recycle, reschedule, redeploy",
	"drain":       "evacuate, evict, maintenance, migrate, undrain",
	"eligibility": "cordon, uncordon, eligible, ineligible, disable, enable",
	"kill":        "sigkill, terminate",
	"cleanup":     "gc, garbage, purge, prune, delete, remove",
	"scale":       "count, replicas, resize",
	"stop":        "deregister, halt, delete",
	"start":       "run",
	"revert":      "rollback, roll back, undo",
	"promote":     "canary, approve",
	"abort":       "fail, cancel",
	"rerun":       "retry, dispatch, launch, force, trigger, run",

	"logs":               "log, tail, stdout, stderr, output",
	"timeline":           "history",
	"versions":           "history, diff, changed, rollback, releases",
	"files":              "cat, ls, fs, less, template, config, browse",
	"JSON":               "inspect, spec, raw, yaml, definition",
	"shell":              "exec, ssh, bash, sh, terminal, console",
	"search":             "filter, grep, find",
	"mute":               "silence, snooze, ignore, ack, acknowledge",
	"copy":               "yank, clipboard",
	"help":               "keys, shortcuts, manual",
	"quit":               "exit, q",
	"sort by a column":   "order",
	"choose a namespace": "ns",
	"rewind a minute":    "history, past, replay, earlier",
	"go to a time":       "history, past, replay",
	"go back to live":    "now, present",

	"show the cluster at a glance":     "overview, summary, dashboard, graphs, map, servers, leader, capacity",
	"show the whole detail of the row": "describe, info, details, why",
}
