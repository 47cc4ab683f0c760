package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/embedded"
)

const (
	defaultStore = "127.0.0.1:7379"
	devTokenLife = 24 * time.Hour
)

// welcome is what dev prints.
type welcome struct {
	URL   string `json:"url"`
	Link  string `json:"link"`
	Token string `json:"token"`
	Store string `json:"store,omitempty"` // the embedded store's URL
}

func (a *app) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Try dibs: start the service, with nothing to set up",
		Long: `Try dibs: start the service, and print a link that opens its page as an admin.

Without --redis or $DIBS_REDIS it starts an embedded store, which is for trials only.
Without $` + secretVariable + ` it makes a secret that lasts until it stops.`,
		Args: cobra.NoArgs,
	}
	s := newService(cmd.Flags())
	storeAddress := cmd.Flags().String("store", defaultStore, "loopback `HOST:PORT` for the embedded store")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chosen := cmd.Flags().Changed("store")
		if chosen && a.onCommandLine("redis") {
			return invalid("store", "cannot be combined with --redis: the embedded store stands in for Redis")
		}
		if !s.listening.hasPort() {
			return invalid("listen", "must include a HOST:PORT, for the page")
		}
		a.logger = slog.New(slog.NewTextHandler(a.stderr, nil))
		if a.json {
			a.logger = slog.New(slog.NewJSONHandler(a.stderr, nil))
		}
		tokens, err := s.tokens(cmd.Context(), a.logger, rand.Text()+rand.Text())
		if err != nil {
			return err
		}
		var w welcome
		if !a.redisGiven() || chosen {
			w.Store, err = a.startStore(*storeAddress)
			if err != nil {
				return err
			}
		}
		if err := s.open(a, tokens, cmp.Or(w.Store, a.redis)); err != nil {
			return err
		}
		// Unlike serve it does not wait for Redis: the variable may be left over from an earlier trial.
		if _, err := s.locks.Reach(cmd.Context()); err != nil && w.Store == "" && !a.onCommandLine("redis") {
			return fmt.Errorf("%w (unset DIBS_REDIS to use the embedded store)", err)
		} else if err != nil {
			return err
		}
		w.Token, err = tokens.Sign(dibshttp.Caller{Owner: "dev", Role: dibshttp.RoleAdmin, Expires: time.Now().Add(devTokenLife)})
		if err != nil {
			return err
		}
		w.URL = s.endpoints[0].url
		w.Link = w.URL + "/#token=" + w.Token
		if err := a.print(w, a.welcomeText(w)); err != nil {
			return err
		}
		return s.run(cmd.Context(), a.logger)
	}
	return cmd
}

func (a *app) startStore(text string) (url string, _ error) {
	address, err := hostPort("store", text)
	switch {
	case err != nil:
		return "", err
	case address.Port == 6379:
		return "", invalid("store", "must not be on port 6379, where other programs would take it for a real Redis")
	case !address.IP.IsLoopback():
		return "", invalid("store", "must be a loopback address, since the embedded store has no password: got %q", text)
	}
	store, err := embedded.Listen(address.String())
	if err != nil {
		return "", fmt.Errorf("%w (choose another address with --store)", err)
	}
	a.closers = append(a.closers, store)
	return store.URL(), nil
}

func (a *app) welcomeText(w welcome) string {
	// The URL of a real Redis is not repeated: it may hold a password.
	storage := "It uses the Redis at " + plain(a.redisAddr) + "."
	terminal := "In a second terminal, set DIBS_REDIS to the same Redis."
	if w.Store != "" {
		storage = "It uses an embedded store, which is for trials: it is slow, and forgets all when it stops."
		terminal = "Point a second terminal at the store:\n\n  export DIBS_REDIS=" + w.Store
	}
	dibs := shellWord(os.Args[0])
	if strings.Contains(os.Args[0], "go-build") {
		dibs = "go run ./cmd/dibs"
	}
	for _, flag := range []string{"namespace", "key-prefix"} {
		if a.flags.Changed(flag) {
			dibs += " --" + flag + " " + shellWord(a.flags.Lookup(flag).Value.String())
		}
	}
	return fmt.Sprintf(`dibs is running at %[1]s (Ctrl-C stops it).
%[2]s

Open the page, signed in as an admin:

  %[3]s

%[4]s

Claim a record, see a second person refused, and run a command under a lock:

  %[5]s claim order/9 --owner ada --ttl 10m
  %[5]s claim order/9 --owner bob
  %[5]s run backup -- sleep 30

Or claim over HTTP:

  TOKEN=%[6]s
  curl -H "Authorization: Bearer $TOKEN" -d '{"name": "order/10"}' %[1]s/v1/claim

`, w.URL, storage, w.Link, terminal, dibs, w.Token)
}

var bareWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func shellWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(plain(text), "'", `'\''`) + "'"
}
