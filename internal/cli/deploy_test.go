//go:build unix

package cli_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// trust has the caller accept the certificate that [user.makeCertificate] made.
func (s *served) trust() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.u.file("cert.pem")))
	s.web.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
}

func (u *user) makeCertificate() {
	testbed.Need(u, "openssl")
	u.sh(`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=dibs -addext subjectAltName=IP:127.0.0.1`).exits(0)
}

// behindNginx runs deploy/nginx.conf in front of two instances.
func (u *user) behindNginx(first, second *served) *served {
	nginx, address := testbed.Need(u, "nginx", "/usr/sbin/nginx"), testbed.FreeAddr(u)
	u.makeCertificate()
	shipped, err := os.ReadFile("../../deploy/nginx.conf")
	u.must(err)
	site := string(shipped)
	for from, to := range map[string]string{
		"10.0.0.11:7380": strings.TrimPrefix(first.url, "http://"), "10.0.0.12:7380": strings.TrimPrefix(second.url, "http://"),
		"listen 443": "listen " + address, " /etc/dibs/": " " + u.dir + "/",
	} {
		u.equal("nginx.conf has "+from, strings.Contains(site, from), true)
		site = strings.ReplaceAll(site, from, to)
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += kind + "_temp_path " + kind + ";\n"
	}
	config := "daemon off; master_process off; pid pid; events {} http { access_log off;\n" + site + "}"
	u.must(os.WriteFile(filepath.Join(u.dir, "nginx.conf"), []byte(config), 0o600))
	proxy := u.calling(u.start(u.command(nginx, "-e", "stderr", "-p", u.dir, "-c", "nginx.conf")), "https://"+address, first.token)
	proxy.trust()
	proxy.becomesReady()
	return proxy
}

func (u *user) TestTwoInstancesBehindNginxOutliveEitherOne() {
	first, second := u.serve(), u.serve()
	proxy, name := u.behindNginx(first, second), `{"name": "`+u.lock+`", "ttl_ms": 600000}`
	proxy.expect(proxy.send("/v1/claim", name), "HTTP/2.0 200 OK")
	proxy.expect(proxy.send("/metrics", ""), "404")
	proxy.expect(proxy.send("/v1/locks?name=a"+strings.Repeat("&name=a-name-of-thirty-characters-xx", 999), ""), "200 OK")
	first.signal(syscall.SIGTERM).exits(0)
	for range 4 {
		proxy.expect(proxy.send("/v1/renew", name), "200 OK")
	}
}

func (u *user) TestTheDeploymentFilesSetOnlyVariablesThatExist() {
	help := u.dibs("serve", "--help").exits(0).stdout.String()
	files, _ := filepath.Glob("../../deploy/*")
	u.equal("there are files", len(files) > 0, true)
	for _, file := range append(files, "../../docs/http.md") {
		text, err := os.ReadFile(file)
		u.must(err)
		for _, variable := range regexp.MustCompile(`DIBS_[A-Z_]+`).FindAllString(string(text), -1) {
			u.equal(file+": serve knows "+variable, regexp.MustCompile(`\$`+strings.TrimSuffix(variable, "_FILE")+`\b`).MatchString(help), true)
		}
	}
}
