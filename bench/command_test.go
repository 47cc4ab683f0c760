package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// released is the commit that the command and the service are compared with.
const released = "8258907"

var secret = strings.Repeat("s", 32)

// program is a build of the command, with a Redis of its own.
type program struct {
	binary string
	server *testbed.Server
}

func build(b *testing.B, source string) program {
	p := program{filepath.Join(b.TempDir(), "dibs"), testbed.Start(b).Mature()}
	if output, err := exec.Command("go", "-C", source, "build", "-buildvcs=false", "-o", p.binary, "./cmd/dibs").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return p
}

func buildReleased(b *testing.B) program {
	source := b.TempDir()
	must(0, testbed.Checkout(released, source))
	return build(b, source)
}

func (p program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.binary, args...)
	cmd.Env = append(os.Environ(), "DIBS_REDIS="+p.server.URL(), "DIBS_SECRET="+secret)
	return cmd
}

// inTurn runs the measurements one after the other, that many times, and gives the median of each.
func inTurn(times int, measurements ...func() float64) (medians []float64) {
	results := make([][]float64, len(measurements))
	for range times {
		for i, measure := range measurements {
			results[i] = append(results[i], measure())
		}
	}
	for _, all := range results {
		medians = append(medians, median(all, func(v float64) float64 { return v }))
	}
	return medians
}

// lasting measures the ms that a command takes, which must write at least that many lines.
func lasting(b *testing.B, lines int, command func() *exec.Cmd) func() float64 {
	return func() float64 {
		began := time.Now()
		output := must(command().Output())
		took := time.Since(began)
		if got := bytes.Count(output, []byte("\n")); got < lines {
			b.Fatalf("%d lines, want %d", got, lines)
		}
		return 1000 * took.Seconds()
	}
}

// serve starts the service, and gives its address and a token.
func (p program) serve(b *testing.B) (addr, token string) {
	addr = testbed.FreeAddr(b)
	serve := p.command("serve", "--listen", addr)
	must(0, serve.Start())
	b.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
	token = strings.TrimSpace(string(must(p.command("token", "--owner", "bench", "--role", "service").Output())))
	claim := claimOverHTTP(addr, token)
	testbed.Eventually(b, "the service answers", func() bool { _, err := claim(""); return err == nil })
	return addr, token
}

func claimRate(addr, token string) func() float64 {
	w, claim := workload{workers: 64}, claimOverHTTP(addr, token)
	clients := w.connect(nil, contender{connect: func(testing.TB, string) acquire { return claim }}, "")
	return func() float64 { return must(w.run(clients, *length)).rate }
}

// claimMany makes n claims for an hour, on an empty server.
func (p program) claimMany(n int) {
	p.server.Do("flushall")
	eachOwner(n, func(owner string, names []string) {
		must(p.command(append([]string{"claim", "--owner", owner, "--ttl", "1h"}, names...)...).Output())
	})
}

func BenchmarkCommand(b *testing.B) {
	now, then := build(b, ".."), buildReleased(b)
	t := newTable("", "Now", "Commit "+released, "× as fast", "Floor")
	both := func(lines int, args ...string) []func() float64 {
		return []func() float64{
			lasting(b, lines, func() *exec.Cmd { return now.command(args...) }), lasting(b, lines, func() *exec.Cmd { return then.command(args...) }),
		}
	}
	ms := inTurn(201, append(both(0, "run", "job", "--", "true"), lasting(b, 0, func() *exec.Cmd { return exec.Command("true") }))...)
	t.add("`dibs run job -- true`, ms", fmt.Sprintf("%.1f", ms[0]), fmt.Sprintf("%.1f", ms[1]), times(ms[1]/ms[0]), fmt.Sprintf("%.1f for `true` alone", ms[2]))

	const listed = 100_000
	now.claimMany(listed)
	then.claimMany(listed)
	ms = inTurn(3, both(listed, "ls")...)
	t.add("`dibs ls` of 100,000 claims, ms", count(ms[0]), count(ms[1]), times(ms[1]/ms[0]), "")

	empty := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer empty.Close()
	rates := inTurn(*rounds, claimRate(now.serve(b)), claimRate(then.serve(b)), claimRate(empty.Listener.Addr().String(), ""))
	t.add("`POST /v1/claim` of new names on 64 connections, a second", count(rates[0]), count(rates[1]), times(rates[0]/rates[1]), count(rates[2])+" for an empty handler")
	publish(b, "command", t)
}

var orders atomic.Int64

func claimOverHTTP(addr, token string) acquire {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: goroutines}, Timeout: 5 * patience}
	return func(string) (func() error, error) {
		body := strings.NewReader(fmt.Sprintf(`{"name":"order/%d"}`, orders.Add(1)))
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
