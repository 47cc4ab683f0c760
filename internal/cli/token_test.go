//go:build unix

package cli_test

import (
	"fmt"
	"time"

	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func (u *user) TestTokenSignsWhatWasAskedForWithoutRedis() {
	u.url = testbed.FreeAddr(u)
	tokens, err := dibshttp.NewTokens([]byte(testSecret))
	u.must(err)
	signed := func(flags ...string) dibshttp.Caller {
		out := u.withSecret(append([]string{"token", "--json", "--owner", "7"}, flags...)...).exits(0).stdout.String()
		caller, err := tokens.Verify(decode[map[string]string](u, out)["token"])
		u.must(err)
		return caller
	}
	plain := signed()
	u.equal("a plain token is an unconfined user's", plain.Role == dibshttp.RoleUser && plain.Prefixes == nil, true)
	c := signed("--name", "Ada", "--role", "service", "--prefix", "a,b/", "--prefix", "c/", "--ttl", "2d")
	u.equal("the caller", fmt.Sprintf("%s %s %s %q", c.Owner, c.Name, c.Role, c.Prefixes), `7 Ada service ["a,b/" "c/"]`)
	u.equal("the expiry", time.Until(c.Expires).Round(time.Hour), 48*time.Hour)

	u.dibs("token", "--owner", "7").exits(64).says("DIBS_SECRET")
	for flag, cause := range map[string]string{"--owner=": "--owner", "--role=root": "role", "--prefix=": "prefix", "--ttl=0": "ttl"} {
		u.withSecret("token", "--owner", "7", flag).exits(64).says(cause)
	}
}
