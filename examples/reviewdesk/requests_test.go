package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// user makes the requests that a user's pages would.
type user struct {
	*testing.T
	url, id string
}

// post sends JSON or a form, wants the status, and gives the body, or where it is sent next.
func (u user) post(path, body string, status int) string {
	u.Helper()
	r, _ := http.NewRequestWithContext(u.Context(), http.MethodPost, u.url+path, strings.NewReader(body))
	r.Close = true
	r.AddCookie(&http.Cookie{Name: accountCookie, Value: u.id})
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		r.Header.Set("Content-Type", "application/json")
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		u.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		u.Fatalf("%s %s: got %d, want %d: %v\n%s", path, body, response.StatusCode, status, err, text)
	}
	return response.Header.Get("Location") + string(text)
}

func (u user) fence(verb, body string) int64 {
	u.Helper()
	var hold struct{ Fence int64 }
	if err := json.Unmarshal([]byte(u.post("/locks/v1/"+verb, body, http.StatusOK)), &hold); err != nil {
		u.Fatal(err)
	}
	return hold.Fence
}

func (u user) sees(got, want string) {
	u.Helper()
	if !strings.Contains(got, want) {
		u.Errorf("want %q in %s", want, got)
	}
}

func form(fence int64, version int, note string) string {
	return fmt.Sprintf("dibs_fence=%d&version=%d&address=here&status=approved&product[]=lamp&quantity[]=2&note=%s", fence, version, note)
}

// These run on the embedded store, as the program does by default.
func TestASaveNeedsTheClaimAndTheVersion(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	ada, sam, nobody := user{t, url, "ada"}, user{t, url, "sam"}, user{t, url, ""}
	old := ada.fence("claim", `{"name": "order/1001"}`)
	sam.sees(sam.post("/orders/1001", form(old, 1, "borrowed"), http.StatusConflict), "borrowed")
	ada.post("/orders/1001", "version=1&address=here&status=approved&product[]=lamp&quantity[]=2", http.StatusConflict)
	ada.sees(ada.post("/orders/1001", "note=kept&status=shipped", http.StatusBadRequest), "kept")
	refused := nobody.post("/orders/1001", form(old, 1, "still+mine"), http.StatusForbidden)
	nobody.sees(refused, "still mine")
	if strings.Contains(refused, `"candle" selected`) || strings.Contains(refused, "$") {
		t.Error("one who is signed out was shown the order")
	}

	next := sam.fence("take-over", fmt.Sprintf(`{"name": "order/1001", "fence": %d, "reason": "urgent"}`, old))
	ada.sees(ada.post("/orders/1001", form(old, 1, "late"), http.StatusConflict), "Sam: urgent")
	sam.post("/orders/1001", form(next, 1, "Sam's"), http.StatusSeeOther)
	again := ada.fence("claim", `{"name": "order/1001"}`)
	ada.sees(ada.post("/orders/1001", form(again, 1, "late"), http.StatusConflict), `name="version" value="1"`)
	ada.post("/orders/1001", form(again, 2, "merged"), http.StatusSeeOther)
	ada.post("/orders/7", form(old, 1, ""), http.StatusNotFound)
}

func TestASaveThatIsSentAgainIsTrulyReported(t *testing.T) {
	t.Parallel()
	ada := user{t, start(t, ""), "ada"}
	old := ada.fence("claim", `{"name": "order/1001"}`)
	next := ada.fence("take-over", fmt.Sprintf(`{"name": "order/1001", "fence": %d, "tab": "next", "reason": "the next page"}`, old))
	ada.sees(ada.post("/orders/1001", form(old, 1, "mine"), http.StatusConflict), texts["stale"].en)
	for range 2 {
		ada.sees(ada.post("/orders/1001", form(next, 1, "mine")+"&dibs_tab=next", http.StatusSeeOther), "notice=saved")
	}
	ada.post("/orders/1001", form(next, 1, "another")+"&dibs_tab=next", http.StatusConflict)
}

func TestALineNeedsAProductAndAQuantity(t *testing.T) {
	t.Parallel()
	ada := user{t, start(t, ""), "ada"}
	fence := ada.fence("claim", `{"name": "order/1001"}`)
	for _, more := range []string{"product[]=bowl", "quantity[]=3", "product[]=moon&quantity[]=3", "product[]=bowl&quantity[]=0", "product[]=bowl&quantity[]=1000"} {
		ada.sees(ada.post("/orders/1001", form(fence, 1, "kept")+"&"+more, http.StatusBadRequest), "kept")
	}
}

