package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func BenchmarkCommand(b *testing.B) {
	server, binary := testbed.Start(b).Mature(), filepath.Join(b.TempDir(), "dibs")
	if output, err := exec.Command("go", "-C", "..", "build", "-o", binary, "./cmd/dibs").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Env = append(os.Environ(), "DIBS_REDIS="+server.URL(), "DIBS_SECRET="+strings.Repeat("s", 32))
		return cmd
	}
	t := newTable("", "")
	starts := make([][2]time.Duration, 201)
	for i := range starts {
		for j, cmd := range []*exec.Cmd{command("run", "job", "--", "true"), exec.Command("true")} {
			start := time.Now()
			must(cmd.Output())
			starts[i][j] = time.Since(start)
		}
	}
	for j, what := range []string{"`dibs run job -- true`", "`true` alone"} {
		t.add(what, fmt.Sprintf("%.1f ms", median(starts, func(pair [2]time.Duration) float64 { return 1000 * pair[j].Seconds() })))
	}

	addr := testbed.FreeAddr(b)
	serve := command("serve", "--listen", addr)
	if err := serve.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
	claim := claimOverHTTP(addr, strings.TrimSpace(string(must(command("token", "--owner", "bench", "--role", "service").Output()))))
	testbed.Eventually(b, "the service answers", func() bool { _, err := claim(""); return err == nil })
	var results []round
	for range *rounds {
		w := workload{workers: 64}
		results = append(results, must(w.run(w.connect(b, contender{connect: func(testing.TB, string) acquire { return claim }}, ""), *length)))
	}
	t.add("`POST /v1/claim` to `dibs serve`: new names, 64 connections", count(median(results, func(r round) float64 { return r.rate }))+" a second")
	publish(b, "command", t)
}

func claimOverHTTP(addr, token string) acquire {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: goroutines}, Timeout: patience}
	var serial atomic.Int64
	return func(string) (func() error, error) {
		body := strings.NewReader(fmt.Sprintf(`{"name":"order/%d"}`, serial.Add(1)))
		request := must(http.NewRequest(http.MethodPost, "http://"+addr+"/v1/claim", body))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		answer, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", response.Status, answer)
		}
		return func() error { return nil }, err
	}
}
