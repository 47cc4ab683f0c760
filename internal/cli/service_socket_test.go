//go:build unix

package cli_test

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// socketPath is short, as that of a socket must be.
func (u *user) socketPath() string {
	dir, err := os.MkdirTemp("", "dibs")
	u.must(err)
	u.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "dibs.sock")
}

// onSocket calls the service with these headers, and no token.
func (u *user) onSocket(p *process, path string, headers ...string) *served {
	s := u.calling(p.says(`"listening"`), "http://localhost", "")
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
	s.web.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		r.Header.Del("Authorization")
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		return transport.RoundTrip(r)
	})
	return s
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (u *user) permissions(path string) fs.FileMode {
	info, err := os.Stat(path)
	u.must(err)
	return info.Mode().Perm()
}

func (u *user) TestServeOnASocketNeedsNoSecretAndKeepsOtherUsersOut() {
	path := u.socketPath()
	p := u.sh("umask 0; exec dibs serve --listen unix:" + path)
	s := u.onSocket(p, path)
	u.equal("the permissions", u.permissions(path), fs.FileMode(0o600))
	s.expect(s.send("/v1/me", ""), `"owner":"local"`, `"role":"admin"`)
	ada := u.onSocket(p, path, "Dibs-Owner", "7", "Dibs-Owner-Name", "%E6%9D%8E+Ada")
	s.expect(ada.send("/v1/claim", `{"name": "`+u.lock+`"}`), "200 OK", `"owner":"7"`, `"owner_name":"李+Ada"`)
	s.expect(u.onSocket(p, path, "Dibs-Owner", "100%").send("/v1/me", ""), "401", "percent-encoded")
	s.expect(u.onSocket(p, path, "X-Forwarded-For", "192.0.2.1").send("/v1/me", ""), "401", "no token")
	s.expect(u.onSocket(p, path, "Authorization", "Bearer wrong").send("/v1/me", ""), "401")

	p.signal(syscall.SIGTERM).exits(0)
	_, err := os.Stat(path)
	u.equal("that the socket has gone", os.IsNotExist(err), true)
}

func (u *user) TestServeOnASocketAndAPortWantsATokenOnThePort() {
	path := u.socketPath()
	u.dibs("serve", "--listen", "unix:"+path, "--listen", "127.0.0.1:0").exits(64).says("DIBS_SECRET")
	port := u.serve("--listen", "unix://"+path, "--socket-group", strconv.Itoa(os.Getgid()))
	u.equal("the permissions", u.permissions(path), fs.FileMode(0o660))
	port.expect(u.onSocket(port.process, path).send("/v1/me", ""), `"owner":"local"`)
	port.expect(u.onSocket(port.process, path, "Authorization", "Bearer "+port.token).send("/v1/me", ""), `"owner":"root"`)

	res, err := port.web.Get(port.url + "/v1/me")
	u.must(err)
	u.must(res.Body.Close())
	u.equal("the status without a token", res.StatusCode, http.StatusUnauthorized)
}

func (u *user) TestServeReplacesOnlyASocketThatIsDead() {
	path := u.socketPath()
	first := u.onSocket(u.dibs("serve", "--listen", "unix:"+path), path)
	u.dibs("serve", "--listen", "unix:"+path).exits(1).says("in use")
	first.expect(first.send("/healthz", ""), "200 OK")
	first.signal(syscall.SIGKILL).exits(-1)
	first.expect(u.onSocket(u.dibs("serve", "--listen", "unix:"+path), path).send("/healthz", ""), "200 OK")

	u.install("notes", "mine")
	for flag, cause := range map[string]string{"--listen=unix:notes": "not a socket", "--listen=unix:": "path", "--listen=unix:@dibs": "abstract"} {
		u.dibs("serve", flag).exits(64).says(cause)
	}
	u.equal("the file", u.file("notes"), "mine")
	u.dibs("serve", "--listen=unix:other.sock", "--socket-group=no-such-group").exits(64).says("no-such-group")
	u.withSecret("serve", "--listen=127.0.0.1:0", "--socket-group=0").exits(64).says("needs --listen unix:")
	u.dibs("dev", "--listen=unix:other.sock").exits(64).says("the page")
}
