package rules

import (
	"strings"

	"drover/cluster"
)

// NomadCommand writes a nomad command as fixes show one. The verb and its flags are
// drover's own words; the namespace and the arguments are quoted for a shell.
func NomadCommand(verb, namespace string, args ...string) string {
	words := []string{"nomad", verb}
	if namespace != "" {
		words = append(words, "-namespace", cluster.ShellQuote(namespace))
	}
	for i, arg := range args {
		if i == 0 && strings.HasPrefix(arg, "-") {
			words = append(words, "--")
		}
		words = append(words, cluster.ShellQuote(arg))
	}
	return strings.Join(words, " ")
}

// DroverCommand writes one of drover's own commands on a job. It spells the namespace
// out, since NOMAD_NAMESPACE could make a bare name mean another job.
func DroverCommand(verb string, job cluster.JobKey, args ...string) string {
	words := []string{"drover", verb}
	if strings.HasPrefix(job.ID, "-") {
		words = append(words, "--")
	}
	words = append(words, cluster.ShellQuote(job.ID+"@"+job.Namespace))
	return strings.Join(append(words, args...), " ")
}

// SkipShutdownDelayCommand cuts an allocation's shutdown_delay short. It calls the API,
// because the nomad command of 1.6 and 1.9 accepts alloc stop -no-shutdown-delay
// and drops it.
func SkipShutdownDelayCommand(a *cluster.Alloc) string {
	return NomadCommand("operator api -X PUT", "", "/v1/allocation/"+a.ID+"/stop?no_shutdown_delay=true")
}

// applyPrefixes makes every command in the finding reach the cluster that it is about.
func (f *Finding) applyPrefixes(prefixes cluster.CommandPrefixes) {
	f.Fix.Command = prefixes.Apply(f.Fix.Command)
	f.Fix.DroverCommand = prefixes.Apply(f.Fix.DroverCommand)
	f.Fix.Summary = prefixes.Apply(f.Fix.Summary)
	for i := range f.Causes {
		f.Causes[i].Text = prefixes.Apply(f.Causes[i].Text)
	}
}
