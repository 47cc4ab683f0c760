//go:build unix

package cli_test

import (
	"path/filepath"
	"strings"

	"github.com/dibs/dibs/embedded"
	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

// works runs a command, which lists its own lock.
func (u *user) works(url string) {
	u.Helper()
	u.url = url
	u.run("dibs ls").exits(0).prints(u.lock)
}

// confine adds a user who has the keys and channels of dibs, and cannot ask what the server is.
func confine(s *testbed.Server, denied ...any) {
	s.Do(append([]any{"acl", "setuser", "app", "on", ">hunter2", "resetchannels", "~dibs:*", "&dibs:*", "+@all", "-@dangerous"}, denied...)...)
}

func (u *user) TestEveryFormOfAddress() {
	socket := filepath.Join(u.dir, "s")
	if len(socket) > 100 {
		socket = filepath.Join(u.bin, "s") // a socket's path is short
	}
	s := testbed.Start(u, "--unixsocket", socket).Mature()
	confine(s)
	s.Do("acl", "setuser", "odd", "on", ">p/@#^ ", "~*", "&*", "+@all")
	for _, url := range []string{
		s.Addr, socket, "unix://" + socket + "?db=2", "redis://app:hunter2@" + s.Addr,
		"valkey://odd:p%2F%40%23%5E%20@" + s.Addr, s.URL() + "?username=app&password=hunter2",
	} {
		u.works(url)
	}
	u.as("ada", "claim", "--redis", s.URL()+"/3").exits(0)
	u.equal("database 3 has keys", s.Info("db3") != "", true)
	u.dibs("doctor", "--redis", "app:hunter2@"+s.Addr).exits(0).prints("denied: INFO", "+info").omits("hunter2")
	u.dibs("ls", "--redis", "redis://app:hunter3@"+s.Addr).exits(69).says(s.Addr, "password").omits("hunter3")
}

func (u *user) TestTLSWithAPrivateCA() {
	u.start(u.command(testbed.Need(u, "openssl"), strings.Fields("req -x509 -newkey rsa:2048 -nodes -subj /CN=test "+
		"-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem")...)).exits(0)
	addr, cert, key := testbed.FreeAddr(u), filepath.Join(u.dir, "cert.pem"), filepath.Join(u.dir, "key.pem")
	testbed.Start(u, "--tls-port", strings.TrimPrefix(addr, "127.0.0.1:"), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	u.url = "rediss://" + addr
	u.run("true").exits(69).says("--tls-ca")
	u.run("true", "--tls-ca", key).exits(64).says("no PEM certificate")
	u.run("true", "--tls-ca", cert).exits(69).says(addr)
	u.run("echo ran", "--tls-ca", cert, "--tls-cert", cert, "--tls-key", key).exits(0).prints("ran")
}

func (u *user) TestSentinel() {
	d := testbed.StartSentinel(u, 1)
	confine(d.Servers[0].Mature())
	u.works(d.URL() + "&username=app&password=hunter2")
	for _, s := range d.Sentinels {
		s.Do("acl", "setuser", "app", "on", ">hunter2", "&*", "+@all")
	}
	u.url = strings.Replace(d.URL(), "//", "//app:hunter2@", 1)
	u.run("true").exits(0).says("INFO is not allowed") // so the primary saw this user too
	u.dibs("doctor", "--redis", d.URL()).exits(0).prints("under Sentinel", "1 of 1 acknowledged")
	u.dibs("ls", "--redis", d.URL()+"&username=app&password=hunter3").exits(69).says(d.Addrs()[0]).omits("hunter3")
	u.dibs("ls", "--redis", d.Sentinels[0].URL()).exits(69).says("master_name")
	u.dibs("doctor", "--redis", d.Servers[1].URL()).exits(69).prints("a replica", "NOT safe")
	d.Sentinels[0].Freeze()
	u.run("true").exits(0)
}

func (u *user) TestClusterIsRecognisedFromAnyNode() {
	c := testbed.StartCluster(u, 0)
	for _, s := range c.Servers {
		confine(s, "-cluster", "+cluster|slots")
	}
	for _, s := range c.Servers {
		u.works("redis://app:hunter2@" + s.Addr)
	}
	u.works(c.URL() + "/0?addr=" + c.Addrs()[1])
	u.dibs("doctor").exits(0).prints("Cluster of 3 primaries")
	c.Servers[2].Do("config", "set", "maxmemory", "100mb")
	c.Servers[2].Do("config", "set", "maxmemory-policy", "allkeys-lru")
	u.dibs("doctor").exits(69).prints("(at " + c.Addrs()[2] + ")")
}

func (u *user) TestEmbeddedStore() {
	store, err := embedded.Start()
	u.must(err)
	u.Cleanup(func() { _ = store.Close() })
	u.works(store.URL())
	u.dibs("doctor").exits(0).prints("for trials").omits("denied")
}

func (u *user) TestUnreachableRedisExits69() {
	silent := testbed.StartProxy(u, u.server.Addr)
	silent.Swallow()
	nobody := testbed.FreeAddr(u)
	var started []*process
	for _, addr := range []string{nobody, silent.Addr} {
		for _, query := range []string{"", "?master_name=m&password=hunter2", "?addr=" + addr} {
			started = append(started, u.run("echo it ran", "--redis", "redis://:hunter2@"+addr+query))
		}
	}
	for i, p := range started {
		p.exits(69).says([]string{nobody, silent.Addr}[i/3]).omits("hunter2", "it ran")
	}
	u.equal("code", answer[wire.Problem](u.dibs("doctor", "--json", "--redis", nobody), 69).Code, "unavailable")
}

func (u *user) TestWrongURLKeepsItsPassword() {
	addr := testbed.FreeAddr(u)
	for _, form := range []string{
		"redis://:hunter2/x@ADDR", "redis://ADDR/hunter2@ADDR", "redis://ADDR#hunter2@ADDR", "redis://ADDR?hunter2@ADDR", "redis://:%hunter2@ADDR",
		"redis://app:hunter2", "http://:hunter2@ADDR", "redis://ADDR?master_name=m&password=a&hunter2", "redis://ADDR?password=%hunter2",
		"localhost,password=hunter2", "redis://ADDR?addr=:hunter2@ADDR",
	} {
		u.dibs("ls", "--redis", strings.ReplaceAll(form, "ADDR", addr)).exits(64).omits("hunter2")
	}
	u.dibs("ls", "-redis=redis://:hunter2@"+addr).exits(64).omits("hunter2")
	u.dibs("redis://" + addr + "?password=hunter2").exits(64).omits("hunter2")
}

func (u *user) TestNumericOwnersAreStoredAsNumbers() {
	s := testbed.Start(u).Mature()
	u.url = s.URL()
	u.dibs("claim", "order_9", "--owner", "3", "--key-prefix", "str_exlock_", "--numeric-owners").exits(0)
	stored, _ := s.Do("get", "str_exlock_order_9").(string)
	u.equal("the uid is a number in "+stored, strings.Contains(stored, `"uid":3,`), true)
}
