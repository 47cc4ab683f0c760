// Package php_test runs the PHP client's cases with php, against the service on Redis.
package php_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const secret = "a secret for the PHP client's tests"

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lacking names what the cases need of PHP and do not find.
var lacking = sync.OnceValue(func() string {
	out, _ := exec.Command("php", "-r", `
		foreach (['curl', 'redis'] as $name) extension_loaded($name) or exit("php-$name");
		stream_resolve_include_path('Illuminate/autoload.php') or exit('php-laravel-framework');
		stream_resolve_include_path('Symfony/Component/Lock/autoload.php') or exit('php-symfony-lock');`).Output()
	return string(out)
})

func php(t *testing.T, suite, arg string, env ...string) string {
	t.Helper()
	program := testbed.Need(t, "php")
	if lacking() != "" {
		testbed.Missing(t, lacking())
	}
	cmd := exec.CommandContext(t.Context(), program, "tests/"+suite+".php", arg)
	cmd.Env = append(os.Environ(), append(env, "DIBS_SECRET="+secret, "no_proxy=127.0.0.1")...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// serve mounts a service with the PHP keys under /locks, and gives that URL. Beside it
// are /own, a service without them; /other, which is no service; and /cut-off, which
// starts an outage.
func serve(t *testing.T, rdb *redis.Client) string {
	quiet := slog.New(slog.DiscardHandler)
	open := func(opts ...dibs.ClientOption) (*dibs.Client, error) {
		locks := must(dibs.New(rdb, append(opts, dibs.NoRestartPause(), dibs.Logger(quiet))...))
		t.Cleanup(func() { _ = locks.Close() })
		return locks, nil
	}
	locks, authenticate := must(open()), must(dibshttp.NewTokens([]byte(secret))).Authenticate
	own := must(dibshttp.New(locks, authenticate, dibshttp.Logger(quiet)))
	api := must(dibshttp.New(locks, authenticate, dibshttp.Logger(quiet), dibshttp.PHP(open, "lock"), dibshttp.MaxWait(2*time.Minute)))

	var cutOff atomic.Bool
	mux := http.NewServeMux()
	mux.Handle("/own/", http.StripPrefix("/own", own))
	mux.HandleFunc("/other/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) })
	mux.HandleFunc("/cut-off", func(http.ResponseWriter, *http.Request) { cutOff.Store(true) })
	mux.HandleFunc("/locks/", func(w http.ResponseWriter, r *http.Request) {
		if cutOff.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.StripPrefix("/locks", api).ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() { api.Close(); own.Close(); server.Close() })
	return server.URL + "/locks"
}

// runSuite runs each case of a file in tests/ against a service and a Redis of its own.
func runSuite(t *testing.T, suite string, env ...string) {
	for name := range strings.SplitSeq(php(t, suite, "--list"), "\n") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t)
			php(t, suite, name, slices.Concat(env, []string{"DIBS_URL=" + serve(t, server.Client()), "REDIS_PORT=" + server.Port()})...)
		})
	}
}

func TestClient(t *testing.T) {
	t.Parallel()
	nowhere := testbed.FreeAddr(t)
	noRedis := serve(t, testbed.Client(t, &redis.Options{Addr: nowhere, MaxRetries: -1, DialerRetries: 1}))
	runSuite(t, "cases", "DIBS_NO_REDIS_URL="+noRedis, "DIBS_CLOSED_URL=http://"+nowhere)
}

func TestWithLock(t *testing.T)                { t.Parallel(); runSuite(t, "with_lock") }
func TestMovingFromTheOldClasses(t *testing.T) { t.Parallel(); runSuite(t, "moving") }
func TestSymfony(t *testing.T)                 { t.Parallel(); runSuite(t, "symfony") }
func TestLaravel(t *testing.T)                 { t.Parallel(); runSuite(t, "laravel") }

func TestTheServiceAcceptsAMintedToken(t *testing.T) {
	token := php(t, "cases", "--token", "DIBS_URL=http://"+testbed.FreeAddr(t))
	got, err := must(dibshttp.NewTokens([]byte(secret))).Verify(token)
	want := dibshttp.Caller{Owner: "9007199254740993", Name: "<b>李</b>", Role: dibshttp.RoleAdmin, Prefixes: []string{"order/"}, Expires: got.Expires}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if left := time.Until(got.Expires); left < 5*time.Minute || left > 11*time.Minute {
		t.Errorf("the token lasts %v, want 10 minutes", left)
	}
}
