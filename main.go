// Drover is a terminal dashboard for HashiCorp Nomad that says what is wrong,
// why, and what the safe fix is.
package main

import (
	"os"

	"drover/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
