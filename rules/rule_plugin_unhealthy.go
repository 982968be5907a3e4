package rules

// PluginUnhealthy STUB
const PluginUnhealthy Rule = "plugin-unhealthy"

var pluginUnhealthyRule = Definition{
	Rule:      PluginUnhealthy,
	Title:     "plugin unhealthy",
	newChecks: func(*diagnosis) checks { return checks{} },
}
