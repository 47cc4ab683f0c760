package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "dibs version", cmd.Root().Version)
		},
	}
}

// versionOf gives what --version prints: the version that the linker or the go
// command set, and the commit if the program was built from a checkout.
func versionOf(linked string, info *debug.BuildInfo) string {
	info = cmp.Or(info, &debug.BuildInfo{})
	version := cmp.Or(linked, info.Main.Version, "(devel)")
	vcs := map[string]string{}
	for _, setting := range info.Settings {
		vcs[setting.Key] = setting.Value
	}
	if commit := vcs["vcs.revision"]; commit != "" {
		version += ", commit " + commit
	}
	if vcs["vcs.modified"] == "true" {
		version += " with uncommitted changes"
	}
	return version
}
