package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/dibshttp"
)

// The secret has no flag, since anyone on the host can read a command line.
const secretVariable = "DIBS_SECRET"

func tokensFor(secret string) (*dibshttp.Tokens, error) {
	const fix = "make one with `export " + secretVariable + "=$(openssl rand -hex 32)`"
	if secret == "" {
		return nil, invalid(secretVariable, "is not set: %s", fix)
	}
	tokens, err := dibshttp.NewTokens([]byte(secret))
	if err != nil {
		return nil, invalid(secretVariable, "%v: %s", err, fix)
	}
	return tokens, nil
}

func (a *app) tokenCommand() *cobra.Command {
	var caller dibshttp.Caller
	ttl := time.Hour
	cmd := &cobra.Command{
		Use:   "token --owner ID",
		Short: "Sign a token for the HTTP service",
		Long:  "Sign a token for the HTTP service with $" + secretVariable + ". It needs no Redis.",
		Example: `  dibs token --owner ada --prefix order/
  echo "http://` + defaultListen + `/#token=$(dibs token --owner ada --role admin)"     # opens the page`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			switch {
			case caller.Owner == "":
				return invalid("owner", "is required: give --owner ID")
			case ttl < time.Second:
				return invalid("ttl", "must be at least 1s, got %v", ttl)
			}
			tokens, err := tokensFor(os.Getenv(secretVariable))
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
	f.StringVar(&caller.Owner, "owner", "", "`ID` that the bearer acts as")
	f.StringVar(&caller.Name, "name", "", "`TEXT` by which the owner is shown to people")
	f.StringVar((*string)(&caller.Role), "role", string(dibshttp.RoleUser), "`ROLE`: user, service (may name any owner) or admin (may also take over and break)")
	f.StringArrayVar(&caller.Prefixes, "prefix", nil, "confine the bearer to names that start with `TEXT`; may be repeated")
	f.Var(duration(&ttl), "ttl", "how long the token lasts")
	return cmd
}
