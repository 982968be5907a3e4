package rules

// Command writes a nomad command as fixes show one. The verb and its flags are
// drover's own words; the namespace and the arguments are quoted for a shell.
func Command(verb, namespace string, args ...string) string { return command(verb, namespace, args...) }
