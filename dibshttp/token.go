package dibshttp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/dibs/dibs/dibshttp/internal/library"
)

// DefaultAudience is what the claim aud must name, unless [Audience] says otherwise.
const DefaultAudience = "dibs"

const (
	shortestSecret = 32
	// leeway is how far the clock of a token's signer may be ahead of ours.
	leeway = 30 * time.Second
)

// Tokens verifies JSON Web Tokens: those signed with a shared secret (HS256), which
// it can also sign, and those of an identity [Provider]. Their claims are sub and
// exp, and optionally name, role and prefixes: the fields of a [Caller].
type Tokens struct {
	// Functions, so that printing a Tokens cannot show a secret.
	secrets, oldSecrets func() []jwt.VerificationKey

	audience, issuer string
	provider         *provider
	parser           *jwt.Parser
}

// A TokenOption configures [NewTokens].
type TokenOption func(*Tokens) error

// NewTokens takes a secret of 32 bytes or more, which may be empty with a [Provider].
//
// A secret that was read from a file often ends in a line end, which some signers
// keep and some drop. Both are accepted.
func NewTokens(secret []byte, opts ...TokenOption) (_ *Tokens, err error) {
	none := func() []jwt.VerificationKey { return nil }
	t := &Tokens{secrets: none, oldSecrets: none}
	for _, opt := range opts {
		if err := opt(t); err != nil {
			return nil, err
		}
	}
	var methods []string
	if len(secret) > 0 || t.provider == nil {
		t.secrets, err = keysOf("the secret", secret)
		if err != nil {
			return nil, err
		}
	}
	if len(t.secrets())+len(t.oldSecrets()) > 0 {
		methods = append(methods, jwt.SigningMethodHS256.Name)
	}
	if t.provider != nil {
		methods = append(methods, providerMethods...)
		if err := t.provider.start(); err != nil {
			return nil, err
		}
	}
	t.parser = jwt.NewParser(jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(leeway), jwt.WithJSONNumber())
	return t, nil
}

// keysOf gives the keys that a secret stands for: without its line end, and as it is.
func keysOf(what string, secret []byte) (func() []jwt.VerificationKey, error) {
	if len(secret) < shortestSecret {
		return nil, fmt.Errorf("%s must be at least %d bytes, got %d", what, shortestSecret, len(secret))
	}
	secret = slices.Clone(secret)
	keys := []jwt.VerificationKey{secret}
	if line := bytes.TrimRight(secret, "\r\n"); len(line) < len(secret) && len(line) >= shortestSecret {
		keys = []jwt.VerificationKey{line, secret}
	}
	return func() []jwt.VerificationKey { return keys }, nil
}

// OldSecret accepts a second secret while the signers move from one to the other.
// It is never used to sign.
func OldSecret(secret []byte) TokenOption {
	return func(t *Tokens) (err error) {
		t.oldSecrets, err = keysOf("the old secret", secret)
		return err
	}
}

// Audience sets what the claim aud must name, and has [Tokens.Sign] write it. Only
// a token that is signed with the secret may be without one.
func Audience(audience string) TokenOption {
	return func(t *Tokens) error {
		t.audience = audience
		return library.CheckLine("the audience", audience, 1, 1024)
	}
}

// Issuer sets what the claim iss must be, and has [Tokens.Sign] write it. Beside a
// [Provider], a token that is signed with the secret may be without one.
func Issuer(issuer string) TokenOption {
	return func(t *Tokens) error {
		t.issuer = issuer
		return library.CheckLine("the issuer", issuer, 1, 1024)
	}
}

// Sign makes a token for the caller, whose Expires must be set.
func (t *Tokens) Sign(c Caller) (string, error) {
	switch err := c.check(); {
	case err != nil:
		return "", err
	case c.Expires.IsZero():
		return "", errors.New("a token needs an expiry")
	case len(t.secrets()) == 0:
		return "", errors.New("there is no secret to sign with")
	}
	claims := jwt.MapClaims{"sub": c.Owner, "exp": c.Expires.Unix(), "role": c.role()}
	for claim, value := range map[string]string{"name": c.Name, "aud": t.audience, "iss": t.issuer} {
		if value != "" {
			claims[claim] = value
		}
	}
	if c.Prefixes != nil {
		claims["prefixes"] = c.Prefixes
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(t.secrets()[0])
}

// Verify gives the caller that a token was signed for, unless it has expired. Its
// error matches [dibs.ErrUnavailable] if the [Provider] could not be asked.
func (t *Tokens) Verify(token string) (Caller, error) { return t.verify(context.Background(), token) }

func (t *Tokens) verify(ctx context.Context, token string) (Caller, error) {
	var keyErr error
	parsed, err := t.parser.Parse(token, func(token *jwt.Token) (key any, _ error) {
		key, keyErr = t.keyFor(ctx, token)
		return key, keyErr
	})
	if err != nil {
		return Caller{}, cmp.Or(keyErr, err) // without the parser's words around it
	}
	caller, err := t.callerOf(parsed)
	err = cmp.Or(t.checkParties(parsed), err)
	if err != nil {
		return Caller{}, fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, err)
	}
	return caller, nil
}

