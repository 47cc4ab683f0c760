package cli

import (
	"crypto/rand"
	"log/slog"

	"github.com/spf13/cobra"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the web page",
		Long: `Serve the HTTP API and the web page. Callers send tokens that are signed with $` + secretVariable + `,
or by an identity provider (--jwks-url). $` + oldSecretVariable + ` is also accepted, while a secret is replaced.
Each of the two has a twin, such as $` + secretVariable + `_FILE, that names a file.
On a Unix socket no secret is needed: whoever may open the file is an admin.

It also answers /healthz, /readyz, /metrics and /openapi.json, and logs JSON lines to stderr.
It starts while Redis is away, and is ready once it can grant a lock.
INT or TERM ends waits and streams, lets other requests finish, and exits with 0.`,
		Example: "  export " + secretVariable + `=$(openssl rand -hex 32)
  dibs serve --allow-origin https://shop.example
  dibs serve --listen unix:/run/dibs/dibs.sock --socket-group www-data`,
		Args: cobra.NoArgs,
	}
	s := newService(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.logger = slog.New(slog.NewJSONHandler(a.stderr, nil))
		var spare string
		if !s.listening.hasPort() {
			spare = rand.Text() + rand.Text() // nobody has it, so no token counts
		}
		tokens, err := s.tokens(cmd.Context(), a.logger, spare)
		if err != nil {
			return err
		}
		if err := s.open(a, tokens, a.redisURL()); err != nil {
			return err
		}
		for _, endpoint := range s.endpoints {
			a.logger.Info("listening", "url", endpoint.url, "redis", a.redisAddr)
		}
		return s.run(cmd.Context(), a.logger)
	}
	return cmd
}