func TestSkippingGoesOnAndComesRound(t *testing.T) {
	t.Parallel()
	ada := user{t, start(t, ""), "ada"}
	ada.sees(ada.post("/next", "tab=a&skip=1002", http.StatusSeeOther), "/orders/1003")
	ada.sees(ada.post("/next", "tab=b&skip=1004", http.StatusSeeOther), "/orders/1001")
}

func TestReviewNextHandsEachOrderOutOnce(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	for i, id := range []string{"ada", "bo", "ada", "sam"} {
		u := user{t, url, id}
		for range 2 { // a double click
			u.sees(u.post("/next", fmt.Sprint("tab=list", i), http.StatusSeeOther), fmt.Sprintf("/orders/%d?from=list%d", 1001+i, i))
		}
	}
	bo := user{t, url, "bo"}
	bo.sees(bo.post("/next", "tab=another", http.StatusSeeOther), "notice=noneFree")
	bo.post("/next", "", http.StatusBadRequest)
}

func TestABatchShipsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	ada, bo := user{t, url, "ada"}, user{t, url, "bo"}
	fence := ada.fence("claim", `{"name": "order/1006"}`)
	// A refusal is a redirect, so that reloading it ships nothing.
	bo.sees(bo.post("/ship", "tab=t&id=1005&id=1006", http.StatusSeeOther), "notice=inUse")
	bo.sees(bo.post("/ship", "tab=t&id=1005&id=1001", http.StatusSeeOther), "notice=changed")
	bo.sees(bo.post("/ship", "", http.StatusSeeOther), "notice=noneTicked")
	ada.post("/locks/v1/release", `{"name": "order/1006"}`, http.StatusOK)
	for range 2 { // a double click
		bo.sees(bo.post("/ship", "tab=t&id=1005&id=1006", http.StatusSeeOther), "notice=sent")
	}
	ada.sees(ada.post("/ship", "tab=t&id=1005", http.StatusSeeOther), "notice=changed")
	ada.sees(ada.post("/orders/1006", form(fence, 1, "too+late"), http.StatusConflict), "too late")
}

func TestNoOrderIsReviewedTwice(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "orders.db") + "?_pragma=synchronous(off)"
	db, err := openOrders(t.Context(), file)
	if err == nil {
		_, err = db.Exec(`WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 150)
			INSERT INTO orders (id, lines, address) SELECT id, '[]', '' FROM n`)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	url := startOn(t, testbed.Start(t).URL(), file)
	for _, account := range accounts {
		t.Run(account.Owner, func(t *testing.T) {
			t.Parallel()
			u := user{t, url, account.Owner}
			for {
				path, ok := strings.CutSuffix(u.post("/next", "tab=t", http.StatusSeeOther), "?from=t")
				if !ok {
					return
				}
				fence := u.fence("check", fmt.Sprintf(`{"name": "order/%s", "tab": "t"}`, filepath.Base(path)))
				u.post(path, form(fence, 1, "")+"&dibs_tab=t", http.StatusSeeOther) // a second review would find version 2
			}
		})
	}
}

func TestAnOutageLeavesTheTextAndAWayBack(t *testing.T) {
	t.Parallel()
	redis := testbed.Start(t)
	ada := user{t, start(t, redis.URL()), "ada"}
	fence := ada.fence("claim", `{"name": "order/1001"}`)
	redis.Kill()
	ada.sees(ada.post("/next", "tab=t", http.StatusServiceUnavailable), `<a href="/">`)
	ada.sees(ada.post("/orders/1001", form(fence, 1, "still+here"), http.StatusServiceUnavailable), "still here")
}

func TestSigningInLeadsBackToAnOrderAndNowhereElse(t *testing.T) {
	t.Parallel()
	nobody := user{t, start(t, ""), ""}
	for back, want := range map[string]string{"/orders/1002": "/orders/1002", "//elsewhere.invalid": "/"} {
		if got := nobody.post("/account", "account=ada&back="+back, http.StatusSeeOther); got != want {
			t.Errorf("from %s got to %s, want %s", back, got, want)
		}
	}
}
