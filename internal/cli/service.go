package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/time/rate"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/dibsprom"
)

// drainTime is how long a shutdown lets requests finish. Waits and streams end at once.
const drainTime = 10 * time.Second

// service is what serve and dev have in common.
type service struct {
	listening listenFlags
	origins   []string
	maxWait   time.Duration
	maxOpen   int
	maxTTL    time.Duration
	maxClaims int
	maxRate   int
	labels    dibsprom.Labels
	php       phpFlags
	*tokenFlags

	locks     *dibs.Client
	endpoints []endpoint
	server    *http.Server
}

func newService(f *pflag.FlagSet) *service {
	s := &service{
		maxWait: dibshttp.DefaultMaxWait, maxOpen: dibshttp.DefaultMaxOpen,
		maxTTL: dibshttp.DefaultMaxTTL, maxClaims: dibshttp.DefaultMaxClaims, maxRate: dibshttp.DefaultMaxRate,
	}
	s.listening.add(f)
	f.StringSliceVar(&s.origins, "allow-origin", nil, "let pages from this `ORIGIN`, such as https://shop.example, call the service; may be repeated")
	f.Var(duration(&s.maxWait), "max-wait", "the longest that a request may wait for a lock")
	f.Var(decimal(&s.maxOpen), "max-open", "how many waits and event streams may be open; one user may have a tenth")
	f.Var(duration(&s.maxTTL), "max-ttl", "the longest TTL that the role user may ask for")
	f.Var(decimal(&s.maxClaims), "max-claims", "how many claims and leases one user may have, across all instances")
	f.Var(decimal(&s.maxRate), "max-rate", "how many requests or names a second one user may send")
	s.tokenFlags = newTokenFlags(f)
	f.StringVar(&s.provider.JWKSURL, "jwks-url", "", "accept the tokens of the identity provider whose keys are at this `URL`")
	f.StringVar(&s.provider.RoleClaim, "role-claim", "", "`NAME` of the provider's claim that gives the role; without it, all are users")
	f.StringSliceVar(&s.labels.Prefixes, "metrics-prefix", nil, "have /metrics count apart the locks whose names start with `TEXT`; may be repeated")
	f.StringSliceVar(&s.labels.Jobs, "metrics-job", nil, "have /metrics say when the job with this `NAME` last succeeded and failed; may be repeated")
	s.php.add(f)
	addVariables(f)
	return s
}

// open does all that can fail before the service is announced. It does not need Redis.
func (s *service) open(a *app, tokens *dibshttp.Tokens, redisURL string) (err error) {
	calls := dibsprom.New()
	open := func(opts ...dibs.ClientOption) (*dibs.Client, error) {
		return a.openAt(redisURL, append(opts, dibs.Observe(calls.Observe))...)
	}
	s.locks, err = open()
	if err != nil {
		return err
	}
	opts, err := s.php.options(a, open)
	if err != nil {
		return err
	}
	api, err := dibshttp.New(s.locks, authenticator(tokens), append(opts,
		dibshttp.AllowOrigins(s.origins...), dibshttp.MaxWait(s.maxWait), dibshttp.MaxOpen(s.maxOpen), dibshttp.Logger(a.logger),
		dibshttp.MaxTTL(s.maxTTL), dibshttp.MaxClaims(s.maxClaims), dibshttp.MaxRate(s.maxRate))...)
	if err != nil {
		return invalid("usage", "%v", err)
	}
	state, err := dibsprom.NewState(api, s.labels)
	if err != nil {
		return invalid("usage", "%v", err)
	}
	s.server = &http.Server{
		Handler:           withMetrics(withSocketBodies(api), calls, state),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 2 << 20, // a query of 1,000 names at their longest, escaped
		ErrorLog:       slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
	}
	s.server.RegisterOnShutdown(api.Close)
	s.endpoints, err = s.listening.listen(a)
	return err
}

// run serves until ctx ends, or the first answer of Redis shows a wrong setting.
func (s *service) run(ctx context.Context, logger *slog.Logger) (err error) {
	ctx, stop := context.WithCancel(ctx)
	var pacing sync.WaitGroup
	pacing.Go(func() { paceCollector(ctx) })
	defer pacing.Wait()
	defer stop()
	failed := make(chan error, len(s.endpoints)+1)
	for _, listener := range s.endpoints {
		go func() { failed <- s.server.Serve(listener) }()
	}
	go func() {
		if err := s.awaitRedis(ctx, logger); err != nil {
			failed <- err
		}
	}()
	select {
	case err = <-failed:
	case <-ctx.Done():
		logger.Info("shutting down", "cause", context.Cause(ctx).Error())
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if s.server.Shutdown(drain) != nil {
		logger.Warn("cutting off the requests that have not finished", "after", drainTime.String())
		return cmp.Or(err, s.server.Close())
	}
	return err
}

// awaitRedis asks until a lock could be granted, and fails only for what waiting does not
// cure. Asking also starts the pause of a new server, so that no user's call has to.
func (s *service) awaitRedis(ctx context.Context, logger *slog.Logger) error {
	report := rate.Sometimes{Interval: 30 * time.Second}
	for waited := false; ; waited = true {
		switch err := s.locks.Ready(ctx); {
		case errors.Is(err, dibs.ErrMisconfigured):
			return err
		case err == nil && waited:
			logger.Info("Redis can grant locks now")
			return nil
		case err == nil || ctx.Err() != nil:
			return nil
		default:
			report.Do(func() { logger.Warn("waiting for Redis", "error", err) })
		}
		select {
		case <-time.After(time.Second / 2):
		case <-ctx.Done():
		}
	}
}
