package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// HAProxy is a real one, which sends connections to each server that says it is a primary.
type HAProxy struct {
	Addr string
	log  Transcript
}

// StartHAProxy starts one with the check that is usual in front of Sentinel, and waits until that has
// found the replicas. The first server is the primary. balance is "roundrobin" or "first".
func StartHAProxy(t testing.TB, balance string, servers ...*Server) *HAProxy {
	t.Helper()
	h := &HAProxy{Addr: FreeAddr(t)}
	config := fmt.Sprintf(`defaults
  mode tcp
  timeout connect 3s
  timeout check 3s
  timeout client 1m
  timeout server 1m
listen redis
  bind %s
  maxconn 200
  balance %s
  option tcp-check
  tcp-check send info\ replication\r\nquit\r\n
  tcp-check expect string role:master
`, h.Addr, balance)
	for _, s := range servers {
		config += fmt.Sprintf("  server port%s %s check inter 200ms fall 1 rise 1 maxconn 200\n", s.Port(), s.Addr)
	}
	file := filepath.Join(t.TempDir(), "haproxy.cfg")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(Need(t, "haproxy", "/usr/sbin/haproxy"), "-db", "-f", file)
	cmd.Stdout, cmd.Stderr = &h.log, &h.log
	EndWithTests(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the log of HAProxy:\n%s", h.log.String())
		}
	})
	for _, replica := range servers[1:] {
		Eventually(t, "HAProxy has checked the replica", func() bool { return !h.Uses(replica) })
	}
	return h
}

// Uses reports whether the server passed its last check.
func (h *HAProxy) Uses(s *Server) bool {
	log, prefix := h.log.String(), "redis/port"+s.Port()
	return strings.LastIndex(log, prefix+" is UP") >= strings.LastIndex(log, prefix+" is DOWN")
}

// URL gives its redis:// URL.
func (h *HAProxy) URL() string { return "redis://" + h.Addr }
