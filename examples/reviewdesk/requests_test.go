package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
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

func form(fence int64, note string) string {
	return fmt.Sprintf("dibs_fence=%d&address=here&status=approved&note=%s", fence, note)
}

// These run on the embedded store, as the program does by default.
func TestOnlyTheLastHoldToOpenAnOrderSavesIt(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	ada, sam := user{t, url, "ada"}, user{t, url, "sam"}
	old := ada.fence("claim", `{"name": "order/1001"}`)
	ada.post("/orders/1001/open", form(old+1, ""), http.StatusConflict)
	ada.post("/orders/1001/open", form(old, ""), http.StatusOK)
	sam.post("/orders/1001", form(old, "borrowed"), http.StatusConflict)
	ada.post("/orders/1001", "address=here&status=approved", http.StatusConflict)
	ada.sees(ada.post("/orders/1001", "note=kept&status=shipped", http.StatusBadRequest), "kept")

	// Until Sam has opened the order Ada's save counts, and so Sam is shown it.
	next := sam.fence("take-over", fmt.Sprintf(`{"name": "order/1001", "fence": %d, "reason": "urgent"}`, old))
	ada.post("/orders/1001", form(old, "early"), http.StatusSeeOther)
	sam.sees(sam.post("/orders/1001/open", form(next, ""), http.StatusOK), "early")
	ada.sees(ada.post("/orders/1001", form(old, "late"), http.StatusConflict), "Sam: urgent")
	ada.post("/orders/1001/open", form(old, ""), http.StatusConflict)
	sam.sees(sam.post("/orders/1001/open", form(next, ""), http.StatusOK), "early")
	sam.post("/orders/1001", form(next, "last"), http.StatusSeeOther)
	ada.post("/orders/7", form(old, ""), http.StatusNotFound)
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
	bo.sees(bo.post("/next", "tab=another", http.StatusOK), texts["noneFree"].en)
	bo.post("/next", "", http.StatusBadRequest)
}

func TestABatchShipsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	url := start(t, "")
	ada, bo := user{t, url, "ada"}, user{t, url, "bo"}
	fence := ada.fence("claim", `{"name": "order/1006"}`)
	ada.post("/orders/1006/open", form(fence, ""), http.StatusOK)
	bo.sees(bo.post("/ship", "tab=t&id=1005&id=1006", http.StatusConflict), "1006 (Ada)")
	bo.sees(bo.post("/ship", "tab=t&id=1005&id=1001", http.StatusConflict), texts["changed"].en)
	bo.post("/ship", "", http.StatusBadRequest)
	ada.post("/locks/v1/release", `{"name": "order/1006"}`, http.StatusOK)
	for range 2 { // a double click
		bo.post("/ship", "tab=t&id=1005&id=1006", http.StatusSeeOther)
	}
	ada.post("/ship", "tab=t&id=1005", http.StatusConflict)
	ada.sees(ada.post("/orders/1006", form(fence, "too+late"), http.StatusConflict), "too late")
}
