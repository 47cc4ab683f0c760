//go:build unix

package cli_test

import (
	"strings"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func (u *user) TestDevPrintsCommandsThatWork() {
	testbed.Need(u, "curl")
	address, store := testbed.FreeAddr(u), testbed.FreeAddr(u)
	dev := u.withEnv("DIBS_REDIS=", "dev", "--listen", address, "--store", store, "--namespace", "trial").
		prints("for trials", "export DIBS_REDIS=redis://"+store, "/v1/claim\n")
	var script, token string
	for line := range strings.Lines(dev.stdout.String()) {
		if link, ok := strings.CutPrefix(line, "  http://"+address+"/#token="); ok {
			token = strings.TrimSpace(link)
		} else if strings.HasPrefix(line, "  ") {
			script += strings.Replace(line, "sleep 30", "true", 1) + "echo status $?\n"
		}
	}
	u.sh(script).exits(0).prints("status 75\nstatus 0\n", `"name":"order/10"`).says(`held by "ada"`)

	s := u.calling(dev, "http://"+address, token)
	s.expect(s.send("/v1/me", ""), `"role":"admin"`)
	s.expect(s.send("/v1/locks", ""), "order/9", "order/10")
	dev.signal(syscall.SIGINT).exits(0)
}

func (u *user) TestDevUsesTheRedisAndSecretThatAreGiven() {
	server := testbed.Start(u)
	server.Do("ACL", "SETUSER", "app", "on", ">hunter2", "~*", "&*", "+@all")
	url := "redis://app:hunter2@" + server.Addr
	u.withSecret("dev", "--listen", "127.0.0.1:0", "--redis", url).prints(server.Addr, "/v1/claim\n").omits("hunter2", testSecret, "embedded")

	dev := u.withSecret("dev", "--listen", "127.0.0.1:0", "--json").prints("}\n")
	token := u.withSecret("token", "--owner", "ada").exits(0).stdout.String()
	s := u.calling(dev, decode[map[string]string](u, dev.stdout.String())["url"], strings.TrimSpace(token))
	s.expect(s.send("/v1/claim", `{"name": "`+u.lock+`"}`), "200 OK")
	u.dibs("check", u.lock, "--owner", "ada").exits(0)
}

func (u *user) TestDevKeepsItsStoreApart() {
	dev := func(flags ...string) *process {
		return u.dibs(append([]string{"dev", "--listen", "127.0.0.1:0"}, flags...)...)
	}
	dev("--store", "127.0.0.1:6379").exits(64).says("6379")
	dev("--store", ":0").exits(64).says("loopback")
	dev("--store", "127.0.0.1:0", "--redis", u.url).exits(64).says("--redis")
	dev("--store", u.server.Addr).exits(1).says("in use", "--store")
	u.url = testbed.FreeAddr(u)
	dev().exits(69).says("unset DIBS_REDIS")
}
