package dibshttp_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs/dibshttp"
)

type stream struct {
	t      testing.TB
	events chan string
}

func (c client) follow(query string) stream {
	c.t.Helper()
	res, err := c.open(http.MethodGet, "/v1/events?"+query, "")
	noError(c.t, err)
	c.t.Cleanup(func() { _ = res.Body.Close() })
	equal(c.t, res.Header.Get("Content-Type"), "text/event-stream")
	s := stream{c.t, make(chan string, 5000)}
	go func() {
		defer close(s.events)
		var event string
		for lines := bufio.NewScanner(res.Body); lines.Scan(); {
			if event += lines.Text() + "\n"; lines.Text() == "" {
				s.events <- event
				event = ""
			}
		}
	}()
	return s
}

// next gives the data of the next event, which must be of this kind.
func (s stream) next(kind string) answer {
	s.t.Helper()
	event := receive(s.t, s.events)
	for strings.HasPrefix(event, ":") {
		event = receive(s.t, s.events)
	}
	data, ok := strings.CutPrefix(event, "event: "+kind+"\ndata: ")
	if !ok {
		s.t.Fatalf("got %q, want an event %s", event, kind)
	}
	return answer{t: s.t, body: data}
}

func (s stream) awaitEnd() {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); receive(s.t, s.events) != ""; {
		if time.Now().After(deadline) {
			s.t.Fatal("the stream goes on")
		}
	}
}

func TestEventsFollowALockThroughAnOutage(t *testing.T) {
	s, proxy := startBehindProxy(t)
	ada := s.user("ada")
	events := s.user("bob").follow("name=a")
	events.next("lock").has("name", "a").has("holders.#", "0")
	ada.post("claim", `"name":"a","note":"one\n\nevent: lock","ttl_ms":600000`).ok()
	events.next("lock").has("holders.0.owner", "ada").has("holders.0.note", "one\n\nevent: lock")

	proxy.Cut()
	events.next("unavailable").has("code", "unavailable")
	proxy.Heal()
	events.next("lock").has("holders.0.owner", "ada")
	ada.post("release", `"name":"a"`).ok()
	events.next("lock").has("holders.#", "0")
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	s := start(t)
	expires := time.Now().Add(5 * time.Second).Truncate(time.Second)
	ada := s.as(dibshttp.Caller{Owner: "ada", Expires: expires})
	ada.follow("name=a").awaitEnd()
	equal(t, time.Now().Before(expires), false)
	ada.get("/v1/events?name=a").refused(401, "unauthorized", "expired")
}

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	events := start(t).user("ada").follow("name=a")
	events.next("lock")
	equal(t, receive(t, events.events), ": keep-alive\n\n")
}

func TestOneUserCannotWatchEveryName(t *testing.T) {
	ada := start(t).user("ada")
	query := func(kind string) string {
		var names []string
		for i := range 1000 {
			names = append(names, fmt.Sprintf("name=%s%d", kind, i))
		}
		return strings.Join(names, "&")
	}
	ada.get("/v1/events?name=x&"+query("a")).refused(400, "invalid", "1000")
	ada.follow(query("a"))
	ada.follow(query("b"))
	ada.get("/v1/events?name=c").refused(429, "too_many", "2000 names")
	ada.follow("name=a7").next("lock").has("name", "a7")
}
