package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// nameAsPlugin makes the help say what the user types, when kubectl runs the binary as a plugin.
func nameAsPlugin(root *cobra.Command, executable string) {
	if strings.TrimSuffix(filepath.Base(executable), ".exe") != "kubectl-queue_metrics" {
		return
	}
	const typed = "kubectl queue-metrics"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: typed}
	for _, command := range root.Commands() {
		command.Example = strings.ReplaceAll(command.Example, root.Name()+" "+command.Name(), typed+" "+command.Name())
	}
}
