package dibshttp_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

type claims = map[string]any

// signer makes tokens for ada that last an hour.
type signer struct {
	t      *testing.T
	method jwt.SigningMethod
	key    any
	header claims
}

func withSecret(t *testing.T, secret string) signer {
	return signer{t, jwt.SigningMethodHS256, []byte(secret), nil}
}

func (s signer) sign(more claims) string {
	all := jwt.MapClaims{"sub": "ada", "exp": time.Now().Unix() + 3600}
	maps.Copy(all, more)
	token := jwt.NewWithClaims(s.method, all)
	maps.Copy(token.Header, s.header)
	text, err := token.SignedString(s.key)
	noError(s.t, err)
	return text
}

type verifier struct {
	t *testing.T
	*dibshttp.Tokens
}

func verifying(t *testing.T, secret string, opts ...dibshttp.TokenOption) verifier {
	t.Helper()
	tokens, err := dibshttp.NewTokens([]byte(secret), opts...)
	noError(t, err)
	return verifier{t, tokens}
}

func (v verifier) accepts(token string) dibshttp.Caller {
	v.t.Helper()
	caller, err := v.Verify(token)
	noError(v.t, err)
	return caller
}

func (v verifier) refuses(token, cause string) {
	v.t.Helper()
	_, err := v.Verify(token)
	contains(v.t, fmt.Sprint(err), cause)
	equal(v.t, errors.Is(err, dibs.ErrUnavailable), false)
}

func TestATokenForAnotherAudienceIsRefused(t *testing.T) {
	t.Parallel()
	app, usual, billing := withSecret(t, secret), verifying(t, secret), verifying(t, secret, dibshttp.Audience("billing"))
	for _, aud := range []any{nil, "dibs", []string{"shop", "dibs"}} {
		usual.accepts(app.sign(claims{"aud": aud}))
	}
	for _, aud := range []any{"billing", "", []string{}, []string{"Dibs"}, 7} {
		usual.refuses(app.sign(claims{"aud": aud}), "aud")
	}
	billing.accepts(app.sign(claims{"aud": "billing"}))
	billing.accepts(app.sign(nil))
	billing.refuses(app.sign(claims{"aud": "dibs"}), `"billing"`)
}

func TestATokenFromAnotherIssuerIsRefused(t *testing.T) {
	t.Parallel()
	app, v := withSecret(t, secret), verifying(t, secret, dibshttp.Issuer("shop"))
	v.accepts(app.sign(claims{"iss": "shop"}))
	v.refuses(app.sign(claims{"iss": "billing"}), "iss")
	v.refuses(app.sign(nil), "iss")
	own, err := v.Sign(dibshttp.Caller{Owner: "ada", Expires: time.Now().Add(time.Hour)})
	noError(t, err)
	v.accepts(own)
	verifying(t, secret).accepts(own)
}

func TestAnUnknownCriticalExtensionIsRefused(t *testing.T) {
	t.Parallel()
	app := withSecret(t, secret)
	app.header = claims{"crit": []string{"only-on-fridays"}, "only-on-fridays": true}
	verifying(t, secret).refuses(app.sign(nil), "crit")
}

func TestASignersClockMayBeALittleAhead(t *testing.T) {
	t.Parallel()
	app, v, now := withSecret(t, secret), verifying(t, secret), time.Now().Unix()
	v.accepts(app.sign(claims{"nbf": now + 2, "iat": now + 2}))
	v.refuses(app.sign(claims{"nbf": now + 600}), "not valid yet")
	v.refuses(app.sign(claims{"exp": now - 1}), "expired")
}

func TestASecretWorksWithAndWithoutItsLineEnd(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n"} {
		for _, v := range []verifier{verifying(t, secret+end), verifying(t, secret+"new", dibshttp.OldSecret([]byte(secret+end)))} {
			v.accepts(withSecret(t, secret).sign(nil))
			v.accepts(withSecret(t, secret+end).sign(nil))
		}
	}
	verifying(t, "a"+strings.Repeat("\n", 40)).refuses(withSecret(t, "a").sign(nil), "signature")
}

func TestTheOldSecretIsAcceptedAndNeverSigns(t *testing.T) {
	t.Parallel()
	next := strings.Repeat("n", 32)
	rotating := verifying(t, next, dibshttp.OldSecret([]byte(secret)))
	rotating.accepts(withSecret(t, secret).sign(nil))
	rotating.refuses(withSecret(t, secret+"x").sign(nil), "signature")
	token, err := rotating.Sign(dibshttp.Caller{Owner: "ada", Expires: time.Now().Add(time.Hour)})
	noError(t, err)
	verifying(t, next).accepts(token)
	verifying(t, secret).refuses(token, "signature")
}

// identityProvider publishes keys, as a company's sign-in does.
type identityProvider struct {
	t    *testing.T
	url  string
	keys jwkset.Storage
	odd  string // JSON that is published ahead of the keys
	away atomic.Bool
	log  testbed.Transcript
}

func startProvider(t *testing.T) *identityProvider {
	t.Parallel()
	p := &identityProvider{t: t, keys: jwkset.NewMemoryStorage()}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if p.away.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		keys, _ := p.keys.JSONPublic(bg)
		_, _ = w.Write([]byte(strings.Replace(string(keys), "[", "["+p.odd, 1)))
	}))
	t.Cleanup(web.Close)
	p.url = web.URL
	return p
}

func (p *identityProvider) publish(kid string, method jwt.SigningMethod, key any) signer {
	jwk, err := jwkset.NewJWKFromKey(key, jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: kid}})
	noError(p.t, err)
	noError(p.t, p.keys.KeyWrite(bg, jwk))
	return signer{p.t, method, key, claims{"kid": kid}}
}

