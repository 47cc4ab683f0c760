package dibshttp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

const shortestSecret = 32

// Tokens signs and verifies HS256 JSON Web Tokens. Their claims are sub and exp,
// and optionally name, role and prefixes: the fields of a [Caller].
type Tokens struct {
	// A function, so that printing a Tokens cannot show the secret.
	secret func() []byte
	parser *jwt.Parser
}

// NewTokens takes a secret of 32 bytes or more.
func NewTokens(secret []byte) (*Tokens, error) {
	if len(secret) < shortestSecret {
		return nil, fmt.Errorf("the secret must be at least %d bytes, got %d", shortestSecret, len(secret))
	}
	secret = slices.Clone(secret)
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithJSONNumber())
	return &Tokens{func() []byte { return secret }, parser}, nil
}

// Sign makes a token for the caller, whose Expires must be set.
func (t *Tokens) Sign(c Caller) (string, error) {
	if err := c.check(); err != nil {
		return "", err
	}
	if c.Expires.IsZero() {
		return "", errors.New("a token needs an expiry")
	}
	claims := jwt.MapClaims{"sub": c.Owner, "exp": c.Expires.Unix(), "role": c.role()}
	if c.Name != "" {
		claims["name"] = c.Name
	}
	if c.Prefixes != nil {
		claims["prefixes"] = c.Prefixes
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(t.secret())
}

// Verify gives the caller that a token was signed for, unless it has expired.
func (t *Tokens) Verify(token string) (Caller, error) {
	parsed, err := t.parser.Parse(token, func(*jwt.Token) (any, error) { return t.secret(), nil })
	if err != nil {
		return Caller{}, err
	}
	caller, err := t.callerOf(parsed)
	if err != nil {
		return Caller{}, fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, err)
	}
	return caller, nil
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
		read("role", "a string", &role), read("prefixes", "a list of strings", &prefixes))
	if err != nil {
		return Caller{}, err
	}
	if exp.Unix() > 1e11 {
		return Caller{}, errors.New("exp must be in seconds, not milliseconds")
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
	return t.Verify(token)
}

func bearer(r *http.Request) (token string, ok bool) {
	scheme, token, ok := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), ok && strings.EqualFold(scheme, "Bearer")
}
