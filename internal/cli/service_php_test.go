//go:build unix

package cli_test

import "strings"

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
