package rules

import (
	"strings"

	"drover/cluster"
)

// dependency is something outside Nomad that tasks need in order to start.
type dependency struct {
	name     string // Vault, Consul, or "registry HOST"
	registry string // the host, if it is an image registry
}

var (
	vaultDependency  = dependency{name: "Vault"}
	consulDependency = dependency{name: "Consul"}
)

func registryOf(image string) dependency {
	host, _, hasPath := strings.Cut(strings.TrimPrefix(image, "https://"), "/")
	if !hasPath || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host = "docker.io"
	}
	return dependency{name: "registry " + host, registry: host}
}

// dependencyFault is what a task's event says of a dependency.
type dependencyFault struct {
	dependency dependency
	// state completes "Vault ...", as in "is sealed".
	state string
	// doubtfulAbout is the key, image or job concerned, if a mistake in it would give the
	// same event. It is empty where the event can only be the dependency's fault.
	doubtfulAbout string
	// isLocal means that the node's own agent for it is gone.
	isLocal bool
}

const (
	pullFailurePrefix = "Failed to pull `"

	stateSealed    = "is sealed"
	stateRefuses   = "refuses connections"
	stateSilent    = "does not answer"
	stateBadTLS    = "fails the TLS handshake"
	stateLimits    = "limits requests"
	stateBadLogin  = "refuses the login"
	stateNoLeader  = "has no leader"
	stateErrors    = "answers with errors"
	stateNoAddress = "does not resolve"
)

// outageStates gives the state for phrases in an error, in lower case. The first match wins.
// Docker's "API error (500)" is not among them: it says that of a missing image too.
var outageStates = []struct {
	state   string
	phrases []string
}{
	{stateSealed, []string{"vault is sealed"}},
	{stateNoLeader, []string{"no cluster leader", "no known consul servers", "node not active", "no active vault"}},
	{stateRefuses, []string{"connection refused"}},
	{stateNoAddress, []string{"no such host", "server misbehaving", "failure in name resolution"}},
	{stateLimits, []string{"toomanyrequests", "too many requests", "code: 429", "rate limit"}},
	{stateSilent, []string{
		"i/o timeout", "deadline exceeded", "timeout exceeded", "handshake timeout", "no route to host",
		"network is unreachable", "connection reset", ": eof",
	}},
	{stateBadTLS, []string{"x509:", "tls:"}},
	{stateErrors, []string{"code: 50", "http status: 50", "service unavailable", "bad gateway", "gateway timeout"}},
}

func outageStateIn(message string) string {
	message = strings.ToLower(message)
	for _, outage := range outageStates {
		if containsAnyOf(message, outage.phrases...) {
			return outage.state
		}
	}
	return ""
}

// dependencyFaultInError reads the message of a failure.
func dependencyFaultInError(message string) (dependencyFault, bool) {
	if _, rest, isPull := strings.Cut(message, pullFailurePrefix); isPull {
		return pullFault(rest)
	}
	_, source, _ := strings.Cut(message, "Template failed: ")
	fault := dependencyFault{state: outageStateIn(message)}
	switch {
	case strings.HasPrefix(source, "vault."), strings.HasPrefix(strings.ToLower(message), "vault:"):
		fault.dependency = vaultDependency
	case isConsulSource(source), containsAnyOf(message, "derive Consul token", `hook "consul`, "consul_si_token:", "envoy_bootstrap:"):
		fault.dependency = consulDependency
		fault.isLocal = fault.state == stateRefuses && containsAnyOf(message, "127.0.0.", "localhost", "[::1]", "dial unix")
	default:
		return dependencyFault{}, false
	}
	return fault, fault.state != ""
}

// pullFault reads what follows pullFailurePrefix.
func pullFault(text string) (dependencyFault, bool) {
	image, reason, _ := strings.Cut(text, "`")
	lowerReason := strings.ToLower(reason)
	fault := dependencyFault{dependency: registryOf(image), state: outageStateIn(reason)}
	switch {
	case containsAnyOf(lowerReason, "context deadline exceeded", "context canceled"):
		// Nomad gave up on a pull that took too long or stood still. It may name Docker's socket.
		fault.state = stateSilent
	case containsAnyOf(lowerReason, "docker.sock", "docker daemon"):
		return dependencyFault{}, false
	}
	if fault.state == "" && containsAnyOf(lowerReason, "unauthorized", "no basic auth credentials", "token has expired") {
		fault.state = stateBadLogin
		fault.doubtfulAbout = image
	}
	return fault, fault.state != ""
}

