package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// Firefox starts headless Firefox on a new profile. It speaks Marionette, Firefox's
// own form of WebDriver, because Debian has no geckodriver.
func Firefox(t testing.TB) *Remote {
	t.Helper()
	program := testbed.Need(t, "firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
	addr, profile := testbed.FreeAddr(t), t.TempDir()
	_, port, _ := strings.Cut(addr, ":")
	prefs := fmt.Sprintf(`user_pref("marionette.port", %s); user_pref("network.dns.disabled", true);`, port) // the tests' pages need no names
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	conn := launch(t, cmd, addr)

	reader := bufio.NewReader(conn)
	read := func() ([]byte, error) {
		var length int
		if _, err := fmt.Fscanf(reader, "%d:", &length); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(reader, int64(length)))
	}
	if _, err := read(); err != nil { // the greeting
		t.Fatal(err)
	}
	remote := &Remote{func(command string, params map[string]any) (json.RawMessage, error) {
		request, _ := json.Marshal([]any{0, 1, "WebDriver:" + command, params})
		_ = conn.SetDeadline(time.Now().Add(4 * patience))
		fmt.Fprintf(conn, "%d:%s", len(request), request) // a failure shows in the read
		text, err := read()
		var failure *struct{ Message string }
		var result struct{ Value json.RawMessage }
		if err == nil {
			err = json.Unmarshal(text, &[]any{new(int), new(int), &failure, &result})
		}
		if failure != nil {
			err = errors.New(failure.Message)
		}
		return result.Value, err
	}}
	if _, err := remote.send("NewSession", map[string]any{}); err != nil {
		t.Fatalf("starting Firefox: %v", err)
	}
	return remote
}

// launch starts a program, and connects to it once it listens. It and its children end with the test.
func launch(t testing.TB, cmd *exec.Cmd, addr string) net.Conn {
	t.Helper()
	end := inOwnGroup(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(end)
	for deadline := time.Now().Add(4 * patience); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			return conn
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s does not listen: %v", cmd.Path, err)
		}
	}
}
