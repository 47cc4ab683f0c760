package dibshttp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestAnInstanceIsReadyOnlyWhileRedisCanGrant(t *testing.T) {
	s := start(t)
	probe := s.nobody()
	becomes := func(status int) {
		t.Helper()
		testbed.Eventually(t, "readiness changes", func() bool { return probe.get("/readyz").status == status })
	}
	for _, fault := range []struct{ setting, bad, good string }{{"maxmemory", "1", "0"}, {"min-replicas-to-write", "1", "0"}} {
		if fault.setting == "min-replicas-to-write" && strings.HasPrefix(s.redis.Info("redis_version"), "6.") {
			continue // it lets scripts write all the same
		}
		becomes(http.StatusOK)
		s.redis.Do("CONFIG", "SET", fault.setting, fault.bad)
		becomes(http.StatusServiceUnavailable)
		s.user("ada").post("claim", `"name":%q`, fault.setting).refused(503, "unavailable")
		equal(t, strings.Contains(probe.get("/readyz").refused(503, "unavailable", "log").body, s.redis.Addr), false)
		probe.get("/healthz").ok()
		s.redis.Do("CONFIG", "SET", fault.setting, fault.good)
	}
	becomes(http.StatusOK)
	contains(t, s.log.String(), `"msg":"not ready"`, "maxmemory", `"msg":"ready"`)
}
