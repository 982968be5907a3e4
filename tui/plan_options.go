package tui

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/human"
	"drover/views"
)

// An option is one setting of a plan, with its key.
type option struct {
	key, name, help string
	// value is empty where the option does not apply.
	value  func(p *planPane) (value string, changed bool)
	change func(p *planPane, m *model) tea.Cmd
}

func yesNo(on bool) (value string, changed bool) {
	return map[bool]string{true: "yes", false: "no"}[on], on
}

// toggle is an option that flips one field of a request. Field returns nil where
// it does not apply.
func toggle[R actions.Request](key, name, help string, field func(*R) *bool) option {
	return option{
		key, name, help,
		func(p *planPane) (string, bool) {
			if r, ok := p.request.(R); ok && field(&r) != nil {
				return yesNo(*field(&r))
			}
			return "", false
		},
		func(p *planPane, m *model) tea.Cmd {
			r, _ := p.request.(R)
			*field(&r) = !*field(&r)
			return p.replan(m, r)
		},
	}
}

// setting is an option of one kind of request.
func setting[R actions.Request](key, name, help string, value func(*planPane, R) (string, bool), change func(*planPane, *model, R) tea.Cmd) option {
	return option{
		key, name, help,
		func(p *planPane) (string, bool) {
			if r, ok := p.request.(R); ok {
				return value(p, r)
			}
			return "", false
		},
		func(p *planPane, m *model) tea.Cmd {
			r, _ := p.request.(R)
			return change(p, m, r)
		},
	}
}

// typed changes a request by what the operator types.
func typed[R actions.Request](label string, parse func(m *model, r *R, text string) error) func(*planPane, *model, R) tea.Cmd {
	return func(p *planPane, m *model, r R) tea.Cmd {
		m.ask(prompt{label: label, hint: "enter set   esc back", done: func(text string) tea.Cmd {
			if err := parse(m, &r, strings.TrimSpace(text)); err != nil {
				m.warn("Not changed: " + err.Error() + ".")
				return p.rearm(m)
			}
			return p.replan(m, r)
		}}, "")
		return nil
	}
}

func options() []option {
	return slices.Concat(restartOptions(), nodeOptions(), cleanupOptions(), commonOptions())
}

func restartOptions() []option {
	return []option{
		setting("i", "mode", "Restart: replace the allocations, or restart their tasks in place",
			func(_ *planPane, r actions.Restart) (string, bool) {
				return string(cmp.Or(r.Mode, actions.Replace)), r.Mode == actions.InPlace
			},
			func(p *planPane, m *model, r actions.Restart) tea.Cmd {
				r.Mode = map[bool]actions.Mode{true: actions.Replace, false: actions.InPlace}[r.Mode == actions.InPlace]
				r.SidecarsFirst = false
				return p.replan(m, r)
			}),
		setting("b", "batch", "Restart: how many allocations at a time",
			func(_ *planPane, r actions.Restart) (string, bool) {
				return unless(len(r.Allocs) == 1, strconv.Itoa(max(r.Batch, 1))), r.Batch > 1
			},
			typed("Allocations at a time: ", func(_ *model, r *actions.Restart, text string) (err error) {
				if r.Batch, err = strconv.Atoi(text); err != nil || r.Batch < 1 {
					return errors.New("a batch is a whole number, 1 or more")
				}
				return nil
			})),
		toggle("o", "sidecars first", "Restart in place: the sidecars before the leader", func(r *actions.Restart) *bool {
			if r.Mode != actions.InPlace {
				return nil
			}
			return &r.SidecarsFirst
		}),
	}
}

func nodeOptions() []option {
	return []option{
		setting("d", "deadline", "Drain: set the deadline, which also extends or shortens a drain under way",
			func(p *planPane, r actions.Drain) (string, bool) {
				switch {
				case r.NoDeadline:
					return "none", true
				case p.draining && r.Deadline == 0 && !r.Force:
					return "as it is", false
				}
				return unless(r.Force, human.Duration(cmp.Or(r.Deadline, actions.DefaultDeadline))), r.Deadline != 0
			},
			typed("Deadline, such as 30m, 2h or none: ", setDeadline)),
		setting("f", "force", "Drain: stop everything now",
			func(_ *planPane, r actions.Drain) (string, bool) { return yesNo(r.Force) },
			func(p *planPane, m *model, r actions.Drain) tea.Cmd {
				r.Force, r.Deadline, r.NoDeadline = !r.Force, 0, false
				return p.replan(m, r)
			}),
		{"c", "cancel the drain", "Drain: cancel a drain under way", cancelValue, func(p *planPane, m *model) tea.Cmd {
			if r, ok := p.request.(actions.Drain); ok {
				return p.replan(m, actions.CancelDrain{Nodes: r.Nodes})
			}
			return p.replan(m, p.first)
		}},
		toggle("s", "keep system jobs", "Drain: leave system jobs running", func(r *actions.Drain) *bool { return &r.IgnoreSystem }),
		toggle("x", "stay ineligible", "Cancelling a drain: leave the node ineligible", func(r *actions.CancelDrain) *bool { return &r.KeepIneligible }),
		setting("e", "set to", "Eligibility: eligible or ineligible",
			func(_ *planPane, r actions.Eligibility) (string, bool) {
				return map[bool]string{true: "eligible", false: "ineligible"}[r.Eligible], false
			},
			func(p *planPane, m *model, r actions.Eligibility) tea.Cmd {
				r.Eligible = !r.Eligible
				return p.replan(m, r)
			}),
	}
}