func bySecret(token *jwt.Token) bool { return token.Method == jwt.SigningMethodHS256 }

func (t *Tokens) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	if _, ok := token.Header["crit"]; ok {
		return nil, errors.New("the token's header has crit, and dibs knows none of the extensions that it may list")
	}
	if bySecret(token) {
		return jwt.VerificationKeySet{Keys: slices.Concat(t.secrets(), t.oldSecrets())}, nil
	}
	return t.provider.keyFor(ctx, token)
}

// checkParties checks who a token is from, and who it is for.
func (t *Tokens) checkParties(token *jwt.Token) error {
	claims, audience := token.Claims.(jwt.MapClaims), cmp.Or(t.audience, DefaultAudience)
	if claims["aud"] != nil || !bySecret(token) {
		if named, _ := claims.GetAudience(); !slices.Contains(named, audience) {
			err := fmt.Errorf("the audience (aud) must include %q, got %.200q", audience, []string(named))
			if !bySecret(token) {
				err = fmt.Errorf("%w: %s", err, audienceFix(claims))
			}
			return err
		}
	}
	// With a provider the issuer is the provider's, which our own signers need not name.
	excused := claims["iss"] == nil && bySecret(token) && t.provider != nil
	if named, _ := claims.GetIssuer(); t.issuer != "" && named != t.issuer && !excused {
		return fmt.Errorf("the issuer (iss) must be %q, got %.200q", t.issuer, named)
	}
	return nil
}

// callerOf reads the claims from their text, since the parser has replaced any
// broken characters, and so could make one owner of two.
func (t *Tokens) callerOf(token *jwt.Token) (Caller, error) {
	payload, _ := t.parser.DecodeSegment(strings.Split(token.Raw, ".")[1]) // the parser has decoded it once
	var claims map[string]json.RawMessage
	if err := json.Unmarshal(payload, &claims); err != nil {
		return Caller{}, err
	}
	var sub, name, role *id
	var prefixes []id
	read := func(claim, want string, into any) error {
		if raw, ok := claims[claim]; ok && (!wellFormed(raw) || json.Unmarshal(raw, into) != nil) {
			return fmt.Errorf("%s must be %s, in valid UTF-8", claim, want)
		}
		return nil
	}
	exp, err := token.Claims.GetExpirationTime()
	err = cmp.Or(err, read("sub", "a string or a number", &sub), read("name", "a string", &name),
		read("prefixes", "a list of strings", &prefixes))
	if bySecret(token) {
		err = cmp.Or(err, read("role", "a string", &role))
	} else {
		role = new(id(t.provider.roleIn(token.Claims.(jwt.MapClaims))))
	}
	switch {
	case err != nil:
		return Caller{}, err
	case exp.Unix() > 1e11:
		return Caller{}, errors.New("exp must be in seconds, not milliseconds")
	case time.Until(exp.Time) <= 0: // the leeway is for nbf alone
		return Caller{}, jwt.ErrTokenExpired
	}
	c := Caller{Owner: sub.text(), Name: name.text(), Role: Role(role.text()), Prefixes: texts(prefixes), Expires: exp.Time}
	c.Role = c.role()
	return c, c.check()
}

// Authenticate verifies a request's bearer token. Pass it to [New].
func (t *Tokens) Authenticate(r *http.Request) (Caller, error) {
	token, ok := bearer(r)
	if !ok {
		return Caller{}, errors.New("no token: send the header Authorization: Bearer TOKEN")
	}
	return t.verify(r.Context(), token)
}

func bearer(r *http.Request) (token string, ok bool) {
	scheme, token, ok := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), ok && strings.EqualFold(scheme, "Bearer")
}
