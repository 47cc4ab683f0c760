package dibshttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/dibs/dibs"
)

const (
	// keysLife is how long a key that the provider has withdrawn is still accepted.
	keysLife = 5 * time.Minute
	// keysTimeout bounds a fetch of the keys, with its wait for a turn.
	keysTimeout = 5 * time.Second
)

// Only those with a public key: a published key must never serve as an HMAC secret.
var providerMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

var errNoKeys = fmt.Errorf("%w: the identity provider's keys could not be fetched just now", dibs.ErrUnavailable)

// ProviderConfig describes an identity provider.
type ProviderConfig struct {
	// JWKSURL is where it publishes its keys. It is https, unless its host is loopback.
	JWKSURL string
	// RoleClaim names the claim that gives the role: a string, or a list of them, in
	// which "admin" or "service" counts. A nested claim is named with dots. Without
	// it every token of the provider is a [RoleUser], whatever it says.
	RoleClaim string
	// Logger is told when the keys cannot be fetched or used. The default is [slog.Default].
	Logger *slog.Logger
}

// Provider accepts the tokens of an identity provider. [NewTokens] fetches its keys,
// and succeeds even if it is away. Until ctx ends they are fetched again every five
// minutes, and when a token names a key that is not among them.
func Provider(ctx context.Context, config ProviderConfig) TokenOption {
	return func(t *Tokens) error {
		t.provider = &provider{ProviderConfig: config, life: ctx}
		u, err := url.Parse(config.JWKSURL)
		if err != nil {
			return errors.New("the JWKS URL does not parse")
		}
		return checkKeysURL(u)
	}
}

// checkKeysURL keeps the keys from being replaced on their way.
func checkKeysURL(u *url.URL) error {
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && loopback {
		return nil
	}
	return errors.New("the JWKS URL must start with https://, unless its host is loopback")
}

type provider struct {
	ProviderConfig
	life     context.Context
	keys     keyfunc.Keyfunc
	failures atomic.Int64 // of fetches
}

func (p *provider) start() (err error) {
	p.Logger = cmp.Or(p.Logger, slog.Default())
	client := &http.Client{
		Transport:     &usableKeys{logger: p.Logger},
		CheckRedirect: func(r *http.Request, _ []*http.Request) error { return checkKeysURL(r.URL) },
	}
	p.keys, err = keyfunc.NewDefaultOverrideCtx(p.life, []string{p.JWKSURL}, keyfunc.Override{
		Client: client, HTTPTimeout: keysTimeout, RefreshInterval: keysLife,
		RefreshUnknownKID: rate.NewLimiter(1, 1), RateLimitWaitMax: keysTimeout,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) { return p.failed },
	})
	if err == nil && p.failures.Load() == 0 && !p.hasKeys(p.life) {
		err = errors.New("the JWKS URL answers with no keys that can be used: give the jwks_uri of the provider's openid-configuration")
	}
	return err
}

func (p *provider) failed(ctx context.Context, err error) {
	p.failures.Add(1)
	p.Logger.WarnContext(ctx, "cannot fetch the identity provider's keys", "error", err)
}

func (p *provider) hasKeys(ctx context.Context) bool {
	keys, _ := p.keys.Storage().KeyReadAll(ctx) // from memory
	return len(keys) > 0
}

// keyFor tells a token that is wrong from one that cannot be judged now, so that
// the provider's outage signs nobody out.
func (p *provider) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	if kid, named := token.Header["kid"].(string); named || !p.hasKeys(ctx) {
		failures := p.failures.Load()
		_, err := p.keys.Storage().KeyRead(ctx, kid) // fetches, if it is unknown
		if err != nil && (!errors.Is(err, jwkset.ErrKeyNotFound) || p.failures.Load() > failures) {
			return nil, errNoKeys
		} else if err != nil && named {
			return nil, fmt.Errorf("the token is signed with the key %.100q, which the identity provider does not publish in a form that can be used", kid)
		}
	}
	return p.keys.KeyfuncCtx(ctx)(token)
}

// audienceFix says how to get a token that names the audience, which those that
// Keycloak and Cognito give by default do not.
func audienceFix(claims jwt.MapClaims) string {
	if claims["token_use"] != nil {
		return "with Cognito, send the ID token, and set the service's --audience to the id of the app client"
	}
	return "have the identity provider add it (in Keycloak, with an Audience mapper on the client), or set the service's --audience"
}

// roleIn gives the highest role that the operator's claim names.
func (p *provider) roleIn(claims map[string]any) Role {
	if p.RoleClaim == "" {
		return RoleUser
	}
	value, whole := claims[p.RoleClaim] // a name such as https://shop.example/roles has dots of its own
	if !whole {
		value = claims
		for step := range strings.SplitSeq(p.RoleClaim, ".") {
			within, _ := value.(map[string]any)
			value = within[step]
		}
	}
	list, _ := value.([]any)
	for _, role := range []Role{RoleAdmin, RoleService} {
		if value == string(role) || slices.Contains(list, any(string(role))) {
			return role
		}
	}
	return RoleUser
}
