package dibshttp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/console"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

// Handler is the service. Mount it with [http.StripPrefix].
type Handler struct {
	locks        *routing.Router
	authenticate func(*http.Request) (Caller, error)
	log          *slog.Logger
	origins      map[string]bool
	originLog    *rate.Limiter // anyone can cause its lines
	maxWait      time.Duration
	maxTTL       time.Duration
	maxClaims    int
	rateLimits   rateLimits

	routes    map[string]route
	spec      *huma.OpenAPI
	open      openRequests
	readiness readiness

	console  *console.Console
	listings singleflight.Group

	life context.Context
	end  context.CancelCauseFunc
}

// statusCallerGone is nginx's. It keeps abandoned waits from counting as an outage.
const statusCallerGone = 499

type route struct {
	method string
	serve  func(http.ResponseWriter, *http.Request) error
}

// New makes a handler for the client's locks.
//
// authenticate is called for each request under /v1. Its error is shown to the
// caller with the status 401, or 503 if it matches [dibs.ErrUnavailable].
func New(locks *dibs.Client, authenticate func(*http.Request) (Caller, error), opts ...Option) (*Handler, error) {
	if locks == nil || authenticate == nil {
		return nil, errors.New("the handler needs a client and an authentication function")
	}
	h := &Handler{
		locks: &routing.Router{Client: locks}, authenticate: authenticate, log: slog.Default(), origins: map[string]bool{},
		maxWait: DefaultMaxWait, routes: map[string]route{}, spec: newSpec(),
	}
	h.open.most, h.open.users = DefaultMaxOpen, map[string]*usage{}
	h.rateLimits.rate, h.rateLimits.users = DefaultMaxRate, map[string]*rate.Limiter{}
	h.maxTTL, h.maxClaims, h.originLog = DefaultMaxTTL, DefaultMaxClaims, rate.NewLimiter(1, 100)
	for _, opt := range opts {
		if err := opt(h); err != nil {
			return nil, err
		}
	}
	h.life, h.end = context.WithCancelCause(context.Background())
	h.console = console.New(h.life, h.locks)
	h.addAPI()
	h.addPHP()
	if err := h.addFiles(); err != nil {
		return nil, err
	}
	return h, nil
}

// Close ends waits with the status 503, ends event streams, and refuses new ones,
// so that [http.Server.Shutdown] need not wait for them. It leaves the client open.
func (h *Handler) Close() { h.end(errClosing) }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.serve(w, r); err != nil {
		if errors.Is(err, context.Canceled) && h.life.Err() != nil {
			err = errClosing
		} else if errors.Is(err, context.Canceled) && r.Context().Err() != nil {
			err = refuse(statusCallerGone, "unavailable", "the caller has gone")
		} else if errors.Is(err, dibs.ErrQuota) {
			err = refuse(http.StatusTooManyRequests, "too_many", "one user may have %d claims and leases: release some, or use the role service", h.maxClaims)
		}
		writeProblem(w, err)
	}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) error {
	where := "/" + strings.TrimPrefix(r.URL.Path, "/")
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && strings.HasPrefix(asked, "/") && !strings.HasSuffix(asked, "/") {
		// The page's links are relative. http.Redirect would resolve this against the stripped path.
		w.Header().Set("Location", "./"+path.Base(asked)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return nil
	}
	if answered, err := h.crossOrigin(w, r, strings.HasPrefix(where, "/v1/")); answered || err != nil {
		return err
	}
	route, ok := h.routes[where]
	switch {
	case !ok:
		return refuse(http.StatusNotFound, "invalid", "there is no route %.200q: openapi.json lists them", where)
	case r.Method != route.method && (r.Method != http.MethodHead || route.method != http.MethodGet):
		w.Header().Set("Allow", route.method)
		return refuse(http.StatusMethodNotAllowed, "invalid", "%s takes %s, not %.20s", where, route.method, r.Method)
	}
	return route.serve(w, r)
}