// dependencyFaultInWait reads a Template event, such as "Missing: kv.block(app/db)". For
// the five minutes that a template retries, that is all that a dead Consul shows.
func dependencyFaultInWait(message string) (dependencyFault, bool) {
	_, missing, _ := strings.Cut(message, "Missing: ")
	fault := dependencyFault{dependency: consulDependency, state: stateSilent}
	for source := range strings.SplitSeq(missing, ", ") {
		switch {
		case strings.HasPrefix(source, "kv.block("):
			fault.doubtfulAbout = source
		case isConsulSource(source):
			// Only key waits for something to exist. The others render an empty answer.
			fault.doubtfulAbout = ""
			return fault, true
		}
	}
	return fault, fault.doubtfulAbout != ""
}

// isConsulSource takes the name of what a template reads, such as "health.service(db|passing)".
func isConsulSource(source string) bool {
	kind, _, _ := strings.Cut(source, ".")
	return kind == "kv" || kind == "health" || kind == "catalog" || kind == "connect"
}

// isUsedBy reports whether a group is known to need the dependency. The group may be nil.
func (dep dependency) isUsedBy(spec *cluster.Group) bool {
	if spec == nil {
		return false
	}
	for i := range spec.Tasks {
		task := &spec.Tasks[i]
		if dep == vaultDependency && task.UsesVault || dep.registry != "" && task.Image != "" && registryOf(task.Image) == dep {
			return true
		}
	}
	for i := range spec.Services {
		if dep == consulDependency && spec.Services[i].IsConsul {
			return true
		}
	}
	return false
}

// attributePrefix starts the names of the node attributes for Vault or Consul.
func (dep dependency) attributePrefix() string { return strings.ToLower(dep.name) + "." }

// isDetectedOn reports whether a node's client has found Vault or Consul, or may have.
func (dep dependency) isDetectedOn(node *cluster.Node) bool {
	prefix := dep.attributePrefix()
	if node.Attributes[prefix+"version"] != "" || node.Attributes["nomad.version"] == "" {
		return true
	}
	for name := range node.Attributes {
		if strings.HasPrefix(name, prefix) { // of a cluster other than the default one
			return true
		}
	}
	return false
}

// fix is what to do about a dependency in a state.
func (dep dependency) fix(state string) Fix {
	switch {
	case state == stateSealed:
		return Fix{Summary: "unseal Vault; the jobs need no change", Command: "vault operator unseal"}
	case dep == vaultDependency:
		return Fix{Summary: "restore Vault, or the nodes' route to it; the jobs need no change", Command: "vault status"}
	case dep == consulDependency:
		return Fix{Summary: "restore Consul, or the nodes' route to it; the jobs need no change", Command: "consul members"}
	case state == stateBadLogin:
		return Fix{Summary: "renew the credentials for " + dep.registry}
	case state == stateLimits:
		return Fix{Summary: "wait for the limit of " + dep.registry + " to pass, or log in to it or use a mirror"}
	}
	return Fix{Summary: "restore " + dep.registry + ", or the nodes' route to it; the jobs need no change"}
}

// adviseOnDependency is for one job that Vault or Consul fails, where no change to the job would help.
func adviseOnDependency(failure cluster.Failure) settingAdvice {
	fault, isFault := dependencyFaultInError(failure.Event.Message)
	if !isFault || failure.ProcessRan() {
		return settingAdvice{}
	}
	return settingAdvice{summary: fault.dependency.name + " " + fault.state, change: fault.dependency.fix(fault.state).Summary}
}

// explainTemplateSource corrects the advice to provide what a template lacks, where it
// may be there already. Nomad calls it missing also while Consul or Vault does not answer.
func (d *diagnosis) explainTemplateSource(f *Finding, message string) {
	fault, needsConsul := dependencyFaultInWait(message)
	whyUnread := d.whyConsulIsUnread()
	switch {
	case needsConsul && whyUnread != "":
		f.addCause(1, "drover cannot read Consul either: %s", whyUnread)
		f.Summary = "template waits for Consul"
		f.Fix = consulDependency.fix(stateSilent)
	case needsConsul && fault.doubtfulAbout == "":
		f.addCause(1, "Consul answers that even with nothing, so it is down or refuses the node's token")
		f.Summary = "template waits for Consul"
		f.Fix = consulDependency.fix(stateSilent)
	case needsConsul:
		f.Fix.Summary += "; if it is there, see that Consul answers and lets the node read it"
	case strings.Contains(message, "Missing: vault."):
		f.Fix.Summary += "; if it is there, see that Vault is unsealed and lets the task read it"
	}
}
