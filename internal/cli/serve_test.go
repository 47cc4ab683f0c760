//go:build unix

package cli_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
)

const testSecret = "0123456789abcdef0123456789abcdef"

// withEnv is [user.dibs] with one more variable.
func (u *user) withEnv(variable string, args ...string) *process {
	cmd := u.command(filepath.Join(u.bin, "dibs"), args...)
	cmd.Env = append(cmd.Env, variable)
	return u.start(cmd)
}

func (u *user) withSecret(args ...string) *process {
	return u.withEnv("DIBS_SECRET="+testSecret, args...)
}

// served is a running service, and an admin who calls it.
type served struct {
	*process
	web        *http.Client
	url, token string
}

func (u *user) calling(p *process, url, token string) *served {
	s := &served{p, &http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true}}, url, token}
	u.Cleanup(s.web.CloseIdleConnections)
	return s
}

func (u *user) serve(flags ...string) *served {
	u.Helper()
	return u.serving(u.withSecret(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
}

func (u *user) serving(p *process) *served {
	u.Helper()
	p.says(`"listening"`)
	token := u.withSecret("token", "--owner", "root", "--role", "admin").exits(0).stdout.String()
	_, rest, _ := strings.Cut(p.stderr.String(), `"url":"`)
	url, _, _ := strings.Cut(rest, `"`)
	return u.calling(p, url, strings.TrimSpace(token))
}

// send posts the body, or makes a GET if there is none. It gives the status and the answer.
func (s *served) send(path, body string) string {
	req, _ := http.NewRequestWithContext(s.u.Context(), http.MethodPost, s.url+path, strings.NewReader(body))
	if body == "" {
		req.Method = http.MethodGet
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	res, err := s.web.Do(req)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		return err.Error()
	}
	return res.Proto + " " + res.Status + " " + string(text)
}

func (s *served) expect(answer string, parts ...string) {
	s.u.Helper()
	for _, part := range parts {
		if !strings.Contains(answer, part) {
			s.u.Fatalf("%q lacks %q", answer, part)
		}
	}
}

// comesTo asks until the answer has the part.
func (s *served) comesTo(path, part string) {
	s.u.Helper()
	testbed.Eventually(s.u, path+" has "+part, func() bool { return strings.Contains(s.send(path, ""), part) })
}

func (s *served) becomesReady() { s.u.Helper(); s.comesTo("/readyz", "200 OK") }

func (s *served) claimsAndLists() {
	s.u.Helper()
	s.becomesReady()
	s.expect(s.send("/v1/claim-all", `{"names": ["a", "b", "c"], "ttl_ms": 600000}`), "200 OK")
	s.expect(s.send("/v1/locks", ""), `"name":"a"`, `"name":"b"`, `"name":"c"`)
	s.comesTo("/v1/overview", `"held":3`)
}

// stopsGracefully needs the user's lock to be held.
func (s *served) stopsGracefully() {
	s.u.Helper()
	req, _ := http.NewRequestWithContext(s.u.Context(), http.MethodGet, s.url+"/v1/events?name="+s.u.lock, nil)
	req.Header.Set("Authorization", "Bearer "+s.token)
	stream, err := s.web.Do(req)
	if err != nil {
		s.u.Fatal(err)
	}
	defer func() { _ = stream.Body.Close() }()
	wait := make(chan string, 1)
	go func() { wait <- s.send("/v1/claim", `{"name": "`+s.u.lock+`", "wait_ms": 600000}`) }()
	testbed.Eventually(s.u, "both are open", func() bool {
		return strings.Contains(s.send("/metrics", ""), "dibs_http_open_requests 2") && s.u.state().Waiting == 1
	})
	s.signal(syscall.SIGTERM).exits(0).omits("cutting off", testSecret, s.token)
	s.expect(<-wait, "503", "shutting down")
	events, _ := io.ReadAll(stream.Body)
	s.expect(string(events), "event: lock")
	s.u.equal("the queue", s.u.state().Waiting, 0)
}

func (u *user) TestServeLogsCountsAndStopsGracefully() {
	s := u.serve()
	s.expect(s.send("/v1/claim", `{"name": "`+u.lock+`", "owner": 7}`), "200 OK")
	u.dibs("check", u.lock, "--owner", "7").exits(0)
	s.expect(s.send("/v1/break", `{"name": "`+u.lock+`", "force": true, "reason": "stuck"}`), "200 OK")
	s.says(`"msg":"break"`, `"from":["7"]`, `"reason":"stuck"`)
	s.expect(s.send("/metrics", ""), `dibs_grants_total{kind="claim"} 1`, "dibs_displacements_total 1", `dibs_http_requests_total{code="200"}`)

	u.dibs("claim", u.lock, "--owner", "ada", "--ttl", "10m").exits(0)
	s.stopsGracefully()
	u.dibs("check", u.lock, "--owner", "ada").exits(0)
	for line := range strings.Lines(s.stderr.String()) {
		decode[map[string]any](u, line)
	}
}

func (u *user) TestServeSpeaksHTTPS() {
	u.makeCertificate()
	s := u.serve("--https-cert", "cert.pem", "--https-key", "key.pem")
	s.trust()
	s.expect(s.send("/v1/claim", `{"name": "`+u.lock+`", "owner": "ada", "ttl_ms": 600000}`), "HTTP/2.0 200 OK")
	s.stopsGracefully()
}

func (u *user) TestServeFollowsASentinelFailover() {
	deployment := testbed.StartSentinel(u, 1)
	s := u.serve("--redis", deployment.URL())
	s.claimsAndLists()
	deployment.Primary().Kill()
	testbed.Eventually(u, "the claim is renewed on the new primary", func() bool {
		return strings.Contains(s.send("/v1/renew", `{"name": "a"}`), "200 OK")
	})
}

func (u *user) TestServeOnACluster() {
	u.serve("--redis", testbed.StartCluster(u, 0).URL()).claimsAndLists()
}

func (u *user) TestServeStartsWhileRedisIsAwayAndIsReadyOnceItCanGrant() {
	server := testbed.Start(u)
	server.Kill()
	s := u.serve("--redis", server.URL())
	s.expect(s.send("/healthz", ""), "200 OK")
	s.expect(s.send("/readyz", ""), "503")
	s.says("waiting for Redis")
	u.serve("--redis", server.URL()).signal(syscall.SIGTERM).exits(0)
	server.Restart()
	s.says("Redis can grant locks now").omits("shutting down")
	s.claimsAndLists()
}

func (u *user) TestServeLimitsUsersAndReportsOnOtherProgramsJobs() {
	s := u.serve("--namespace", u.lock, "--max-claims=1", "--max-ttl=1h", "--metrics-prefix=order/,stock/", "--metrics-job=backup")
	s.token = strings.TrimSpace(u.withSecret("token", "--owner", "ada").exits(0).stdout.String())
	s.expect(s.send("/v1/claim", `{"name": "order/1", "ttl_ms": 3600001}`), "400")
	s.expect(s.send("/v1/claim", `{"name": "order/1", "ttl_ms": 3600000}`), "200 OK")
	s.expect(s.send("/v1/acquire", `{"name": "order/2"}`), "429")
	u.dibs("run", "--namespace", u.lock, "backup", "--", "true").exits(0)
	s.comesTo("/metrics", `dibs_holds{kind="claim",prefix="order/"} 1`)
	s.comesTo("/metrics", `dibs_job_last_success_timestamp_seconds{name="backup"} 1.`)
}

func (u *user) TestServeDoesNotStartUnsafely() {
	u.dibs("serve").exits(64).says("DIBS_SECRET", "not set")
	u.withEnv("DIBS_SECRET=hunter2", "serve").exits(64).says("32 bytes").omits("hunter2")
	u.dibs("serve", "--help").exits(0).prints(`default [127.0.0.1:`)

	away := "--redis=" + testbed.FreeAddr(u)
	for flag, cause := range map[string]string{
		"--listen=8080": "HOST:PORT", "--listen=": "HOST:PORT", "--allow-origin=*": "wildcard",
		"--https-cert=cert": "--https-key", "--max-open=0": "at least 1", "--max-claims=0": "holds", "--max-ttl=0": "TTL", "--metrics-prefix=a*": "wildcard",
	} {
		u.withSecret("serve", away, flag).exits(64).says(cause)
	}
	u.withSecret("serve", "--listen", u.server.Addr).exits(1).says("in use", "--listen")
	u.withSecret("serve", "--listen=127.0.0.1:0", "--redis=http://"+u.server.Addr).exits(64).says("scheme")
	u.withSecret("serve", "--listen=127.0.0.1:0", "--redis=redis://nobody:hunter2@"+u.server.Addr).exits(69).says("password").omits("hunter2")

	evicting := testbed.Start(u, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")
	u.withSecret("serve", "--listen=127.0.0.1:0", "--redis", evicting.URL()).exits(69).says("noeviction", "--allow-eviction")
	u.serve("--redis", evicting.URL(), "--allow-eviction").becomesReady()
	u.equal("the locks that starting took", len(evicting.Keys("dibs:lock:*")), 0)
}
