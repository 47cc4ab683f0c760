//go:build unix

package cli_test

import (
	"strings"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func (u *user) TestServeSharesTheKeysOfThePHPClasses() {
	s := u.serve("--php-named", "php_named_")
	for _, key := range []string{"str_exlock_serve_9", "str_lock_serve_9", "php_named_1"} {
		u.server.Do("SET", key, "theirs", "EX", 600)
		if answer := s.send("/v1/php/lock", `{"name": "`+key+`"}`); !strings.Contains(answer, "409 Conflict") {
			u.Errorf("%s: got %s, want busy", key, answer)
		}
	}
}

func (u *user) TestServeRefusesPHPKeysThatReachTooFar() {
	for flags, says := range map[string]string{
		"--php-named=lock_*": "no wildcard", "--php-named=a,": "must be the start", "--php-named=d": "overlap", "--php-named=dibs:lock:": "overlap",
		"--php --key-prefix=": "overlap", "--php --key-prefix=str_exlock_": "overlap",
	} {
		u.withSecret(append([]string{"serve", "--listen", "127.0.0.1:0"}, strings.Fields(flags)...)...).says(says).exits(64)
	}
}

func (u *user) TestLsAndDoctorSeeWhatAServiceWithPHPSees() {
	server := testbed.Start(u, "--maxmemory", "50mb", "--maxmemory-policy", "volatile-lru")
	u.url = server.URL()
	server.Do("SET", "str_exlock_order_9", `{"localTime":1798691137,"uid":3}`, "EX", 600)
	u.dibs("claim", "own", "--owner", "ada", "--ttl", "10m").exits(0)

	u.dibs("doctor").exits(0)
	u.dibs("doctor", "--php").exits(69).prints("volatile-lru", "NOT safe").omits("noeviction or")
	server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	u.withEnv("DIBS_PHP=true", "doctor").exits(0)

	u.dibs("claim", "--key-prefix=", "lock_1", "--owner", "bo", "--ttl", "10m").exits(0)
	u.withEnv("DIBS_PHP=true", "ls").exits(0).prints("str_exlock_order_9", "own").omits("lock_1")
	u.dibs("ls", "--php-named", "lock_", "lo").exits(0).prints("lock_1").omits("order_9", "ada")
	listed := u.dibs("ls", "--php-named", "str_", "str_exlock_o").exits(0).stdout.String()
	u.equal("the rows of a key under two prefixes", strings.Count(listed, "order_9"), 1)
}
