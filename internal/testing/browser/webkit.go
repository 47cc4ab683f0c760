package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

var webDriverPaths = map[string]string{
	"Navigate": "/url", "Refresh": "/refresh", "ExecuteScript": "/execute/sync", "FindElement": "/element",
	"ElementClick": "/element/ID/click", "ElementSendKeys": "/element/ID/value",
}

// WebKit starts WebKitGTK's browser, which has no headless mode, on a virtual screen.
func WebKit(t testing.TB) *Remote {
	t.Helper()
	driver, screen := testbed.Need(t, "WebKitWebDriver"), testbed.Need(t, "xvfb-run")
	addr, home := testbed.FreeAddr(t), t.TempDir()
	_, port, _ := strings.Cut(addr, ":")
	cmd := exec.Command(screen, "--auto-servernum", driver, "--port="+port)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "no_proxy=127.0.0.1", "WEBKIT_DISABLE_COMPOSITING_MODE=1")
	_ = launch(t, cmd, addr).Close()

	client := &http.Client{Timeout: 4 * patience, Transport: &http.Transport{DisableKeepAlives: true}}
	post := func(path string, params map[string]any) (json.RawMessage, error) {
		request, _ := json.Marshal(params)
		response, err := client.Post("http://"+addr+"/session"+path, "application/json", bytes.NewReader(request))
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		var result struct{ Value json.RawMessage }
		if err := json.NewDecoder(response.Body).Decode(&result); err != nil || response.StatusCode == http.StatusOK {
			return result.Value, err
		}
		return nil, fmt.Errorf("%s: %s", response.Status, result.Value)
	}
	var session struct{ SessionID string }
	value, err := post("", map[string]any{"capabilities": map[string]any{}})
	if err != nil || json.Unmarshal(value, &session) != nil {
		t.Fatalf("starting WebKit: %v %s", err, value)
	}
	return &Remote{func(command string, params map[string]any) (json.RawMessage, error) {
		return post("/"+session.SessionID+strings.Replace(webDriverPaths[command], "ID", fmt.Sprint(params["id"]), 1), params)
	}}
}
