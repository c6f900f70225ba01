// Strand inspects and changes Apache Helix clusters, and runs members of them.
// Run "strand --help" for its commands, or read docs/command.md.
package main

import (
	"os"
	_ "time/tzdata" // Time columns name zones, and containers often have no database.

	"github.com/strand/strand/cmd/strand/internal/cli"
)

func main() { os.Exit(cli.Main()) }
