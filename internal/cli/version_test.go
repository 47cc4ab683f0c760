package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommit(t *testing.T) {
	checkout := func(modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123abc"}, {Key: "vcs.modified", Value: modified}}}
	}
	for want, got := range map[string]string{
		"v1.2.3, commit 0123abc":                           versionOf("v1.2.3", checkout("false")),
		"(devel), commit 0123abc with uncommitted changes": versionOf("", checkout("true")),
		"v1.0.0":  versionOf("", &debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}}),
		"(devel)": versionOf("", nil),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
