package cli

import "drover/human"

// parseDuration is the former home of human.ParseDuration.
var parseDuration = human.ParseDuration
