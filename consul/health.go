package consul

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/consul/api"

	"drover/cluster"
)

// Nomad registers a service as _nomad-task-ALLOC-TASK-SERVICE-PORT, with group-NAME
// for the task of a group's own, and its check blocks as _nomad-check-HASH.
const (
	serviceIDPrefix = "_nomad-task-"
	checkIDPrefix   = "_nomad-check-"
	allocIDLength   = 36
)

// Health is one listing of Consul's checks.
type Health struct {
	Index      uint64
	CheckCount int
	// FailedNodes names the Consul nodes whose agents have stopped answering, in order.
	FailedNodes []string

	byAlloc        map[string][]*api.HealthCheck
	failuresByNode map[string][]*api.HealthCheck // those that belong to no service
}

func newHealth(checks api.HealthChecks, index uint64) *Health {
	h := &Health{
		Index:          index,
		CheckCount:     len(checks),
		byAlloc:        map[string][]*api.HealthCheck{},
		failuresByNode: map[string][]*api.HealthCheck{},
	}
	for _, check := range checks {
		if check == nil {
			continue
		}
		rest, isNomads := strings.CutPrefix(check.ServiceID, serviceIDPrefix)
		switch {
		case isNomads && len(rest) > allocIDLength:
			allocID := rest[:allocIDLength]
			h.byAlloc[allocID] = append(h.byAlloc[allocID], check)
		case check.ServiceID == "" && check.Status == api.HealthCritical:
			h.failuresByNode[check.Node] = append(h.failuresByNode[check.Node], check)
			if check.CheckID == "serfHealth" {
				h.FailedNodes = append(h.FailedNodes, check.Node)
			}
		}
	}
	slices.Sort(h.FailedNodes)
	return h
}

// Results gives an allocation's checks. A failing check of their Consul node comes
// first, since Consul routes to no service of that node. Consul records no times.
func (h *Health) Results(a *cluster.Alloc, spec *cluster.Group) []cluster.CheckResult {
	checks := h.currentChecks(a.ID)
	if len(checks) == 0 {
		return nil
	}
	var results []cluster.CheckResult
	for _, check := range h.failuresByNode[checks[0].Node] {
		result := resultOf(check)
		result.Service = checks[0].ServiceName
		results = append(results, result)
	}
	for _, check := range checks {
		result := resultOf(check)
		result.Task = taskOf(check, spec)
		if isReadiness(&result, spec) {
			result.Mode = cluster.ReadinessMode
		}
		results = append(results, result)
	}
	return results
}

// currentChecks leaves out what a failed Consul node still lists, if the allocation is
// registered on another too. That happens when an agent returns under a new name.
func (h *Health) currentChecks(allocID string) []*api.HealthCheck {
	checks := h.byAlloc[allocID]
	isOnFailedNode := func(check *api.HealthCheck) bool { return slices.Contains(h.FailedNodes, check.Node) }
	if others := slices.DeleteFunc(slices.Clone(checks), isOnFailedNode); len(others) > 0 {
		return others
	}
	return checks
}

// httpStatus matches the output of an HTTP check: "HTTP GET URL: 503 Service Unavailable Output: …".
var httpStatus = regexp.MustCompile(`^HTTP \S+ \S+: (\d{3}) `)

func resultOf(check *api.HealthCheck) cluster.CheckResult {
	result := cluster.CheckResult{
		ID:         check.CheckID,
		Service:    check.ServiceName,
		Check:      check.Name,
		Mode:       cluster.HealthinessMode,
		IsConsul:   true,
		IsImplicit: !strings.HasPrefix(check.CheckID, checkIDPrefix),
	}
	// A check begins as critical with no output. One that a script feeds through a TTL,
	// and maintenance mode, can also fail without any.
	canFailSilently := check.Type == "ttl" || check.Notes != "" && result.IsImplicit
	switch {
	case check.Status == api.HealthPassing || check.Status == api.HealthWarning:
		result.Status = cluster.CheckSuccess
		return result
	case check.Output == "" && !canFailSilently:
		result.Status = cluster.CheckPending
		return result
	}
	result.Status = cluster.CheckFailure
	result.Output = check.Output
	if result.Output == "" && result.IsImplicit {
		result.Output = check.Notes
	}
	if match := httpStatus.FindStringSubmatch(check.Output); match != nil {
		result.StatusCode, _ = strconv.Atoi(match[1])
	}
	return result
}

// taskOf finds the task whose service a check is of, or returns "" for the group's own.
func taskOf(check *api.HealthCheck, spec *cluster.Group) string {
	afterAlloc := check.ServiceID[len(serviceIDPrefix)+allocIDLength:]
	for _, service := range spec.Services {
		if service.Task != "" && strings.HasPrefix(afterAlloc, "-"+service.Task+"-"+check.ServiceName+"-") {
			return service.Task
		}
	}
	return ""
}

func isReadiness(result *cluster.CheckResult, spec *cluster.Group) bool {
	isIgnored := func(check cluster.CheckSpec) bool { return check.Name == result.Check && check.OnUpdate == "ignore" }
	return slices.ContainsFunc(spec.Services, func(service cluster.ServiceSpec) bool {
		mayBeSame := service.Name == result.Service || strings.Contains(service.Name, "${")
		return service.IsConsul && mayBeSame && slices.ContainsFunc(service.Checks, isIgnored)
	})
}
