// Package php_test runs the PHP client's cases with php, against the service on Redis.
package php_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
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

var hasCurl = sync.OnceValue(func() bool { return exec.Command("php", "--ri", "curl").Run() == nil })

func php(t *testing.T, arg string, env ...string) string {
	t.Helper()
	program := testbed.Need(t, "php")
	if !hasCurl() {
		testbed.Missing(t, "PHP's curl extension")
	}
	cmd := exec.CommandContext(t.Context(), program, "tests/cases.php", arg)
	cmd.Env = append(os.Environ(), append(env, "DIBS_SECRET="+secret, "no_proxy=127.0.0.1")...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// serve mounts the service under a path, beside something that is not the service.
func serve(t *testing.T, rdb *redis.Client) string {
	quiet := slog.New(slog.DiscardHandler)
	locks := must(dibs.New(rdb, dibs.NoRestartPause(), dibs.Logger(quiet)))
	api := must(dibshttp.New(locks, must(dibshttp.NewTokens([]byte(secret))).Authenticate, dibshttp.Logger(quiet)))
	mux := http.NewServeMux()
	mux.Handle("/locks/", http.StripPrefix("/locks", api))
	mux.HandleFunc("/other/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) })
	server := httptest.NewServer(mux)
	t.Cleanup(func() { api.Close(); server.Close(); _ = locks.Close() })
	return server.URL + "/locks"
}

func TestCases(t *testing.T) {
	nowhere := testbed.FreeAddr(t)
	noRedis := serve(t, testbed.Client(t, &redis.Options{Addr: nowhere, MaxRetries: -1, DialerRetries: 1}))
	for name := range strings.SplitSeq(php(t, "--list"), "\n") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t)
			if strings.Contains(name, "old key") {
				server.Do("SET", "dibs:lock:old_1", `{"localTime":1798691137,"uid":3}`)
			}
			php(t, name, "DIBS_URL="+serve(t, server.Client()), "DIBS_NO_REDIS_URL="+noRedis, "DIBS_CLOSED_URL=http://"+nowhere)
		})
	}
}

func TestTheServiceAcceptsAMintedToken(t *testing.T) {
	token := php(t, "--token", "DIBS_URL=http://"+testbed.FreeAddr(t))
	got, err := must(dibshttp.NewTokens([]byte(secret))).Verify(token)
	want := dibshttp.Caller{Owner: "9007199254740993", Name: "<b>李</b>", Role: dibshttp.RoleAdmin, Prefixes: []string{"order/"}, Expires: got.Expires}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if left := time.Until(got.Expires); left < 5*time.Minute || left > 11*time.Minute {
		t.Errorf("the token lasts %v, want 10 minutes", left)
	}
}
