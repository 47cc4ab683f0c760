package js_test

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func nameOf(scenario any) string {
	name := runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

func inChromium(t *testing.T, scenarios ...func(*site)) {
	runAll(t, func(s *site) *site { return s }, scenarios)
}

func inShops(t *testing.T, scenarios ...func(*shop)) { runAll(t, (*site).shop, scenarios) }

// runAll runs the scenarios as subtests, a few at a time, in one browser process.
func runAll[T any](t *testing.T, prepare func(*site) T, scenarios []func(T)) {
	chromium, running := browser.Start(t), make(chan struct{}, 3)
	for _, scenario := range scenarios {
		t.Run(nameOf(scenario), func(t *testing.T) {
			t.Parallel()
			running <- struct{}{}
			t.Cleanup(func() { <-running })
			scenario(prepare(newSite(t, chromium)))
		})
	}
}

func TestTheModuleLoadsWithoutADOM(t *testing.T) {
	const script = `import { Client, DibsError } from "dibs-client";
		const error = await new Client({ service: process.argv[1] }).get(["a"]).catch((error) => error);
		console.log(error instanceof DibsError, error.code);
		for (const service of [undefined, "localhost:7380"]) await new Client({ service }).me().catch((error) => console.log(error.code));
		globalThis.fetch = async (url) => Response.json({ locks: new URL(url).searchParams.getAll("name") });
		console.log(String(await new Client({ service: process.argv[1] }).get("order/9")))`
	out, err := exec.Command(testbed.Need(t, "node"), "--input-type=module", "-e", script, "http://"+testbed.FreeAddr(t)).CombinedOutput()
	if err != nil || string(out) != "true unavailable\ninvalid\ninvalid\norder/9\n" {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestWithLock(t *testing.T) {
	s := newSite(t, nil)
	node := exec.CommandContext(t.Context(), testbed.Need(t, "node"), "testdata/lease.js", s.url+"/locks", s.token("sam", 24*time.Hour))
	if out, err := node.CombinedOutput(); err != nil {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestThePackageHoldsTheModuleAndItsTypes(t *testing.T) {
	var packs []struct{ Files []struct{ Path string } }
	out, err := exec.Command(testbed.Need(t, "npm"), "pack", "--dry-run", "--json", "--offline", "--no-update-notifier").Output()
	if err != nil || json.Unmarshal(out, &packs) != nil || len(packs) != 1 {
		t.Fatalf("got %v: %s", err, out)
	}
	var got []string
	for _, file := range packs[0].Files {
		got = append(got, file.Path)
	}
	slices.Sort(got)
	if want := []string{"LICENSE", "README.md", "dibs.d.ts", "dibs.js", "package.json", "react.d.ts", "vue.d.ts"}; !slices.Equal(got, want) {
		t.Errorf("packed %q, want %q", got, want)
	}
}
