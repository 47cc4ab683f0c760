// Command print writes the lock script as Redis gets it, for a linter or a reader.
package main

import (
	"fmt"

	"github.com/dibs/dibs/internal/script"
)

func main() { fmt.Print(script.Source()) }
