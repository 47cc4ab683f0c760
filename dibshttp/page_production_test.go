package dibshttp_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func pageShowsOutages(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	s := serve(t, server, proxy.Client(), tokens.Authenticate)
	gate := s.addGate()
	hold(t, s.locks, "order/9", "ada", dibs.Note("Checking the refund"))
	tab := s.visitAs(user, grace)
	awaitRows(tab, "order/9")
	notLive := func(why string) {
		t.Helper()
		awaitTexts(tab, "#pulse", "Not live")
		tab.WaitText("#trouble", why)
		tab.WaitText("#trouble", "What you see is from")
	}

	open := gate.shut(t, "") // the service hangs
	notLive("slow to answer")
	open()
	awaitLive(tab)

	server.Freeze()
	notLive("Redis is not answering")
	awaitRows(tab, "order/9")
	looks(t, tab, "redis-away")
	server.Thaw()
	awaitLive(tab)

	tab.Click(row("order/9", ".name"))
	awaitTexts(tab, "#holders .who", "ada")
	proxy.Cut()
	notLive("Redis is not answering")
	proxy.Heal()
	awaitLive(tab)
	tab.Wait(`document.querySelector("#trouble").hidden`)

	gate.front.Close()
	notLive("The service gave no answer")
}

func pageDropsDeadRows(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	fill(t, s.locks, 2000)
	tab := s.visitAs(user, grace)
	tab.WaitText("#range", "of 2,000 locks")
	s.redis.Restart()
	tab.WaitText("#empty", "Nobody has dibs")
	awaitTexts(tab, "#count-held, #pulse", "Live 0")
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server {
		listen %s ssl;
		ssl_certificate tls.pem;
		ssl_certificate_key tls.pem;
		location /locks/ { proxy_pass %s/; }
	}
}`

// startNginx gives the URL under which nginx serves upstream with HTTPS, at a path of its own.
func startNginx(t *testing.T, upstream string) string {
	program, dir, addr := testbed.Need(t, "nginx", "/usr/sbin/nginx"), t.TempDir(), testbed.FreeAddr(t)
	lender := httptest.NewTLSServer(nil) // of its certificate
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	noError(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	noError(t, os.WriteFile(filepath.Join(dir, "tls.pem"), both, 0o600))
	noError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, addr, upstream), 0o600))

	nginx := exec.Command(program, "-e", "stderr", "-p", dir, "-c", filepath.Join(dir, "nginx.conf"))
	nginx.Stderr = t.Output()
	testbed.EndWithTests(nginx)
	noError(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Process.Kill(); _ = nginx.Wait() })
	testbed.Eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return "https://" + addr + "/locks"
}

func pageWorksBehindNginx(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	s := serve(t, server, server.Client(), byCookie)
	front := startNginx(t, s.url)
	tab := user.Open("about:blank")
	_, err := chromedp.Call(tab.Context, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	noError(t, err)
	tab.Go(front + "#lock=order/9")
	tab.WaitText("#sign-in", "sign in there")
	tab.Run(`document.cookie = "user=ada; secure"`)
	tab.Reload()
	tab.Click("#claim")
	tab.Press(kb.Enter)
	awaitTexts(tab, "#holders .who", "ada")
	tab.Click("[data-action=release]")
	tab.Click("#release-dialog .primary")
	awaitTexts(tab, "#state .pill, .hold .pill", "Free Released")
	equal(t, fmt.Sprint(tab.Faults()), "[]")

	s.web.Close() // nginx now answers with a page of its own
	tab.WaitText("#trouble", "The service gave no answer")
	tab.WaitText("#trouble", "502")
}

func pageOutlastsAFailover(t *testing.T, user *browser.Browser) {
	deployment := testbed.StartSentinel(t, 1)
	s := serve(t, deployment.Primary(), deployment.Client(), tokens.Authenticate)
	s.runJob("backup", succeed)
	hold(t, s.locks, "order/1", "grace")
	hold(t, s.locks, "order/2", "bob")
	list, jobs := s.visitAs(user, grace), s.visitAs(user, grace, "&view=jobs")
	awaitRows(list, "order/1 order/2")
	awaitRows(jobs, "backup")

	s.redis.Kill()
	testbed.Eventually(t, "the new primary grants", func() bool {
		_, err := s.locks.Claim(bg, "order/3", "bob", dibs.TTL(time.Hour))
		return err == nil
	})
	s.runJob("backup", func() error { return exitStatus(2) })
	awaitRows(list, "order/1 order/2 order/3")
	awaitLive(list)
	list.Click(row("order/1", "[data-action=release]"))
	list.Click("#release-dialog .primary")
	awaitRows(list, "order/2 order/3")
	jobs.WaitText(row("backup", ".failure"), "Failed with status 2")
	equal(t, browser.Eval[int](jobs, `document.querySelectorAll(".runs .bar").length`), 2)
}
