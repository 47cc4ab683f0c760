package cli

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs/dibshttp"
)

// The secrets have no flags, since anyone on the host can read a command line.
const (
	secretVariable    = "DIBS_SECRET"
	oldSecretVariable = "DIBS_OLD_SECRET"

	makeSecret = "make one with `export " + secretVariable + "=$(openssl rand -hex 32)`"
)

// tokenFlags say which tokens count.
type tokenFlags struct {
	flags            *pflag.FlagSet
	audience, issuer string
	provider         dibshttp.ProviderConfig
}

// newTokenFlags defines those that signing and verifying have in common.
func newTokenFlags(f *pflag.FlagSet) *tokenFlags {
	t := &tokenFlags{flags: f}
	f.StringVar(&t.audience, "audience", dibshttp.DefaultAudience, "`TEXT` that a token's aud names")
	f.StringVar(&t.issuer, "issuer", "", "`TEXT` that a token's iss is")
	return t
}

// tokens goes by the flags and the secrets. spare stands in for a secret that is not set.
func (t *tokenFlags) tokens(ctx context.Context, logger *slog.Logger, spare string) (*dibshttp.Tokens, error) {
	secret, err := readSigningSecret(secretVariable)
	old, oldErr := readSigningSecret(oldSecretVariable)
	secret = cmp.Or(secret, spare)
	switch err = cmp.Or(err, oldErr); {
	case err != nil:
		return nil, err
	case secret == "" && t.provider.JWKSURL == "":
		return nil, invalid(secretVariable, "is not set, nor is %s_FILE: %s", secretVariable, makeSecret)
	case t.provider.RoleClaim != "" && t.provider.JWKSURL == "":
		return nil, invalid("role-claim", "applies to an identity provider's tokens, and so needs --jwks-url")
	}
	var opts []dibshttp.TokenOption
	if old != "" {
		opts = append(opts, dibshttp.OldSecret([]byte(old)))
	}
	if t.flags.Changed("audience") {
		opts = append(opts, dibshttp.Audience(t.audience))
	}
	if t.issuer != "" {
		opts = append(opts, dibshttp.Issuer(t.issuer))
	}
	if t.provider.JWKSURL != "" {
		t.provider.Logger = logger
		opts = append(opts, dibshttp.Provider(ctx, t.provider))
	}
	tokens, err := dibshttp.NewTokens([]byte(secret), opts...)
	if err != nil {
		return nil, invalid("usage", "%v", err)
	}
	return tokens, nil
}

// readSigningSecret refuses one that is too short without its line end.
func readSigningSecret(variable string) (string, error) {
	secret, err := readSecret(variable)
	if err != nil || secret == "" {
		return "", err
	}
	if _, err := dibshttp.NewTokens([]byte(strings.TrimRight(secret, "\r\n"))); err != nil {
		return "", invalid(variable, "%v: %s", err, makeSecret)
	}
	return secret, nil
}

func (a *app) tokenCommand() *cobra.Command {
	var caller dibshttp.Caller
	var signer *tokenFlags
	ttl := time.Hour
	cmd := &cobra.Command{
		Use:   "token --owner ID",
		Short: "Sign a token for the HTTP service",
		Long:  "Sign a token for the HTTP service with $" + secretVariable + ", or the file that $" + secretVariable + "_FILE names.\nIt needs no Redis.",
		Example: `  dibs token --owner ada --prefix order/
  echo "http://` + defaultListen + `/#token=$(dibs token --owner ada --role admin)"     # opens the page`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case caller.Owner == "":
				return invalid("owner", "is required: give --owner ID")
			case ttl < time.Second:
				return invalid("ttl", "must be at least 1s, got %v", ttl)
			}
			tokens, err := signer.tokens(cmd.Context(), a.logger, "")
			if err != nil {
				return err
			}
			// A token counts in whole seconds, and must last at least as long as was asked.
			caller.Expires = time.Now().Add(ttl).Add(time.Second - 1).Truncate(time.Second).UTC()
			token, err := tokens.Sign(caller)
			if err != nil {
				return invalid("usage", "%v", err)
			}
			return a.print(map[string]any{"token": token, "expires_at": caller.Expires}, token+"\n")
		},
	}
	f := cmd.Flags()
	signer = newTokenFlags(f)
	addVariables(f)
	f.StringVar(&caller.Owner, "owner", "", "`ID` that the bearer acts as")
	f.StringVar(&caller.Name, "name", "", "`TEXT` by which the owner is shown to people")
	f.StringVar((*string)(&caller.Role), "role", string(dibshttp.RoleUser), "`ROLE`: user, service (may name any owner) or admin (may also take over and break)")
	f.StringArrayVar(&caller.Prefixes, "prefix", nil, "confine the bearer to names that start with `TEXT`; may be repeated")
	f.Var(duration(&ttl), "ttl", "how long the token lasts")
	return cmd
}
