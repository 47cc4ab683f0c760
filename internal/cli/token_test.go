//go:build unix

package cli_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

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

func (u *user) TestServeReadsItsSecretsFromFiles() {
	old := strings.Repeat("o", 32)
	u.sh(`echo ` + testSecret + ` >new; echo ` + old + ` >old; echo ` + old[1:] + ` >short`).exits(0)
	s := u.serving(u.sh(`DIBS_SECRET_FILE=new DIBS_OLD_SECRET_FILE=old DIBS_AUDIENCE=shop DIBS_LISTEN=127.0.0.1:0 exec dibs serve`))
	for setting, status := range map[string]string{
		"DIBS_SECRET_FILE=new": "200 OK", "DIBS_SECRET=" + old: "200 OK", "DIBS_SECRET=x" + old: "401",
		"DIBS_SECRET_FILE=new DIBS_AUDIENCE=shop": "200 OK", "DIBS_SECRET_FILE=new DIBS_AUDIENCE=billing": "401",
	} {
		s.token = strings.TrimSpace(u.sh(setting + " dibs token --owner ada").exits(0).stdout.String())
		s.expect(s.send("/v1/me", ""), status)
	}
	s.omits(testSecret, old)
	u.withEnv("DIBS_SECRET_FILE=short", "serve").exits(64).says("32 bytes", "got 31")
	u.sh(`DIBS_SECRET_FILE=new DIBS_OLD_SECRET=hunter2 dibs serve`).exits(64).says("DIBS_OLD_SECRET", "32 bytes").omits("hunter2")
}

func (u *user) TestServeTakesAProvidersTokensWithNoSecret() {
	public, private, err := ed25519.GenerateKey(nil)
	u.must(err)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	u.Cleanup(provider.Close)
	s := u.serving(u.dibs("serve", "--listen=127.0.0.1:0", "--jwks-url", provider.URL, "--issuer=company", "--role-claim=groups"))
	for issuer, answer := range map[string]string{"company": `"role":"admin"`, "other": "401"} {
		s.token, err = jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
			"sub": "ada", "aud": "dibs", "iss": issuer, "exp": time.Now().Unix() + 3600, "groups": []string{"admin"},
		}).SignedString(private)
		u.must(err)
		s.expect(s.send("/v1/me", ""), answer)
	}
	u.withSecret("serve", "--role-claim=groups").exits(64).says("--jwks-url")
}
