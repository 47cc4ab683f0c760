package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

// served is a hold as the service gives it.
type served struct {
	Name, Lease string
	Fence       json.Number
	TrustMS     int64 `json:"trust_ms"`
}

// post makes a request that must succeed, to a service on the client.
func (s *site) post(locks *dibs.Client, route, body string, args ...any) (hold served) {
	s.Helper()
	service, err := dibshttp.New(locks, func(*http.Request) (dibshttp.Caller, error) { return dibshttp.Caller{Owner: "worker"}, nil })
	s.must(err)
	defer service.Close()
	request := httptest.NewRequestWithContext(s.Context(), http.MethodPost, "/v1/"+route, strings.NewReader(fmt.Sprintf(body, args...)))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	service.ServeHTTP(answer, request)
	if answer.Code != http.StatusOK {
		s.Fatalf("%s: %d %s", route, answer.Code, answer.Body)
	}
	s.must(json.Unmarshal(answer.Body.Bytes(), &hold))
	return hold
}

// An instance of the service that lives puts the lease back. One that goes with the primary
// cannot, but has told its worker to stop before anyone else can start.
func TestALeaseOverHTTPThatThePromotedReplicaLacksHasOneHolder(t *testing.T) {
	t.Parallel()
	s := steady(behindAddress())(t)
	lasting, doomed, rival := s.client(), s.rival(), s.rival()
	s.cutReplication()
	const ask = `{"name":%q,"ttl_ms":600000,"wait_ms":20000}`
	kept := s.post(lasting, "acquire", ask, newName())
	orphan := s.post(doomed, "acquire", ask, newName())
	trusted := time.Now().Add(time.Duration(orphan.TrustMS) * time.Millisecond)
	if orphan.TrustMS <= 0 {
		t.Errorf("the lease may be trusted for %d ms", orphan.TrustMS)
	}
	s.must(doomed.Close())

	stop := s.keepOut(rival, kept.Name)
	s.crash()
	_, err := rival.Acquire(t.Context(), orphan.Name, dibs.Wait(30*time.Second))
	s.must(err)
	if early := time.Until(trusted); early > 0 {
		t.Errorf("a rival started while the worker could trust its lease for another %v", early)
	}
	renewed := s.post(rival, "renew", `{"name":%q,"lease":%q}`, kept.Name, kept.Lease)
	stop()
	if renewed.Fence != kept.Fence {
		t.Errorf("the fence is %s, want %s", renewed.Fence, kept.Fence)
	}
}