func (p *identityProvider) newKey(kid string) signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(p.t, err)
	return p.publish(kid, jwt.SigningMethodES256, key)
}

func (p *identityProvider) option(roleClaim string) dibshttp.TokenOption {
	return dibshttp.Provider(p.t.Context(), dibshttp.ProviderConfig{JWKSURL: p.url, RoleClaim: roleClaim, Logger: slog.New(slog.NewTextHandler(&p.log, nil))})
}

var forDibs = claims{"aud": "dibs"}

func TestAProvidersTokenMustNameUsAndItsIssuer(t *testing.T) {
	p := startProvider(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	noError(t, err)
	company := p.publish("1", jwt.SigningMethodRS256, key)
	v := verifying(t, secret, p.option(""), dibshttp.Issuer("company"))
	equal(t, v.accepts(company.sign(claims{"aud": "dibs", "iss": "company", "name": "Ada"})).Name, "Ada")
	v.refuses(company.sign(claims{"iss": "company"}), "aud")
	v.refuses(company.sign(claims{"aud": "billing", "iss": "company"}), "aud")
	v.refuses(company.sign(forDibs), "iss")
	v.accepts(withSecret(t, secret).sign(nil))
	v.refuses(withSecret(t, secret).sign(claims{"iss": "billing"}), "iss")

	alone := verifying(t, "", p.option(""))
	company.header = nil
	alone.accepts(company.sign(forDibs))
	alone.refuses(withSecret(t, secret).sign(forDibs), "HS256")
	verifying(t, secret).refuses(company.sign(forDibs), "RS256")
	_, err = alone.Sign(dibshttp.Caller{Owner: "ada", Expires: time.Now()})
	contains(t, fmt.Sprint(err), "no secret")
}

func TestOnlyTheOperatorsClaimGivesAProvidersTokenARole(t *testing.T) {
	p := startProvider(t)
	token := p.newKey("1").sign(claims{
		"aud": "dibs", "role": "admin", "title": "Chief", "groups": []any{"staff", claims{}, "service"},
		"realm": claims{"roles": []string{"service", "admin"}}, "https://shop.example/role": "service",
	})
	for claim, want := range map[string]dibshttp.Role{
		"": "user", "absent": "user", "title": "user", "realm": "user", "title.roles": "user",
		"role": "admin", "groups": "service", "realm.roles": "admin", "https://shop.example/role": "service",
	} {
		equal(t, verifying(t, "", p.option(claim)).accepts(token).Role, want)
	}
}

func TestAProvidersKeysAreFollowed(t *testing.T) {
	p := startProvider(t)
	first := p.newKey("1")
	v := verifying(t, "", p.option(""))
	_, err := p.keys.KeyDelete(bg, "1")
	noError(t, err)
	second := p.newKey("2")
	v.accepts(second.sign(forDibs))
	v.refuses(first.sign(forDibs), "does not publish")
	first.header = second.header
	v.refuses(first.sign(forDibs), "signature")
}

func TestAKeyThatCannotBeUsedIsIgnored(t *testing.T) {
	p := startProvider(t)
	company := p.newKey("good")
	p.odd = `{"kid":"half","kty":"RSA","n":"AQAB"}, {"kty":"EC","crv":"P-256","x":"!","y":"!"}, {"kty":"new"}, {"kid":7}, "text", null,
		{"kid":"good","kty":"OKP","crv":"Ed25519","use":"enc","x":"` + strings.Repeat("A", 43) + `"},`
	v := verifying(t, "", p.option(""))
	v.accepts(company.sign(forDibs))
	company.header = claims{"kid": "half"}
	v.refuses(company.sign(forDibs), "can be used")
	equal(t, strings.Count(p.log.String(), "half"), 1)
}

func TestAProvidersDefaultTokenIsRefusedWithTheFix(t *testing.T) {
	p := startProvider(t)
	company := p.newKey("1")
	v := verifying(t, "", p.option(""), dibshttp.Audience("shop"))
	v.refuses(company.sign(claims{"aud": "account", "azp": "shop", "typ": "Bearer"}), "Audience mapper")
	v.refuses(company.sign(claims{"client_id": "shop", "token_use": "access"}), "ID token")
	v.accepts(company.sign(claims{"aud": "shop", "token_use": "id"}))
}

func TestAProvidersOutageSignsNobodyOut(t *testing.T) {
	p := startProvider(t)
	token := p.newKey("1").sign(forDibs)
	p.away.Store(true)
	server := testbed.Start(t)
	ada := serve(t, server, server.Client(), verifying(t, "", p.option("")).Authenticate).bearing(token)
	ada.get("/v1/me").refused(503, "unavailable", "identity provider")
	contains(t, p.log.String(), "cannot fetch", "502")
	p.away.Store(false)
	ada.get("/v1/me").ok()
	p.away.Store(true)
	ada.get("/v1/me").ok()
}

func TestBadTokenSettingsAreRefused(t *testing.T) {
	p := startProvider(t)
	refused := func(opt dibshttp.TokenOption, cause string) {
		_, err := dibshttp.NewTokens([]byte(secret), opt)
		contains(t, fmt.Sprint(err), cause)
	}
	refused(p.option(""), "no keys")
	refused(dibshttp.OldSecret([]byte("short")), "old secret")
	refused(dibshttp.Audience(""), "audience")
	for _, url := range []string{"", "keys.json", "https://", "ftp://127.0.0.1/keys"} {
		refused(dibshttp.Provider(t.Context(), dibshttp.ProviderConfig{JWKSURL: url}), "https://")
	}
}
