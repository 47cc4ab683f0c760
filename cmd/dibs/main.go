// Command dibs takes and inspects distributed locks on Redis. See docs/cli.md.
package main

import (
	"os"

	"github.com/dibs/dibs/internal/cli"
)

// version is set with -ldflags "-X main.version=v1.2.3".
var version string

func main() { os.Exit(cli.Main(version, os.Args[1:])) }
