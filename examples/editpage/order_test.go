package editpage

import (
	"database/sql"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheManualShowsTheseFiles(t *testing.T) {
	text := func(file string) string { return strings.Join(strings.Fields(string(must(os.ReadFile(file)))), " ") }
	manual := text("../../docs/browser.md")
	for language, file := range map[string]string{"html": "order.html", "go": "order.go", "php": "order.php"} {
		_, block, _ := strings.Cut(manual, "```"+language+" ")
		block, _, _ = strings.Cut(block, " ```")
		if block == "" || !strings.Contains(text(file), block) {
			t.Errorf("the manual's first %s block is not in %s: %s", language, file, block)
		}
	}
}

func TestThePageLosesNothing(t *testing.T) {
	chromium := browser.Start(t)
	for language, serve := range map[string]func(*testing.T, *dibs.Client, *sql.DB, string) string{"Go": inGo, "PHP": inPHP} {
		t.Run(language, func(t *testing.T) {
			locks := must(dibs.New(testbed.Start(t).Client(), dibs.NoRestartPause()))
			file := filepath.Join(t.TempDir(), "orders.db")
			db := must(sql.Open("sqlite", file+"?_pragma=busy_timeout(30000)"))
			t.Cleanup(func() { _, _ = locks.Close(), db.Close() })
			must(db.Exec("CREATE TABLE orders (id INTEGER, version INTEGER, note TEXT); INSERT INTO orders VALUES (9, 1, '')"))

			holder := func() dibs.Hold { return must(locks.Get(t.Context(), "order/9"))[0].Holders[0] }
			const held = "(window.claim = document.querySelector('dibs-claim')).state === 'held' && "
			tab := chromium.User(t).Open(serve(t, locks, db, file))
			tab.Wait(held + "true")
			tab.Type("[name=note]", "Ada's")
			tab.Reload()
			tab.Wait(held + `claim.form.note.value === "Ada's"`)

			must(db.Exec("UPDATE orders SET note = 'an import''s', version = version + 1"))
			tab.Click("button")
			tab.Wait(held + `claim.form.note.value === "Ada's" && claim.shadowRoot.textContent.includes("an import's")`)
			tab.Wait(`claim.shadowRoot.textContent.includes("Your last save was refused")`)
			first := holder()
			if first.OwnerName != "Ada Lovelace" {
				t.Errorf("colleagues see the name %q", first.OwnerName)
			}
			tab.Run("claim.shadowRoot.querySelector('[name=keepYours]').click()")
			tab.Click("button")
			tab.Wait(held + `claim.form.version.value === "3" && claim.form.note.defaultValue === "Ada's"`)
			if holder().Fence == first.Fence {
				t.Error("the save did not release the record")
			}

			// A page that has not heard of a take-over is refused.
			tab.Run("claim.form.note.value = 'late'; window.fetch = () => new Promise(() => {})")
			must(locks.TakeOver(t.Context(), "order/9", "sam", holder().Fence, "urgent"))
			tab.Run("claim.form.submit()")
			tab.WaitText("[role=alert]", " turn")
			tab.Wait(`!/sam|order\/9/.test(document.querySelector("[role=alert]").textContent)`)
			tab.Wait("document.forms[0].note.value === 'late' && document.querySelector('[state=busy]')")
			if faults := tab.Faults(); len(faults) > 0 {
				t.Errorf("the page had faults: %q", faults)
			}
		})
	}
}

func listen(t *testing.T, api *dibshttp.Handler, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { api.Close(); server.Close() })
	return server.URL
}

func inGo(t *testing.T, locks *dibs.Client, db *sql.DB, _ string) string {
	api := must(dibshttp.New(locks, func(*http.Request) (dibshttp.Caller, error) {
		return dibshttp.Caller{Owner: "ada", Name: "Ada Lovelace"}, nil
	}))
	mux := http.NewServeMux()
	mux.Handle("/locks/", http.StripPrefix("/locks", api))
	mux.Handle("/orders/", Order(db, locks, "ada"))
	return listen(t, api, mux) + "/orders/9"
}

func inPHP(t *testing.T, locks *dibs.Client, _ *sql.DB, file string) string {
	const secret = "a secret for the manual's first example"
	php, addr, public := testbed.Need(t, "php"), testbed.FreeAddr(t), t.TempDir()
	if exec.Command(php, "--ri", "pdo_sqlite").Run() != nil {
		testbed.Missing(t, "PHP's SQLite extension")
	}
	for _, file := range []string{"order.php", "../../clients/php/browser/dibs.js"} {
		if err := os.Symlink(must(filepath.Abs(file)), filepath.Join(public, filepath.Base(file))); err != nil {
			t.Fatal(err)
		}
	}
	api := must(dibshttp.New(locks, must(dibshttp.NewTokens([]byte(secret))).Authenticate, dibshttp.AllowOrigins("http://"+addr)))
	cmd := exec.CommandContext(t.Context(), php, "-S", addr, "-t", public)
	cmd.Env = append(os.Environ(), "DIBS_URL="+listen(t, api, api), "DIBS_SECRET="+secret, "ORDERS="+file, "no_proxy=127.0.0.1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	testbed.Eventually(t, "PHP listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return "http://" + addr + "/order.php"
}