func setDeadline(m *model, r *actions.Drain, text string) error {
	if r.NoDeadline, r.Deadline = strings.EqualFold(text, "none"), 0; r.NoDeadline {
		return nil
	}
	var err error
	if r.Deadline, err = m.parseDuration(text); err == nil && r.Deadline <= 0 {
		return errors.New("a deadline must be above zero; f forces the drain")
	}
	return err
}

func cancelValue(p *planPane) (string, bool) {
	switch p.request.(type) {
	case actions.CancelDrain:
		return yesNo(true)
	case actions.Drain:
		if p.draining {
			return yesNo(false)
		}
	}
	return "", false
}

func cleanupOptions() []option {
	return []option{
		{"w", "cover", "Cleanup: the selected node or job, or everything", func(p *planPane) (string, bool) {
			first, _ := p.first.(actions.Cleanup)
			r, _ := p.request.(actions.Cleanup)
			switch {
			case first.Node == "" && first.Job.ID == "":
				return "", false
			case r.Node != "":
				return "this node", false
			case r.Job.ID != "":
				return "this job", false
			}
			return "everything", true
		}, func(p *planPane, m *model) tea.Cmd {
			if r, _ := p.request.(actions.Cleanup); r.Node != "" || r.Job.ID != "" {
				return p.replan(m, actions.Cleanup{})
			}
			return p.replan(m, p.first)
		}},
		toggle("t", "purge down nodes", "Cleanup: also forget nodes that are down", func(r *actions.Cleanup) *bool {
			return map[bool]*bool{true: &r.PurgeNodes}[r.Job.ID == ""]
		}),
		toggle("u", "purge dead jobs", "Cleanup: also forget jobs that are stopped and have ended", func(r *actions.Cleanup) *bool {
			return map[bool]*bool{true: &r.PurgeJobs}[r.Node == ""]
		}),
		toggle("z", "system GC", "Cleanup of everything: also run Nomad's own collector", func(r *actions.Cleanup) *bool {
			return map[bool]*bool{true: &r.SystemGC}[r.Node == "" && r.Job.ID == ""]
		}),
	}
}

func commonOptions() []option {
	return []option{
		{"!", "anyway", "Go ahead with a refused plan, where that is allowed", func(p *planPane) (string, bool) {
			if r := p.plan.Refusal; r != nil && r.Overridable && p.plan.Prepared {
				return yesNo(p.anyway)
			}
			return "", false
		}, func(p *planPane, m *model) tea.Cmd {
			p.anyway = !p.anyway
			return p.rearm(m)
		}},
		{"m", "message", "Give a reason, for the audit log and a drain's metadata", func(p *planPane) (string, bool) {
			return cmp.Or(p.message, "none"), false
		}, func(p *planPane, m *model) tea.Cmd {
			m.ask(prompt{label: "Message: ", hint: "enter set   esc back", done: func(text string) tea.Cmd {
				p.message = strings.TrimSpace(text)
				return p.rearm(m)
			}}, p.message)
			return nil
		}},
	}
}

func optionKeys() (bindings []binding) {
	for _, o := range options() {
		bindings = append(bindings, binding{
			keys: keys(o.key), help: o.help, run: on(o.change),
			disabled: on(func(p *planPane, _ *model) string {
				value, _ := o.value(p)
				return unless(value != "", "That option does not apply to this plan.")
			}),
		})
	}
	return bindings
}

func (p *planPane) settings() (settings []views.Setting) {
	for _, o := range options() {
		if value, changed := o.value(p); value != "" {
			settings = append(settings, views.Setting{Key: o.key, Name: o.name, Value: value, Changed: changed})
		}
	}
	return settings
}
