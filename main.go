// KAIWU is a workbench where a person approves work for coding agents and
// keeps the evidence.
package main

import (
	"os"

	"kaiwu/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
