package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_WALKTHROUGH") != "" {
		main()
		return
	}
	testbed.Main(m)
}

func TestWalkthroughTellsWhatHappened(t *testing.T) {
	story := regexp.MustCompile("(?s)" + strings.Join([]string{
		`A claims \S+ for 300 s +granted, fence (\d+), 300 s left`,
		`A claims \S+ for 500 s +granted, fence (\d+), 500 s left`,
		`2 claims [^\n]*refused: held by "A"`, `3 claims [^\n]*refused: held by "A"`, `3 releases \S+ +refused: held by "A"`,
		`A releases \S+ +released`, `3 claims \S+ for 900 s +granted, fence (\d+)`,
		`first +\(pid (\d+)\) got it`, `second \(pid (\d+)\) waits in place 1: held by "first"`, `second \(pid \d+\) got it after [0-4]\.\d s`,
	}, ".*"))
	for name, url := range map[string]func(*testing.T) string{
		"embedded": func(*testing.T) string { return "" },
		"redis":    func(t *testing.T) string { return testbed.Start(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0], "-hold", "3s", url(t))
			cmd.Env = append(os.Environ(), "BE_THE_WALKTHROUGH=1")
			output, err := cmd.CombinedOutput()
			m := story.FindStringSubmatch(string(output))
			if err != nil || m == nil || m[1] != m[2] || m[3] <= m[2] || m[4] == m[5] {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}
